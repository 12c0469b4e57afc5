// The table property that keeps a table from being dropped, purged or replaced.
#pragma once

#include <string_view>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/engine/table_state.h"
#include "bergy/error.h"

namespace bergy::table {

inline constexpr std::string_view kProtectedProperty = "bergy.protected";

/// Other engines do not check the value, and whoever set a misspelt one meant to protect the table.
inline bool is_protected(const Properties& properties) {
  return !equals_ignoring_case(string_property(properties, kProtectedProperty, "false"), "false");
}

/// `verb` is what was to be done to the table.
inline void require_unprotected(const TableState& table, std::string_view verb) {
  if (!is_protected(table.metadata->properties)) return;
  throw InvalidInputError(formatted(
      "cannot {0} {1}: it is protected. To allow that, run: ALTER TABLE {1} UNSET TBLPROPERTIES ('{2}')",
      verb, table.name, kProtectedProperty));
}

}  // namespace bergy::table
