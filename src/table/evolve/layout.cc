#include "table/evolve/layout.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/schemas.h"
#include "format/types/mapped_names.h"
#include "table/commit/conflicts/required_fields.h"
#include "table/commit/operation.h"
#include "table/evolve/required_values.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

/// Properties that name a column follow its rename, and go when it is dropped.
void follow_columns(const TableMetadata& metadata, const Schema& next, update::RemoveProperties& removed,
                    update::SetProperties& set) {
  constexpr std::string_view kColumn = ".column.";
  for (const auto& [key, value] : metadata.properties) {
    const size_t mark = key.find(kColumn);
    if (!key.starts_with("write.") || mark == std::string::npos) continue;
    const std::string old_name = key.substr(mark + kColumn.size());
    const Field* field = metadata.schema().find(old_name);
    if (field == nullptr) continue;
    const std::string new_name = full_name(next, field->id);
    if (new_name == full_name(metadata.schema(), field->id)) continue;
    removed.removals.push_back(key);
    if (!new_name.empty()) set.updates[key.substr(0, mark + kColumn.size()) + new_name] = value;
  }
}

/// The same for the one property whose value lists columns.
void follow_orc_bloom_columns(const TableMetadata& metadata, const Schema& next, update::SetProperties& set) {
  const std::string key = "write.orc.bloom.filter.columns";
  const std::string listed = string_property(metadata.properties, key, "");
  std::vector<std::string> names;
  bool changed = false;
  for (const std::string& part : split(listed, ',')) {
    std::string name(trim(part));
    if (const Field* field = metadata.schema().find(name)) {
      name = full_name(next, field->id);
      changed = changed || name != full_name(metadata.schema(), field->id);
    }
    if (!name.empty()) names.push_back(std::move(name));
  }
  if (changed) set.updates[key] = join(names, ",");
}

void require_no_nulls(const TableState& table, const Schema& next, const Field& field) {
  const std::string name = full_name(next, field.id);
  for (const auto& [ref_name, ref] : table.metadata->refs) {
    // A tag is read with the schema of its own time.
    if (ref.is_tag) continue;
    if (const auto nulls = find_nulls(table, *table.metadata->find_snapshot(ref.snapshot_id), field))
      throw InvalidInputError(formatted("cannot make '{}' required: {}", name, *nulls));
  }
}

MetadataUpdates schema_updates(const TableState& table, const Schema& next) {
  const TableMetadata& metadata = *table.metadata;
  for (const Field* field : newly_required_fields(metadata.schema(), next))
    require_no_nulls(table, next, *field);

  update::RemoveProperties removed;
  update::SetProperties set;
  follow_columns(metadata, next, removed, set);
  follow_orc_bloom_columns(metadata, next, set);
  if (const std::optional<std::string> json = find_property(metadata.properties, kNameMappingProperty)) {
    NameMapping mapping = parse_name_mapping(*json);
    extend_mapping(mapping, next.fields);
    set.updates[std::string(kNameMappingProperty)] = to_json(mapping);
  }
  MetadataUpdates updates = {update::AddSchema{next}, update::SetCurrentSchema{}};
  if (!removed.removals.empty()) updates.emplace_back(std::move(removed));
  if (!set.updates.empty()) updates.emplace_back(std::move(set));
  return updates;
}

}  // namespace

void update_schema(Transaction& transaction, const std::function<void(SchemaEditor&)>& edit) {
  const std::shared_ptr<const TableMetadata> base = transaction.state().metadata;
  SchemaEditor editor(*base);
  edit(editor);
  const Schema next = editor.finish();
  if (next == base->schema()) return;
  transaction.edit("the schema change", [base, next](const TableState& table) {
    const TableMetadata& now = *table.metadata;
    if (now.current_schema_id != base->current_schema_id || now.last_column_id != base->last_column_id) {
      throw ConflictError("another writer changed the schema");
    }
    // Which changes are safe depends on the columns that partition the table.
    if (now.specs != base->specs) throw ConflictError("another writer changed the partitioning");
    return schema_updates(table, next);
  });
}

void update_spec(Transaction& transaction, const std::function<void(SpecEditor&)>& edit) {
  const std::shared_ptr<const TableMetadata> base = transaction.state().metadata;
  SpecEditor editor(*base, base->schema());
  edit(editor);
  const PartitionSpec next = editor.finish();
  if (next.fields == base->spec().fields) return;
  transaction.edit("the partitioning change", [base, next](const TableState& table) {
    const TableMetadata& now = *table.metadata;
    // Files written later in the transaction record the id that the spec takes now.
    if (now.default_spec_id != base->default_spec_id || now.specs != base->specs) {
      throw ConflictError("another writer changed the partitioning");
    }
    validate_spec(next, now.schema());
    return MetadataUpdates{update::AddSpec{next}, update::SetDefaultSpec{}};
  });
}

}  // namespace bergy::table
