#include "maintain/move/copied_policies.h"

#include "base/formatted.h"
#include "base/json.h"
#include "base/properties.h"
#include "bergy/error.h"
#include "maintain/move/copy_marks.h"
#include "table/policies.h"

namespace bergy::maintain {
namespace {

/// These two hold JSON objects.
constexpr const char* kInheritedByOriginal = "bergy.original-inherited";
constexpr const char* kAddedToBackup = "bergy.backup-added";

std::optional<Properties> noted_policies(const TableMetadata& table, const char* key) {
  const std::optional<std::string> json = find_property(table.properties, key);
  return json ? std::optional(JsonDocument(*json).root().as_properties()) : std::nullopt;
}

table::Policy working_policy(const TableMetadata& table, const Properties& inherited) {
  try {
    return table::policy_of(table, inherited);
  } catch (const InvalidInputError&) {
    return {};  // Maintenance deletes nothing under a policy that cannot work.
  }
}

/// Both are what the table inherits.
Properties shields_between(const TableMetadata& table, const Properties& earlier, const Properties& later) {
  const table::Policy before = working_policy(table, earlier);
  const table::Policy after = working_policy(table, later);
  const auto is_shorter = [](std::optional<int64_t> time, std::optional<int64_t> other) {
    return time.value_or(INT64_MAX) < other.value_or(INT64_MAX);
  };
  Properties shields;
  const auto add = [&](std::string_view name, bool has_earlier_value) {
    const std::string key = formatted("{}{}", table::kPolicyPrefix, name);
    if (!table.properties.contains(key))
      shields[key] = has_earlier_value ? string_property(earlier, key, "none") : "none";
  };
  if (after.is_enabled && !before.is_enabled) add("enabled", true);
  // The earlier one may have been withdrawn since, so it serves only where it deletes less in every case.
  if (after.keep_rows_ms && after.row_time_column != before.row_time_column) {
    add("keep-rows", false);
  } else if (is_shorter(after.keep_rows_ms, before.keep_rows_ms)) {
    add("keep-rows", true);
  }
  if (is_shorter(after.keep_history_ms, before.keep_history_ms))
    add("keep-history", before.keep_history_ms.has_value());
  if (after.keep_history_ms && after.keep_snapshots < before.keep_snapshots) add("keep-snapshots", true);
  if (after.daily_tags > 0 && after.daily_tags < before.daily_tags) add("daily-tags", true);
  return shields;
}

}  // namespace

Properties shield_from_policies(TableMetadata& next, const Job& source, const TableMetadata& original,
                                const Job& target) {
  std::optional<Properties> before;
  if (is_backup(original)) {
    before = noted_policies(original, kInheritedByOriginal);
    for (const auto& [key, value] : noted_policies(original, kAddedToBackup).value_or(Properties()))
      next.properties.erase(key);
  }
  if (!before) before = table::inherited_policies(*source.catalog, source.name);
  Properties shields =
      shields_between(next, *before, table::inherited_policies(*target.catalog, target.name));
  next.properties.insert(shields.begin(), shields.end());
  const auto note = [&](const char* key, const Properties& policies) {
    next.properties.erase(key);
    if (next.properties.contains(kBackupOf))
      next.properties[key] = JsonWriter().properties(policies).finish();
  };
  note(kInheritedByOriginal, *before);
  note(kAddedToBackup, shields);
  return shields;
}

}  // namespace bergy::maintain
