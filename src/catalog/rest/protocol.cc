#include "catalog/rest/protocol.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/formatted.h"
#include "base/properties.h"
#include "bergy/spec/schemas.h"
#include "format/metadata/metadata_json.h"
#include "format/types/schema_json.h"
#include "table/commit/updates/known_layouts.h"

namespace bergy::catalog::rest {
namespace {

namespace update = table::update;
using RequirementKind = table::Requirement::Kind;

struct RequirementSpelling {
  RequirementKind kind;
  std::string_view type;
  /// The keys of its text and its id, if it has them.
  std::string_view text;
  std::string_view id;
};

constexpr auto kRequirementSpellings = std::to_array<RequirementSpelling>({
    {RequirementKind::kCreate, "assert-create", "", ""},
    {RequirementKind::kTableUuid, "assert-table-uuid", "uuid", ""},
    {RequirementKind::kRefSnapshotId, "assert-ref-snapshot-id", "ref", "snapshot-id"},
    {RequirementKind::kLastAssignedFieldId, "assert-last-assigned-field-id", "", "last-assigned-field-id"},
    {RequirementKind::kCurrentSchemaId, "assert-current-schema-id", "", "current-schema-id"},
    {RequirementKind::kLastAssignedPartitionId, "assert-last-assigned-partition-id", "",
     "last-assigned-partition-id"},
    {RequirementKind::kDefaultSpecId, "assert-default-spec-id", "", "default-spec-id"},
    {RequirementKind::kDefaultSortOrderId, "assert-default-sort-order-id", "", "default-sort-order-id"},
});

void write_requirement(JsonWriter& out, const table::Requirement& requirement) {
  const auto& spelling =
      *std::ranges::find(kRequirementSpellings, requirement.kind, &RequirementSpelling::kind);
  out.begin_object().key("type").string(spelling.type);
  if (!spelling.text.empty()) out.key(spelling.text).string(requirement.text);
  if (!spelling.id.empty())
    out.key(spelling.id).raw(requirement.id ? std::to_string(*requirement.id) : "null");
  out.end_object();
}

template <typename Integer>
std::vector<Integer> integers_from_json(Json json) {
  std::vector<Integer> numbers;
  for (const Json item : json.items())
    numbers.push_back(sizeof(Integer) == 4 ? item.as_int32() : item.as_int64());
  return numbers;
}

std::vector<std::string> strings_from_json(Json json) {
  std::vector<std::string> texts;
  for (const Json item : json.items()) texts.push_back(item.as_string());
  return texts;
}

/// Writes the members of an update.
struct UpdateWriter {
  JsonWriter& out;
  int32_t& last_column_id;

  JsonWriter& action(std::string_view name, std::string_view key) const {
    return out.key("action").string(name).key(key);
  }
  template <typename Integer>
  void list(std::string_view name, std::string_view key, const std::vector<Integer>& ids) const {
    action(name, key).begin_array();
    for (const Integer id : ids) out.integer(id);
    out.end_array();
  }

  void operator()(const update::AssignUuid& it) const { action("assign-uuid", "uuid").string(it.uuid); }
  void operator()(const update::UpgradeFormatVersion& it) const {
    action("upgrade-format-version", "format-version").integer(it.format_version);
  }
  void operator()(const update::AddSchema& it) const {
    write_json(action("add-schema", "schema"), it.schema);
    // Optional now, but Nessie needed it until 0.105.3.
    last_column_id = std::max(last_column_id, highest_field_id(it.schema.fields));
    out.key("last-column-id").integer(last_column_id);
  }
  void operator()(const update::SetCurrentSchema& it) const {
    action("set-current-schema", "schema-id").integer(it.schema_id);
  }
  void operator()(const update::AddSpec& it) const { write_json(action("add-spec", "spec"), it.spec); }
  void operator()(const update::SetDefaultSpec& it) const {
    action("set-default-spec", "spec-id").integer(it.spec_id);
  }
  void operator()(const update::AddSortOrder& it) const {
    write_json(action("add-sort-order", "sort-order"), it.order);
  }
  void operator()(const update::SetDefaultSortOrder& it) const {
    action("set-default-sort-order", "sort-order-id").integer(it.order_id);
  }
  void operator()(const update::AddSnapshot& it) const {
    write_snapshot(action("add-snapshot", "snapshot"), *it.snapshot,
                   it.snapshot->sequence_number > 0 ? 2 : 1);
  }
  void operator()(const update::SetSnapshotRef& it) const {
    write_ref_members(action("set-snapshot-ref", "ref-name").string(it.name), it.ref);
  }
  void operator()(const update::RemoveSnapshots& it) const {
    list("remove-snapshots", "snapshot-ids", it.snapshot_ids);
  }
  void operator()(const update::RemoveSnapshotRef& it) const {
    action("remove-snapshot-ref", "ref-name").string(it.name);
  }
  void operator()(const update::SetLocation& it) const {
    action("set-location", "location").string(it.location);
  }
  void operator()(const update::SetProperties& it) const {
    action("set-properties", "updates").properties(it.updates);
  }
  void operator()(const update::RemoveProperties& it) const {
    action("remove-properties", "removals").strings(it.removals);
  }
  void operator()(const update::SetStatistics& it) const {
    if (it.of_partitions) {
      action("set-partition-statistics", "partition-statistics").raw(it.file.json);
    } else {
      action("set-statistics", "statistics")
          .raw(it.file.json)
          .key("snapshot-id")
          .integer(it.file.snapshot_id);
    }
  }
  void operator()(const update::RemoveStatistics& it) const {
    action(it.of_partitions ? "remove-partition-statistics" : "remove-statistics", "snapshot-id")
        .integer(it.snapshot_id);
  }
  void operator()(const update::RemoveSchemas& it) const {
    list("remove-schemas", "schema-ids", it.schema_ids);
  }
  void operator()(const update::RemoveSpecs& it) const {
    list("remove-partition-specs", "spec-ids", it.spec_ids);
  }
  void operator()(const update::AddEncryptionKey& it) const {
    action("add-encryption-key", "encryption-key").raw(it.json);
  }
  void operator()(const update::RemoveEncryptionKey& it) const {
    action("remove-encryption-key", "key-id").string(it.key_id);
  }
};

/// Gives a new schema, spec or order the id that it will have, which Nessie insists on. For one that the
/// table has already it returns false, and keeps the id for the update that makes it current: Nessie refuses
/// to add it again, and Java does not count it as the last added.
template <typename Layout>
struct Numbering {
  bool add(const TableMetadata& metadata, Layout& layout) {
    known = table::known_id(metadata, layout);
    if (known) return false;
    layout.*id = first_id;
    for (const Layout& other : layouts) layout.*id = std::max(layout.*id, other.*id + 1);
    layouts.push_back(layout);
    return true;
  }

