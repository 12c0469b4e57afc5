#pragma once

#include "server/call.h"

namespace bergy::server {

/// A LoadTableResult, with storage credentials if the server gives them out.
Response table_result(Call& call, const CachedTable& table);
/// The member `storage-credentials`, for all that the caller may do with the table.
void write_credentials(format::JsonWriter& out, Call& call, const format::TableMetadata& table);

}  // namespace bergy::server
