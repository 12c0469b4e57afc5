// Tables that other engines wrote. They live outside the repository, in the folder that BERGY_CORPUS names.

#include <cstdlib>
#include <filesystem>

#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

class CorpusTest : public SqlTest {
 protected:
  void check_table(const std::filesystem::path& folder) {
    const JsonDocument document(read_file(folder / "expected.json"));
    const Json expected = document.root();
    const std::string scan = formatted("iceberg_scan('{}', allow_moved_paths = true)",
                                       (folder / expected["metadata"].as_string()).string());

    const SqlResult all = run("SELECT * FROM " + scan);
    std::vector<std::string> columns;
    for (const sql::ResultColumn& column : all.columns) columns.push_back(column.name);
    EXPECT_EQ(columns, texts(expected["columns"]));
    EXPECT_EQ(all.cells.size(), expected["rows"].as_int64());
    EXPECT_EQ(row("SELECT count(*) FROM " + scan), expected["rows"].to_text());

    run("CREATE OR REPLACE TEMP VIEW t AS SELECT * FROM " + scan);
    for (const Json check : expected["checks"].items()) {
      EXPECT_EQ(row(check["sql"].as_string()), join(texts(check["result"]), "|")) << check["sql"].as_view();
    }
  }

  static std::vector<std::string> texts(Json array) {
    std::vector<std::string> cells;
    for (const Json item : array.items()) {
      cells.push_back(item.is_null() ? "NULL" : (item.is_string() ? item.as_string() : item.to_text()));
    }
    return cells;
  }
};

TEST_F(CorpusTest, EveryTableGivesItsExpectedValues) {
  const char* setting = std::getenv("BERGY_CORPUS");
  const std::filesystem::path corpus = setting != nullptr ? setting : "../shared/corpus";
  if (!std::filesystem::is_directory(corpus))
    GTEST_SKIP() << "no corpus at " << corpus << "; set BERGY_CORPUS";

  int tables = 0;
  for (const auto& entry : std::filesystem::directory_iterator(corpus)) {
    if (!std::filesystem::exists(entry.path() / "expected.json")) continue;
    SCOPED_TRACE(entry.path().filename().string());
    EXPECT_NO_THROW(check_table(entry.path()));
    ++tables;
  }
  EXPECT_GT(tables, 0);
}

}  // namespace
}  // namespace bergy::test
