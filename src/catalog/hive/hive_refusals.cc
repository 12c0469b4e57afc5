#include "catalog/hive/hive_refusals.h"

#include "base/formatted.h"

namespace bergy::catalog {
namespace {

bool refusal_says(std::string_view message, std::string_view words) {
  return message.find(words) != std::string_view::npos;
}

}  // namespace

bool is_denial(std::string_view message) {
  return refusal_says(message, "Permission denied") || refusal_says(message, "AccessControlException");
}

bool is_misplaced(std::string_view message) {
  return refusal_says(message, "external table's location should not be");
}

bool has_incompatible_columns(std::string_view message) {
  return refusal_says(message, "have types incompatible with the existing columns");
}

bool has_moved_pointer(std::string_view message) {
  return refusal_says(message, "The table has been modified");
}

bool cannot_check_pointer(std::string_view message) {
  return refusal_says(message, "TABLE_PARAMS") &&
         (refusal_says(message, "Comparisons between 'CLOB") || refusal_says(message, "ORA-00932"));
}

std::string hive_way_out(std::string_view message, const std::string& user) {
  if (is_denial(message))
    return formatted(". Grant that right to {}, or name another user in the property ugi", user);
  if (is_misplaced(message)) return ". Give the table, its namespace or the warehouse another location";
  if (has_incompatible_columns(message))
    return ". Set hive.metastore.disallow.incompatible.col.type.changes=false in the metastore";
  if (cannot_check_pointer(message))
    return ". It cannot check a table's old pointer, so every writer needs engine.hive.lock-enabled=true";
  if (refusal_says(message, "HIVE_LOCKS") || refusal_says(message, "NEXT_LOCK_ID"))
    return ". Create the metastore's tables for transactions with Hive's schematool";
  return "";
}

}  // namespace bergy::catalog
