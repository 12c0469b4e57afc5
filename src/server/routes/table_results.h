// Builds the reply that gives a client a table, with vended credentials for its files.
#pragma once

#include "server/call.h"

namespace bergy::server {

/// A LoadTableResult, with storage credentials if the server gives them out.
Response table_result(Call& call, const CachedTable& table);
/// A LoadCredentialsResponse, for a table that exists or that the caller has staged.
Response credentials_result(Call& call);
/// The member `storage-credentials`, for all that the caller may do with the table.
void write_credentials(JsonWriter& out, Call& call, const TableMetadata& table);

}  // namespace bergy::server
