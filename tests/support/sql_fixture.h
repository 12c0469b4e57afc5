#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/open.h"
#include "sql/session/session.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace bergy::test {

/// A row is its cells joined by `|`, with NULL as `NULL`.
using Rows = std::vector<std::string>;

/// What the last statement of a script gave.
struct SqlResult : sql::ResultHandler {
  sql::CellFormat format = sql::CellFormat::kText;
  std::vector<sql::ResultColumn> columns;
  std::vector<sql::Row> cells;
  std::string message;

  sql::CellFormat cell_format() const override { return format; }
  void begin(const std::vector<sql::ResultColumn>& result_columns) override { columns = result_columns; }
  void rows(std::vector<sql::Row> rows) override { std::ranges::move(rows, std::back_inserter(cells)); }
  void plan(const std::string& text) override { cells.push_back({text}); }

  Rows lines() const {
    Rows lines;
    for (const sql::Row& row : cells) {
      std::string& line = lines.emplace_back();
      for (size_t i = 0; i < row.size(); ++i) line += (i == 0 ? "" : "|") + row[i].value_or("NULL");
    }
    return lines;
  }
};

inline SqlResult run_script(sql::Session& session, std::string_view script,
                            const sql::Parameters& parameters = {}) {
  SqlResult result;
  const std::vector<sql::Statement> statements = sql::split_script(script);
  session.announce(statements, parameters);
  for (const sql::Statement& statement : statements) {
    result = {};
    result.message = session.execute(statement, result, parameters);
  }
  return result;
}

/// A session on a new SQLite catalog.
class SqlTest : public testing::Test {
 protected:
  /// Another session on the same warehouse, as another process would have.
  std::unique_ptr<sql::Session> connect(const sql::SessionOptions& options = {}) const {
    return std::make_unique<sql::Session>(open_catalog({.warehouse = warehouse.path()}), options);
  }

  SqlResult run(std::string_view script, const sql::Parameters& parameters = {}) {
    return run_script(*session, script, parameters);
  }
  /// The rows of the script's last statement, in its order.
  Rows rows(std::string_view script) { return run(script).lines(); }
  /// The same, sorted as text.
  Rows sorted(std::string_view script) {
    Rows lines = rows(script);
    std::ranges::sort(lines);
    return lines;
  }
  /// Its only row.
  std::string row(std::string_view script) {
    const Rows lines = rows(script);
    if (lines.size() != 1) throw std::runtime_error("expected one row from " + std::string(script));
    return lines.front();
  }

  TempDir warehouse;
  std::unique_ptr<sql::Session> session = connect();
};

}  // namespace bergy::test
