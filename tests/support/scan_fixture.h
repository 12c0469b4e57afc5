// A session for tests of what a scan reads and skips.
#pragma once

#include <filesystem>
#include <string>

#include "base/shortcuts.h"
#include "base/text.h"
#include "support/sql_fixture.h"

namespace bergy::test {

class ScanTest : public SqlTest {
 protected:
  void TearDown() override { disable_shortcuts(""); }

  /// The plan as one line of words.
  std::string analyze(const std::string& query) {
    std::string words;
    for (const char c : join(rows("EXPLAIN ANALYZE " + query), " ")) {
      const bool is_space = c == '\n' || c == ' ' || (c & 0x80) != 0;
      if (!is_space || !words.ends_with(' ')) words += is_space ? ' ' : c;
    }
    return words;
  }

  /// All but those whose path has one of these.
  void remove_data_files(const std::vector<std::string>& kept = {}) {
    for (const std::string& file : warehouse.files(".parquet")) {
      if (std::ranges::none_of(kept,
                               [&](const std::string& part) { return file.find(part) != std::string::npos; }))
        std::filesystem::remove(warehouse / file);
    }
  }

  /// What plain DuckDB makes of a query of `t`, on the temporary table `truth`.
  Rows true_rows(const std::string& query) {
    const Rows result = rows("PRAGMA disable_optimizer; WITH t AS (FROM truth) FROM (" + query + ")");
    run("PRAGMA enable_optimizer");
    return result;
  }
};

}  // namespace bergy::test
