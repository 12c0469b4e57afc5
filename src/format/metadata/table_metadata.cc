#include "bergy/spec/table_metadata.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/transforms.h"
#include "format/encryption/file_key.h"

namespace bergy {
namespace {

template <typename Item>
const Item& with_id(const std::vector<Item>& items, int32_t Item::* id_member, int32_t id,
                    std::string_view kind) {
  const auto found = std::ranges::find(items, id, id_member);
  if (found == items.end()) throw CorruptFileError(formatted("the table's metadata has no {} {}", kind, id));
  return *found;
}

}  // namespace

const Schema& TableMetadata::schema(int32_t schema_id) const {
  return with_id(schemas, &Schema::schema_id, schema_id, "schema");
}

const PartitionSpec& TableMetadata::spec(int32_t spec_id) const {
  return with_id(specs, &PartitionSpec::spec_id, spec_id, "partition spec");
}

const SortOrder& TableMetadata::sort_order() const {
  return with_id(sort_orders, &SortOrder::order_id, default_sort_order_id, "sort order");
}

const Snapshot* TableMetadata::find_snapshot(int64_t snapshot_id) const {
  for (const auto& snapshot : snapshots | std::views::reverse) {
    if (snapshot.id() == snapshot_id) return snapshot.get();
  }
  return nullptr;
}

const Snapshot* TableMetadata::snapshot_of_ref(std::string_view name) const {
  const auto ref = refs.find(name);
  return ref == refs.end() ? nullptr : find_snapshot(ref->second.snapshot_id);
}

const Field* TableMetadata::find_field(int32_t field_id) const {
  if (const Field* field = schema().find(field_id)) return field;
  for (const Schema& older : schemas | std::views::reverse) {
    if (const Field* field = older.find(field_id)) return field;
  }
  return nullptr;
}

std::vector<const Snapshot*> TableMetadata::ancestry(int64_t snapshot_id,
                                                     std::optional<int64_t> since) const {
  if (snapshot_id == since) return {};
  std::unordered_map<int64_t, const ListedSnapshot*> unvisited;
  for (const auto& snapshot : snapshots) unvisited.emplace(snapshot.id(), &snapshot);
  std::vector<const Snapshot*> line;
  for (std::optional<int64_t> id = snapshot_id; id && id != since; id = line.back()->parent_snapshot_id) {
    const auto visited = unvisited.extract(*id);  // So that a cycle in damaged metadata ends.
    if (visited.empty()) break;
    line.push_back(visited.mapped()->get());
  }
  return line;
}

std::vector<Field> TableMetadata::partition_fields(const PartitionSpec& spec) const {
  std::vector<Field> fields;
  for (const PartitionField& field : spec.fields) {
    const Field* source = find_field(field.source_id);
    fields.push_back(
        {field.field_id, field.name, result_type(field.transform, source ? source->type : Type())});
  }
  return fields;
}

std::vector<Field> TableMetadata::unified_partition_fields() const {
  std::map<int32_t, Field> by_id;
  for (const PartitionSpec& one : specs) {
    std::vector<Field> fields = partition_fields(one);
    for (size_t i = 0; i < fields.size(); ++i) {
      // The newest name wins, but a field that version 1 dropped to `void` keeps the type that it had.
      const auto [entry, is_new] = by_id.try_emplace(fields[i].id, fields[i]);
      entry->second.name = fields[i].name;
      if (!is_new && one.fields[i].transform.kind != TransformKind::kVoid)
        entry->second.type = fields[i].type;
    }
  }
  std::vector<Field> fields;
  for (Field& field : by_id | std::views::values | std::views::reverse) {
    if (std::ranges::find(fields, field.name, &Field::name) != fields.end()) {
      field.name += "_" + std::to_string(field.id);
    }
    fields.insert(fields.begin(), std::move(field));
  }
  return fields;
}

bool TableMetadata::is_encrypted() const {
  return properties.contains(kKeyIdProperty) || !encryption_keys.empty();
}

TableDefinition definition_of(const TableMetadata& metadata) {
  const Schema& schema = metadata.schema();
  TableDefinition definition{
      .schema = schema, .properties = metadata.properties, .location = metadata.location};
  definition.properties["format-version"] = std::to_string(metadata.format_version);
  for (const PartitionField& field : metadata.spec().fields) {
    if (field.transform.kind == TransformKind::kVoid) continue;  // What version 1 leaves of a dropped field.
    PartitionTerm term{full_name(schema, field.source_id), field.transform};
    const bool can_bind = field.transform.kind != TransformKind::kUnknown && !term.column.empty();
    if (!can_bind || bind_partition_term(term, schema).name != field.name) term.name = field.name;
    definition.partition_by.push_back(std::move(term));
  }
  for (const SortField& field : metadata.sort_order().fields) {
    definition.sort_by.push_back(
        {full_name(schema, field.source_id), field.transform, field.descending, field.nulls_first});
  }
  return definition;
}

}  // namespace bergy
