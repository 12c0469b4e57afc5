// Checks and stages changes to a table's properties, format version and sort order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "table/transaction.h"

namespace bergy::table {

/// Properties as users give them, with `format-version` taken out.
struct Settings {
  Properties properties;
  std::optional<int> format_version;
};

/// As check_properties, and refuses the keys that Iceberg reserves.
Settings check_settings(Properties properties);
SortOrder bind_sort_order(const std::vector<SortTerm>& terms, const Schema& schema);
/// Throws InvalidInputError for siblings whose names differ only in case, which SQL cannot tell apart.
void require_distinct_names(const Schema& schema);

void set_properties(Transaction& transaction, const Properties& properties);
void remove_properties(Transaction& transaction, const std::vector<std::string>& keys);
void upgrade_format_version(Transaction& transaction, int format_version);
void replace_sort_order(Transaction& transaction, const std::vector<SortTerm>& terms);

}  // namespace bergy::table
