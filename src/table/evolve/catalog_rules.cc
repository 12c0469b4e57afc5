#include "table/evolve/catalog_rules.h"

#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/warnings.h"
#include "bergy/error.h"
#include "table/encryption/table_keys.h"
#include "table/evolve/definition.h"

namespace bergy::table {

Properties with_catalog_rules(const Properties& rules, const Properties& own) {
  return overlaid(overlaid(properties_under(rules, "table-default."), own),
                  properties_under(rules, "table-override."));
}

bool encrypts_new_tables(const Properties& rules) {
  return with_catalog_rules(rules, {}).contains(kKeyIdProperty);
}

void require_key_by_rules(const Properties& rules, const Identifier& name, const TableMetadata& table) {
  const std::optional<std::string> own = find_property(table.properties, kKeyIdProperty);
  const std::optional<std::string> wanted =
      find_property(with_catalog_rules(rules, table.properties), kKeyIdProperty);
  if (!wanted || wanted == own) return;
  throw InvalidInputError(
      formatted("the catalog encrypts new tables under the key '{}', and {} would be {}; write the rows anew "
                "with CREATE TABLE ... AS",
                *wanted, name.to_string(), own ? formatted("under the key '{}'", *own) : "plain"));
}

void check_arriving_table(const Properties& rules, const Identifier& name, const TableMetadata& table) {
  require_key_by_rules(rules, name, table);
  const Properties own =
      overlaid(table.properties, {{"format-version", std::to_string(table.format_version)}});
  for (const auto& [key, value] : properties_under(rules, "table-override.")) {
    if (find_property(own, key) == value) continue;
    warn(formatted("{} keeps its own properties, so the catalog's table-override.{} does not apply to it",
                   name.to_string(), key));
  }
}

bool keeps_its_key(const TableMetadata& present, const TableMetadata& next) {
  return find_property(present.properties, kKeyIdProperty) == find_property(next.properties, kKeyIdProperty);
}

NewTable::NewTable(Catalog& catalog, const Identifier& name, TableDefinition definition) {
  Catalog& holder = catalog.route(name).catalog;
  definition.properties = with_catalog_rules(holder.table_rules(), definition.properties);
  creation = creation_updates(definition);
  draft = apply_updates(nullptr, placed(creation, {.location = "-"}));
  if (!draft.is_encrypted()) return;
  require_key(
      {.name = name.to_string(), .metadata = std::make_shared<TableMetadata>(draft), .io = holder.file_io()});
}

}  // namespace bergy::table
