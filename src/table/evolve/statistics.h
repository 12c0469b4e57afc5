// Lists and unlists the statistics files that a caller has written.
#pragma once

#include <cstdint>
#include <string>

#include "table/transaction.h"

namespace bergy::table {

/// As `set_statistics` and `remove_statistics` in bergy/engine/staging.h.
void list_statistics(Transaction& transaction, const std::string& entry_json);
void unlist_statistics(Transaction& transaction, int64_t snapshot_id);

}  // namespace bergy::table
