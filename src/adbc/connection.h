// ADBC's database, which is a catalog, and its connection, which is a SQL session.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "sql/client/client.h"

namespace bergy::adbc {

class Database {
 public:
  /// Any key but those of docs/adbc.md is a property of the catalog.
  void set_option(const std::string& key, const std::string& value);
  /// Properties may be secret, and are not given back.
  std::string option(const std::string& key) const;
  void open();

  /// Throws StateError before `open`.
  const Catalog& catalog() const;
  const sql::SessionOptions& limits() const { return limits_; }

 private:
  std::optional<std::string> name_;
  Properties properties_;
  sql::SessionOptions limits_;
  std::optional<Catalog> catalog_;
};

/// Where a table is, as ADBC says it. An empty part is the current one; a schema has dots between its levels.
struct TablePlace {
  std::string catalog;
  std::string schema;
  std::string table;
};

class Connection {
 public:
  void set_option(const std::string& key, const std::string& value);
  std::string option(const std::string& key);
  void open(const Database& database);

  /// Throws StateError before `open`.
  sql::Client& client();
  sql::Session& session() { return client().session({}); }

  /// Runs a statement of the driver's own to its end.
  sql::RunningStatement::Report run(const std::string& text);
  /// `COMMIT` or `ROLLBACK`.
  void end_transaction(const std::string& statement);

  sql::Name name_of(const TablePlace& place);

 private:
  std::unique_ptr<sql::Client> client_;
  /// Those that were set before `open`.
  std::vector<std::pair<std::string, std::string>> early_options_;
  bool autocommit_ = true;
};

/// Quoted for a statement.
std::string to_sql(const sql::Name& name);

/// Throws InvalidInputError unless the value is one of ADBC's two.
bool is_enabled(const std::string& key, const std::string& value);

}  // namespace bergy::adbc
