#include "catalog/ownership/registration.h"

#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/errors.h"
#include "bergy/spec/transforms.h"
#include "table/properties.h"
#include "table/protection.h"

namespace bergy::catalog {
namespace {

std::string registration_key(const Identifier& name) {
  // The SQL catalog's keys have at most 255 bytes.
  constexpr size_t kMaxCharacters = 55;
  const std::string_view start = utf8_prefix(name.name, kMaxCharacters);
  if (start == name.name) return formatted("{}{}", kRegisteredPrefix, start);
  return formatted("{}{}-{:08x}", kRegisteredPrefix, start, static_cast<uint32_t>(hash_bytes(name.name)));
}

}  // namespace

std::string identity_of(const TableMetadata& table) {
  return table.table_uuid.empty() ? table.location : table.table_uuid;
}

bool is_at_home(table::Catalog& catalog, const Namespace& parent, const std::string& metadata_location,
                const std::string& warehouse, const std::string& database_file) {
  const Location file = Location::real(metadata_location);
  for (const std::string& given :
       {string_property(catalog.namespace_properties(parent), "location", ""), warehouse}) {
    const Location root = given.empty() ? Location() : Location::real(given);
    if (!root.contains(file)) continue;
    if (!is_local(given)) return true;
    for (std::string_view folder = parent_of(file.text()); root.contains(Location(folder));
         folder = parent_of(folder)) {
      const std::string database = formatted("{}/catalog.db", folder);
      if (local_file_io()->exists(database))
        return !database_file.empty() && Location::real(database) == Location::real(database_file);
    }
    return true;
  }
  return false;
}

void require_may_give_way(const TableState& present, const TableMetadata& next) {
  if (identity_of(*present.metadata) != identity_of(next)) table::require_unprotected(present, "replace");
}

void note_registration(table::Catalog& catalog, const Identifier& name, const TableMetadata& table) {
  // A note is for one table, and not for a later one of its name.
  catalog.update_namespace_properties(name.parent, registration_note(name, identity_of(table)), {});
}

std::optional<std::string> find_registration(table::Catalog& catalog, const Identifier& name,
                                             const TableMetadata& table) {
  return find_registration(registration_notes(catalog, name.parent), table);
}

Properties registration_notes(table::Catalog& catalog, const Namespace& parent) {
  try {
    Properties notes = catalog.namespace_properties(parent);
    std::erase_if(notes, [](const auto& note) { return !note.first.starts_with(kRegisteredPrefix); });
    return notes;
  } catch (const AccessDeniedError&) {
    // A REST server may grant a table without its namespace.
    if (!catalog.traits().is_remote) throw;
    return {};
  }
}

std::optional<std::string> find_registration(const Properties& notes, const TableMetadata& table) {
  const std::string identity = identity_of(table);
  for (const auto& [key, value] : notes) {
    if (value == identity) return key;
  }
  return std::nullopt;
}

std::string registration_of(table::Catalog& catalog, const Identifier& name) {
  return string_property(catalog.namespace_properties(name.parent), registration_key(name), "");
}

Properties registration_note(const Identifier& name, const std::string& value) {
  return value.empty() ? Properties() : Properties{{registration_key(name), value}};
}

void copy_registration(table::Catalog& catalog, const Identifier& from, const Identifier& to) {
  for (const auto& [key, value] : catalog.namespace_properties(from.parent)) {
    // Glue and Hive take a name in any case.
    if (equals_ignoring_case(key, registration_key(from)))
      catalog.update_namespace_properties(to.parent, {{registration_key(to), value}}, {});
  }
}

void forget_registration(table::Catalog& catalog, const Identifier& name) {
  try {
    const std::string key = registration_key(name);
    if (catalog.namespace_properties(name.parent).contains(key))
      catalog.update_namespace_properties(name.parent, {}, {key});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the drop or the rename has happened.
  }
}

}  // namespace bergy::catalog
