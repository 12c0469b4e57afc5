#include "server/routes/new_table.h"

#include "base/properties.h"
#include "base/random.h"
#include "base/text.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/schemas.h"
#include "format/encryption/file_key.h"
#include "format/types/schema_json.h"
#include "server/http/exchange.h"
#include "table/encryption/rules.h"
#include "table/evolve/catalog_rules.h"
#include "table/evolve/definition.h"

namespace bergy::server {

table::MetadataUpdates updates_to_create(Json request, const Properties& rules) {
  namespace update = table::update;
  Properties properties = table::with_catalog_rules(rules, properties_of(request, "properties"));
  const int usual_version = properties.contains(kKeyIdProperty) ? table::kFirstEncryptedFormatVersion : 2;
  const auto version = static_cast<int>(
      std::min<int64_t>(integer_property(properties, "format-version", usual_version, 1), 1000));
  properties.erase("format-version");
  table::add_new_table_defaults(properties);

  const Schema given = schema_from_json(request["schema"]);
  int32_t last_id = 0;
  const Schema schema = assign_fresh_ids(given, last_id);
  std::vector<int32_t> given_ids;
  for_each_field(given.fields, [&](const Field& field) { given_ids.push_back(field.id); });
  std::map<int32_t, int32_t> fresh_ids;
  size_t position = 0;
  for_each_field(schema.fields, [&](const Field& field) { fresh_ids[given_ids[position++]] = field.id; });
  const auto renumber = [&](int32_t& id) {
    if (!fresh_ids.contains(id))
      throw bad_request("the schema has no field with the id " + std::to_string(id));
    id = fresh_ids.at(id);
  };

  PartitionSpec spec;
  if (const auto json = request.find("partition-spec"))
    spec.fields = partition_fields_from_json((*json)["fields"]);
  for (int32_t next_id = kFirstPartitionFieldId; PartitionField& field : spec.fields) {
    renumber(field.source_id);
    field.field_id = next_id++;
  }
  validate_spec(spec, schema);
  SortOrder order;
  if (const auto json = request.find("write-order")) order = sort_order_from_json(*json);
  for (SortField& field : order.fields) renumber(field.source_id);

  return {update::AssignUuid{random_uuid()}, update::UpgradeFormatVersion{version},
          update::SetProperties{properties}, update::AddSchema{schema},
          update::SetCurrentSchema{},        update::AddSpec{spec},
          update::SetDefaultSpec{},          update::AddSortOrder{order},
          update::SetDefaultSortOrder{}};
}

void apply_catalog_rules(table::TableCommit& creation, const Properties& rules) {
  if (rules.empty()) return;
  const TableMetadata given = table::apply_updates(nullptr, creation.updates);
  // Its files are written already, so it is too late to choose their key or their version.
  table::require_key_by_rules(rules, creation.name, given);
  Properties properties = table::with_catalog_rules(rules, given.properties);
  properties.erase("format-version");
  creation.updates.emplace_back(table::update::SetProperties{std::move(properties)});
}

}  // namespace bergy::server
