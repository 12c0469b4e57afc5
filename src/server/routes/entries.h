// What tables and views do alike.
#pragma once

#include "server/call.h"

namespace bergy::server {

/// Those that the caller may read.
Response list_entries(Call& call, EntryKind kind);
/// Of the name in the path. Throws 404.
CatalogEntry require_entry(Call& call, EntryKind kind);
Response rename_entry(Call& call, EntryKind kind);
/// The member `name` of the body, in the namespace of the path.
Identifier name_in_body(Call& call);
/// Throws 400 if a commit's body names another table or view than its path.
void check_identifier_in_body(Call& call, Json body);
/// Like creating and renaming, dropping takes `write` on the namespace. Throws 403 or 404.
void prepare_to_drop(Call& call, EntryKind kind);
/// The location in a request to register, after checking that no other table owns it.
std::string location_to_register(Call& call, const Identifier& name);

}  // namespace bergy::server
