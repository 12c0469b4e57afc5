#include "rows/write/equality_deletes.h"

#include "bergy/arrow/conform.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "table/scan/manifests.h"
#include "table/transaction.h"

namespace bergy::rows {
namespace {

bool has_files_of_other_specs(const TableState& table, std::string_view branch, int32_t spec_id) {
  const Snapshot* head = branch_head(*table.metadata, branch);
  if (head == nullptr || table.metadata->specs.size() == 1) return false;
  return std::ranges::any_of(load_manifests(table, *head), [&](const auto& manifest) {
    return manifest.content == ManifestContent::kData && manifest.may_have_live_files() &&
           manifest.spec_id != spec_id;
  });
}

/// An equality delete reaches only its own partition. That is enough if the key decides the partition, and
/// no file is of another spec.
bool key_decides_partition(const TableState& table, std::string_view branch,
                           const std::vector<int32_t>& key_ids) {
  const PartitionSpec& spec = table.metadata->spec();
  const auto is_key = [&](const PartitionField& field) {
    return field.transform.kind == TransformKind::kVoid || std::ranges::count(key_ids, field.source_id) > 0;
  };
  return std::ranges::all_of(spec.fields, is_key) && !has_files_of_other_specs(table, branch, spec.spec_id);
}

/// Deletes that reach every partition need a spec with no fields, which is added if there is none.
PartitionSpec unpartitioned_spec(table::Transaction& transaction) {
  const auto find = [](const TableState& table) -> std::optional<PartitionSpec> {
    const auto& specs = table.metadata->specs;
    const auto spec =
        std::ranges::find_if(specs, [](const PartitionSpec& other) { return other.fields.empty(); });
    return spec == specs.end() ? std::nullopt : std::optional(*spec);
  };
  if (auto spec = find(transaction.state())) return std::move(*spec);
  const auto next_id = [](const TableState& table) {
    return std::ranges::max(table.metadata->specs, {}, &PartitionSpec::spec_id).spec_id + 1;
  };
  PartitionSpec added{.spec_id = next_id(transaction.state())};
  transaction.edit("upsert", [=](const TableState& table) -> table::MetadataUpdates {
    const auto spec = find(table);
    if ((spec ? spec->spec_id : next_id(table)) != added.spec_id) {
      throw ConflictError("another writer changed the table's partitioning");
    }
    return {table::update::AddSpec{added}};
  });
  return added;
}

/// The batch's columns that `selected` has, with structs cut down to their selected fields.
std::vector<data::ArrayPtr> select_columns(const std::vector<data::ArrayPtr>& columns,
                                           const std::vector<Field>& fields,
                                           const std::vector<Field>& selected) {
  std::vector<data::ArrayPtr> result;
  for (const Field& field : selected) {
    const auto source = std::ranges::find(fields, field.id, &Field::id);
    data::ArrayPtr column = columns[source - fields.begin()];
    if (field.type.kind() == TypeKind::kStruct) {
      const auto children = select_columns(static_cast<const arrow::StructArray&>(*column).fields(),
                                           source->type.fields(), field.type.fields());
      std::vector<std::string> names;
      for (const Field& child : field.type.fields()) names.push_back(child.name);
      column = data::unwrap(arrow::StructArray::Make(children, names, column->null_bitmap()));
    }
    result.push_back(std::move(column));
  }
  return result;
}

WriteOptions with_quarter_of_memory(WriteOptions options) {
  options.memory_limit /= 4;
  return options;
}

}  // namespace

PartitionSpec spec_for_equality_deletes(table::Transaction& transaction, const std::vector<int32_t>& key_ids,
                                        const WriteOptions& options) {
  return key_decides_partition(transaction.state(), branch_of(options), key_ids)
             ? transaction.state().metadata->spec()
             : unpartitioned_spec(transaction);
}

EqualityDeleteWriter::EqualityDeleteWriter(ChangeSet& changes, PartitionSpec spec,
                                           std::vector<int32_t> key_ids)
    : changes_(changes),
      spec_(std::move(spec)),
      key_ids_(std::move(key_ids)),
      settings_(changes.metadata(), {select_fields(changes.metadata().schema(), key_ids_).fields},
                FileContent::kEqualityDeletes),
      files_(changes.table()),
      writer_(settings_, files_, spec_, {}, with_quarter_of_memory(changes.options())) {}

void EqualityDeleteWriter::write(const arrow::RecordBatch& rows, std::span<const int32_t> chosen) {
  if (chosen.empty()) return;
  const std::vector<Field>& fields = settings_.schema.fields;
  std::vector<data::ArrayPtr> keys =
      select_columns(data::take(rows, chosen)->columns(), changes_.metadata().schema().fields, fields);
  for (size_t index = 0; index < keys.size(); ++index)
    keys[index] = data::conform(keys[index], fields[index], fields[index].name);
  writer_.add(writer_.prepare(arrow::RecordBatch::Make(data::to_arrow_schema(settings_.schema),
                                                       std::ssize(chosen), std::move(keys))));
}

void EqualityDeleteWriter::finish(SnapshotChange& change) {
  std::vector<DataFile> written = writer_.finish();
  for (DataFile& file : written) file.equality_ids = key_ids_;
  changes_.add(std::move(written));
  files_.release();
  if (spec_.is_unpartitioned()) return;
  change.premise = [branch = std::string(branch_of(changes_.options())),
                    id = spec_.spec_id](const TableState& now) {
    if (has_files_of_other_specs(now, branch, id))
      throw ConflictError(
          "another writer added rows under another partitioning, which its deletes would miss");
  };
}

}  // namespace bergy::rows
