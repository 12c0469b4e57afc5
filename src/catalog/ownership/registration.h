// Remembers which tables were registered from elsewhere, and so have files that are not this catalog's to
// delete. Registering must not write to the table, so the note is a property of its namespace.
#pragma once

#include <optional>
#include <string>

#include "table/catalog.h"

namespace bergy::catalog {

inline constexpr std::string_view kRegisteredPrefix = "bergy.registered.";

/// Whether the metadata file lies in this catalog's warehouse, or in its namespace's location, and not in the
/// warehouse of another SQLite catalog inside that. `database_file` is this one's, if it has any.
bool is_at_home(table::Catalog& catalog, const Namespace& parent, const std::string& metadata_location,
                const std::string& warehouse, const std::string& database_file);

/// Its UUID, or for a table so old that it has none, its location.
std::string identity_of(const TableMetadata& table);

/// Throws InvalidInputError if `present` is protected. Another version of the same table, as from a repair,
/// replaces nothing.
void require_may_give_way(const TableState& present, const TableMetadata& next);

/// Call before the table is registered.
void note_registration(table::Catalog& catalog, const Identifier& name, const TableMetadata& table);
/// The key of the namespace's property, if the table has such a note.
std::optional<std::string> find_registration(table::Catalog& catalog, const Identifier& name,
                                             const TableMetadata& table);
/// The same in two steps, for many tables of one namespace.
Properties registration_notes(table::Catalog& catalog, const Namespace& parent);
std::optional<std::string> find_registration(const Properties& notes, const TableMetadata& table);
/// The value of the note under this name, or empty. `registration_note` makes a property of it again.
std::string registration_of(table::Catalog& catalog, const Identifier& name);
Properties registration_note(const Identifier& name, const std::string& value);
/// Call before a rename, and `forget_registration` after it.
void copy_registration(table::Catalog& catalog, const Identifier& from, const Identifier& to);
/// For a name that is gone. A note that stays does no harm, so a failure is ignored.
void forget_registration(table::Catalog& catalog, const Identifier& name);

}  // namespace bergy::catalog
