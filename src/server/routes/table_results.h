// Builds the reply that gives a client a table, with vended credentials for its files.
#pragma once

#include "server/call.h"

namespace bergy::server {

/// A LoadTableResult, with storage credentials or the way to the signer, if the server has either.
Response table_result(Call& call, const CachedTable& table);
/// A LoadCredentialsResponse, for a table that exists or that the caller has staged.
Response credentials_result(Call& call);
/// The folders that a client says it has staged the table in, after the same checks as a request to stage it.
std::vector<std::string> staged_folders(Call& call, const std::string& encoded);
/// The member `storage-credentials`, for all that the caller may do with the table.
void write_credentials(JsonWriter& out, Call& call, const TableMetadata& table);

}  // namespace bergy::server
