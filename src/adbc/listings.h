// Answers ADBC's questions about the driver and the catalog, in the layouts that its specification fixes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bergy/arrow/types.h"
#include "sql/session/session.h"

namespace bergy::adbc {

/// Without codes, all that the driver knows.
data::BatchPtr list_info(std::optional<std::span<const uint32_t>> codes);

data::BatchPtr list_table_types();

/// A pattern is as in LIKE, and no pattern matches all.
struct ObjectSearch {
  int depth = 0;
  /// With no pattern only the current catalog is listed, so that no other is opened unasked.
  std::optional<std::string> catalog;
  std::optional<std::string> schema;
  std::optional<std::string> table;
  std::optional<std::vector<std::string>> table_types;
  std::optional<std::string> column;
};

data::BatchPtr list_objects(sql::Session& session, const ObjectSearch& search);

}  // namespace bergy::adbc
