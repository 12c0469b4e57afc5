// information_schema and DuckDB's other listings, and views that another engine wrote.

#include "bergy/catalog.h"
#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

using Listings = SqlTest;

TEST_F(Listings, GiveEachThingItsOwnNamespace) {
  run("CREATE NAMESPACE a; CREATE NAMESPACE b; CREATE TABLE a.t (x INT DEFAULT 7) TBLPROPERTIES "
      "('format-version' = '3');"
      "CREATE VIEW a.v AS SELECT 1 x; CREATE VIEW b.v AS SELECT 2 y");
  EXPECT_THAT(sorted("SELECT table_schema, table_name, table_type FROM information_schema.tables"),
              ElementsAre("a|t|BASE TABLE", "a|v|VIEW", "b|v|VIEW"));
  EXPECT_THAT(
      sorted("SELECT table_schema, table_name, column_name, column_default FROM information_schema.columns"),
      ElementsAre("a|t|x|7", "a|v|x|NULL", "b|v|y|NULL"));
  EXPECT_EQ(row("SELECT view_definition FROM information_schema.views WHERE table_schema = 'b'"),
            "SELECT 2 y");
  EXPECT_THAT(sorted("SHOW ALL TABLES"),
              ElementsAre(StartsWith("iceberg|a|t|[x]"), StartsWith("iceberg|a|v|[x]"),
                          StartsWith("iceberg|b|v|[y]")));
}

TEST_F(Listings, AViewInAnotherDialectIsListedButRunsOnlyOnRequest) {
  open_catalog({.warehouse = warehouse.path()})
      .create_view("v", {.schema = {{{.name = "a", .type = types::float64()}}},
                         .queries = {{"SELECT log(100) a", "trino"}}});
  EXPECT_ERROR(run("FROM v"), UnsupportedError, "default.v is written in the dialect trino");
  EXPECT_ERROR(run("CREATE TABLE t AS FROM v"), UnsupportedError, "run_foreign_views");
  EXPECT_EQ(row("SELECT table_name, column_name FROM information_schema.columns"), "v|a");
  EXPECT_EQ(row("SET run_foreign_views = true; FROM v"), "2.0");
  EXPECT_ERROR(run("RESET run_foreign_views; FROM v"), UnsupportedError, "dialect trino");
}

}  // namespace
}  // namespace bergy::test