  void resolve(int32_t& wanted) const {
    if (wanted == update::kLastAdded && known) wanted = *known;
  }

  void remove(const std::vector<int32_t>& ids) {
    std::erase_if(layouts, [&](const Layout& layout) { return std::ranges::count(ids, layout.*id) > 0; });
  }

  std::vector<Layout>& layouts;
  int32_t Layout::* id;
  int32_t first_id = 0;
  std::optional<int32_t> known;
};

table::MetadataUpdates with_real_ids(const TableMetadata* base, const table::MetadataUpdates& updates) {
  TableMetadata next;
  if (base != nullptr)
    next = {.schemas = base->schemas, .specs = base->specs, .sort_orders = base->sort_orders};
  Numbering<Schema> schemas{next.schemas, &Schema::schema_id};
  Numbering<PartitionSpec> specs{next.specs, &PartitionSpec::spec_id};
  Numbering<SortOrder> orders{next.sort_orders, &SortOrder::order_id, 1};
  table::MetadataUpdates result;
  for (table::MetadataUpdate change : updates) {
    if (auto* it = std::get_if<update::AddSchema>(&change); it != nullptr && !schemas.add(next, it->schema))
      continue;
    if (auto* it = std::get_if<update::AddSpec>(&change); it != nullptr && !specs.add(next, it->spec))
      continue;
    if (auto* it = std::get_if<update::AddSortOrder>(&change)) {
      if (!orders.add(next, it->order)) continue;
      if (it->order.fields.empty()) it->order.order_id = next.sort_orders.back().order_id = 0;  // Unsorted.
    }
    if (auto* it = std::get_if<update::SetCurrentSchema>(&change)) schemas.resolve(it->schema_id);
    if (auto* it = std::get_if<update::SetDefaultSpec>(&change)) specs.resolve(it->spec_id);
    if (auto* it = std::get_if<update::SetDefaultSortOrder>(&change)) orders.resolve(it->order_id);
    if (const auto* it = std::get_if<update::RemoveSchemas>(&change)) schemas.remove(it->schema_ids);
    if (const auto* it = std::get_if<update::RemoveSpecs>(&change)) specs.remove(it->spec_ids);
    result.push_back(std::move(change));
  }
  return result;
}

/// OneLake takes one update of each kind in a commit, and so does Nessie in the one that creates a table.
table::MetadataUpdates with_properties_changed_once(table::MetadataUpdates updates, bool is_new) {
  update::SetProperties set;
  std::set<std::string> removed;
  table::MetadataUpdates result;
  for (table::MetadataUpdate& change : updates) {
    if (const auto* it = std::get_if<update::SetProperties>(&change)) {
      set.updates = overlaid(std::move(set.updates), it->updates);
      for (const auto& [key, value] : it->updates) removed.erase(key);
    } else if (const auto* removal = std::get_if<update::RemoveProperties>(&change)) {
      for (const std::string& key : removal->removals) set.updates.erase(key);
      removed.insert(removal->removals.begin(), removal->removals.end());
    } else {
      result.push_back(std::move(change));
    }
  }
  if (!set.updates.empty()) result.emplace_back(std::move(set));
  if (!removed.empty() && !is_new)
    result.emplace_back(update::RemoveProperties{{removed.begin(), removed.end()}});
  return result;
}

}  // namespace

Namespace namespace_from_json(Json json) { return Namespace(strings_from_json(json)); }

Identifier identifier_from_json(Json json) {
  return {namespace_from_json(json["namespace"]), json["name"].as_string()};
}

void write_json(JsonWriter& out, const Identifier& name) {
  out.begin_object().key("namespace").strings(name.parent.levels).key("name").string(name.name).end_object();
}

table::MetadataUpdate update_from_json(Json json) {
  const std::string_view action = json["action"].as_view();
  if (action == "add-snapshot")
    return update::AddSnapshot{std::make_shared<const Snapshot>(snapshot_from_json(json["snapshot"]))};
  if (action == "set-snapshot-ref")
    return update::SetSnapshotRef{json["ref-name"].as_string(), ref_from_json(json)};
  if (action == "assign-uuid") return update::AssignUuid{json["uuid"].as_string()};
  if (action == "upgrade-format-version")
    return update::UpgradeFormatVersion{json["format-version"].as_int32()};
  if (action == "add-schema") return update::AddSchema{schema_from_json(json["schema"])};
  if (action == "set-current-schema") return update::SetCurrentSchema{json["schema-id"].as_int32()};
  if (action == "add-spec")
    return update::AddSpec{{.fields = partition_fields_from_json(json["spec"]["fields"])}};
  if (action == "set-default-spec") return update::SetDefaultSpec{json["spec-id"].as_int32()};
  if (action == "add-sort-order") return update::AddSortOrder{sort_order_from_json(json["sort-order"])};
  if (action == "set-default-sort-order")
    return update::SetDefaultSortOrder{json["sort-order-id"].as_int32()};
  if (action == "remove-snapshots")
    return update::RemoveSnapshots{integers_from_json<int64_t>(json["snapshot-ids"])};
  if (action == "remove-snapshot-ref") return update::RemoveSnapshotRef{json["ref-name"].as_string()};
  if (action == "set-location") return update::SetLocation{json["location"].as_string()};
  // Java once called these members "updated" and "removed".
  if (action == "set-properties")
    return update::SetProperties{json[json.find("updated") ? "updated" : "updates"].as_properties()};
  if (action == "remove-properties")
    return update::RemoveProperties{strings_from_json(json[json.find("removed") ? "removed" : "removals"])};
  if (action == "set-statistics") return update::SetStatistics{statistics_from_json(json["statistics"])};
  if (action == "set-partition-statistics")
    return update::SetStatistics{statistics_from_json(json["partition-statistics"]), true};
  if (action == "remove-statistics") return update::RemoveStatistics{json["snapshot-id"].as_int64()};
  if (action == "remove-partition-statistics")
    return update::RemoveStatistics{json["snapshot-id"].as_int64(), true};
  if (action == "remove-schemas")
    return update::RemoveSchemas{integers_from_json<int32_t>(json["schema-ids"])};
  if (action == "remove-partition-specs")
    return update::RemoveSpecs{integers_from_json<int32_t>(json["spec-ids"])};
  if (action == "add-encryption-key")
    return update::AddEncryptionKey{json["encryption-key"]["key-id"].as_string(),
                                    json["encryption-key"].to_text()};
  if (action == "remove-encryption-key") return update::RemoveEncryptionKey{json["key-id"].as_string()};
  throw InvalidInputError(formatted("there is no table update called '{}'", action));
}

table::Requirement requirement_from_json(Json json) {
  const std::string_view type = json["type"].as_view();
  const auto* spelling = std::ranges::find(kRequirementSpellings, type, &RequirementSpelling::type);
  if (spelling == kRequirementSpellings.end())
    throw InvalidInputError(formatted("there is no table requirement called '{}'", type));
  table::Requirement requirement{.kind = spelling->kind};
  if (!spelling->text.empty()) requirement.text = json[spelling->text].as_string();
  if (!spelling->id.empty()) {
    requirement.id = spelling->kind == RequirementKind::kRefSnapshotId ? find_int64(json, spelling->id)
                                                                       : json[spelling->id].as_int64();
  }
  return requirement;
}

void write_json(JsonWriter& out, const table::TableCommit& commit, bool removes_snapshots_singly) {
  write_json(out.begin_object().key("identifier"), commit.name);
  out.key("requirements").begin_array();
  for (const table::Requirement& requirement : commit.requirements) write_requirement(out, requirement);
  out.end_array().key("updates").begin_array();
  const TableMetadata* base = commit.base ? commit.base->metadata.get() : nullptr;
  int32_t last_column_id = base != nullptr ? base->last_column_id : 0;
  const auto write_update = [&](const table::MetadataUpdate& change) {
    std::visit(UpdateWriter{out.begin_object(), last_column_id}, change);
    out.end_object();
  };
  for (const table::MetadataUpdate& change :
       with_properties_changed_once(with_real_ids(base, commit.updates), base == nullptr)) {
    const auto* removal = std::get_if<update::RemoveSnapshots>(&change);
    if (removal == nullptr || !removes_snapshots_singly) {
      write_update(change);
      continue;
    }
    for (const int64_t id : removal->snapshot_ids) write_update(update::RemoveSnapshots{{id}});
  }
  out.end_array().end_object();
}

}  // namespace bergy::catalog::rest
