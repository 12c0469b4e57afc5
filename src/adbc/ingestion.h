// Writes bound rows into a table, which it may create or replace, in one commit.
#pragma once

#include <optional>
#include <string>

#include "adbc/bound_rows.h"
#include "adbc/connection.h"

namespace bergy::adbc {

struct Ingestion {
  /// False if the key is none of its options.
  bool set_option(const std::string& key, const std::string& value);
  std::optional<std::string> option(const std::string& key) const;

  TablePlace target;
  std::string mode = "adbc.ingest.mode.create";
  bool is_temporary = false;
  /// Of a table that it creates.
  Properties properties;
};

struct IngestionPlan {
  std::string statement;
  std::map<std::string, sql::Input> inputs;
};

IngestionPlan plan_ingestion(Connection& connection, const Ingestion& ingestion, BoundRows& rows);

}  // namespace bergy::adbc
