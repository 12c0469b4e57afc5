#include "maintain/erase/stored_matches.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <algorithm>
#include <functional>
#include <set>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/arrow/types.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "data/arrow/filter.h"
#include "data/read/columns/column_selection.h"
#include "data/read/file_rows.h"

namespace bergy::maintain {
namespace {

constexpr std::string_view kHowToShedColumn =
    "Compact the table with rewrite-all and expire its snapshots, which leaves no file with that column; "
    "then erase again";

StoredMatches count_with(const Filter& filter, const ScanContext& context, const DataFile& file) {
  const Schema schema{data::with_filter_fields({}, filter, *context.table().metadata)};
  const auto arrow_schema = data::to_arrow_schema(schema);
  StoredMatches counts;
  data::FileRows stored(context, file, schema, {});
  while (const std::optional<data::FileBatch> batch = stored.next()) {
    counts.all += batch->length;
    counts.matching +=
        data::filter_mask(filter, schema,
                          *arrow::RecordBatch::Make(arrow_schema, batch->length, batch->columns))
            ->true_count();
  }
  return counts;
}

/// In a column, or as its partition's value.
bool has_values_of(int32_t field_id, const ScanContext& context, const DataFile& file) {
  const TableMetadata& metadata = *context.table().metadata;
  return data::constants_of(metadata, file, {}).contains(field_id) ||
         data::FileRows(context, file, {data::with_fields({}, {field_id}, metadata)}, {}).stores(field_id);
}

/// The field of `earlier` that has the name of the table's field, or a name that this had before, and is
/// another one.
const Field* namesake_in(const Schema& earlier, int32_t field_id, const TableMetadata& metadata) {
  const Field* field = earlier.find(full_name(metadata.schema(), field_id));
  if (field == nullptr && earlier.find(field_id) == nullptr) {
    for (const Schema& schema : metadata.schemas) {
      const std::string name = full_name(schema, field_id);
      if (field == nullptr && !name.empty()) field = earlier.find(name);
    }
  }
  return field != nullptr && field->id != field_id ? field : nullptr;
}

const data::FileColumn* find_stored(const data::FileColumn& parent,
                                    const std::function<bool(const data::FileColumn&)>& wants) {
  for (const data::FileColumn& column : parent.children) {
    if (wants(column)) return &column;
    if (const data::FileColumn* inner = find_stored(column, wants)) return inner;
  }
  return nullptr;
}

}  // namespace

StoredRowTest::StoredRowTest(const TableState& table, const Expression& where)
    : metadata_(table.metadata), filter_(bind_filter(where, metadata_->schema())) {
  std::set<int32_t> known;
  for (const Schema& schema : metadata_->schemas) {
    for_each_field(schema.fields, [&](const Field& field) { known.insert(field.id); });
    add_meaning_in(schema, where);
  }
  has_forgotten_ids_ = std::ssize(known) < metadata_->last_column_id;
}

void StoredRowTest::add_meaning_in(const Schema& earlier, const Expression& where) {
  EarlierMeaning meaning;
  const std::function<void(std::vector<Field>&)> put_namesakes = [&](std::vector<Field>& fields) {
    for (Field& field : fields) {
      if (field.type.kind() == TypeKind::kStruct) {
        std::vector<Field> members = field.type.fields();
        put_namesakes(members);
        field.type = field.type.with_fields(std::move(members));
      } else if (const Field* namesake = namesake_in(earlier, field.id, *metadata_)) {
        meaning.successors[namesake->id] = field.id;
        field = {.id = namesake->id, .name = field.name, .type = namesake->type};
      }
    }
  };
  Schema schema = metadata_->schema();
  put_namesakes(schema.fields);
  if (meaning.successors.empty()) return;
  try {
    meaning.filter = bind_filter(where, schema);
    const std::vector<int32_t> tested = referenced_fields(meaning.filter);
    std::erase_if(meaning.successors,
                  [&](const auto& ids) { return !std::ranges::binary_search(tested, ids.first); });
  } catch (const InvalidInputError& error) {
    meaning.obstacle = error.what();
    const std::vector<int32_t> tested = referenced_fields(filter_);
    const auto is_tested = [&](const auto& ids) { return std::ranges::binary_search(tested, ids.second); };
    if (std::ranges::any_of(meaning.successors, is_tested))
      std::erase_if(meaning.successors, std::not_fn(is_tested));
  }
  if (!meaning.successors.empty() && std::ranges::count(earlier_, meaning) == 0)
    earlier_.push_back(std::move(meaning));
}

bool StoredRowTest::applies_to(const EarlierMeaning& meaning, const ScanContext& context,
                               const DataFile& file) const {
  return std::ranges::any_of(meaning.successors, [&](const auto& ids) {
    const auto [earlier, present] = ids;
    // A column that was only renamed is another column wherever the present one is stored beside it.
    const bool was_renamed = metadata_->schema().find(earlier) != nullptr;
    return has_values_of(earlier, context, file) && !(was_renamed && has_values_of(present, context, file));
  });
}

void StoredRowTest::refuse_forgotten_columns(const ScanContext& context, const DataFile& file) const {
  const std::vector<int32_t> tested = referenced_fields(filter_);
  const auto reader = data::open_reader(context, file);
  const data::FileColumn* forgotten = find_stored(reader->root(), [&](const data::FileColumn& column) {
    return column.stored_id && metadata_->find_field(*column.stored_id) == nullptr &&
           std::ranges::any_of(tested, [&](int32_t id) {
             return equals_ignoring_case(metadata_->find_field(id)->name, column.name);
           });
  });
  if (forgotten == nullptr) return;
  throw InvalidInputError(
      formatted("cannot test the rows of {}: it stores an earlier column {}, whose schema was removed. {}",
                file.path, forgotten->name, kHowToShedColumn));
}

StoredMatches StoredRowTest::count(const ScanContext& context, const DataFile& file) const {
  StoredMatches counts = count_with(filter_, context, file);
  if (has_forgotten_ids_) refuse_forgotten_columns(context, file);
  for (const EarlierMeaning& meaning : earlier_) {
    if (!applies_to(meaning, context, file)) continue;
    if (!meaning.obstacle.empty()) {
      throw InvalidInputError(
          formatted("cannot test the rows of {}, which stores an earlier column of another type: {}. {}",
                    file.path, meaning.obstacle, kHowToShedColumn));
    }
    counts.matching_earlier =
        std::max(counts.matching_earlier, count_with(meaning.filter, context, file).matching);
  }
  return counts;
}

}  // namespace bergy::maintain
