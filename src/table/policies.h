// Reads and checks the policies of maintenance, which a table sets or inherits from its namespaces.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "bergy/identifier.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::table {

class Catalog;

inline constexpr std::string_view kPolicyPrefix = "bergy.maintenance.";
/// In its place before `keep-history` or `keep-snapshots`, for a value that any policy overrules.
inline constexpr std::string_view kDefaultPolicyPrefix = "bergy.default.";

/// What holds for one table.
struct Policy {
  bool is_enabled = true;
  /// Unset if neither a policy nor Iceberg's own property says.
  std::optional<int64_t> keep_history_ms;
  /// Whether that is a policy's, and neither Iceberg's property nor the table's default.
  bool has_history_policy = false;
  int32_t keep_snapshots = 1;
  int64_t target_file_bytes = int64_t{512} << 20;
  /// Empty for the table's own order, if it has one.
  std::string sort_order;
  std::optional<int64_t> keep_rows_ms;
  /// The date or timestamp column that gives a row's age.
  std::string row_time_column;
  std::optional<int64_t> keep_orphans_ms;
  int64_t daily_tags = 0;
  std::optional<int64_t> fresh_within_ms;
  /// Unset refreshes the statistics that the table has.
  std::optional<bool> has_statistics;
};

Properties policies_among(const Properties& properties);

/// For properties that are being set on a table or a namespace. Throws InvalidInputError for a policy that is
/// not known, or whose value could work for no table.
void check_policies(const Properties& properties);
/// Throws InvalidInputError if a policy of the table's own needs a column that it lacks.
void check_policy_columns(const TableMetadata& table);

/// The policies of the namespace and of those around it, of which the innermost wins.
Properties inherited_policies(const Namespace& name,
                              const std::function<Properties(const Namespace&)>& properties_of);
Properties inherited_policies(Catalog& catalog, const Identifier& table);

/// A table's own policy goes first, then Iceberg's property or sort order for the same thing, then what
/// it inherits, and last its default. An inherited policy does not hold for a table that lacks its columns.
/// Throws InvalidInputError for one that cannot work, which another engine may have stored unchecked.
Policy policy_of(const TableMetadata& table, const Properties& inherited);

}  // namespace bergy::table
