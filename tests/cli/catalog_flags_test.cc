#include "cli/program.h"

namespace bergy::test {
namespace {

/// The catalog `prod` is configured, and has the table `sales.t`.
class CatalogFlagsTest : public ProgramTest {
 protected:
  CatalogFlagsTest() {
    std::filesystem::create_directories(folder / ".config/bergy");
    write(".config/bergy/config.yaml", "catalog:\n  prod:\n    uri: dir:" + folder / "lake");
    succeed(
        {"sql", "--catalog", "prod", "-c", "CREATE NAMESPACE sales; CREATE TABLE sales.t AS SELECT 1 AS id"});
  }
};

TEST_F(CatalogFlagsTest, AMisspeltNameStartsNoCatalog) {
  const std::string create = "CREATE TABLE t AS SELECT 2 AS id";
  expect_refusal({"sql", "--catalog", "prdo", "-c", create}, "there are default, prod", 2);
  expect_refusal({"sql", "--catalog", "prdo", "--warehouse", "w", "-c", create}, "no catalog called prdo", 2);

  succeed({"sql", "--catalog", "sqlite:warehouse/catalog.db", "--catalog", "team", "-c", create});
  EXPECT_EQ(succeed({"sql", "--catalog", "team", "--format", "csv", "-c", "FROM t"}).out, "id\n2\n");
  expect_refusal({"sql", "--catalog", "taem", "-c", create}, "there are default, prod, team", 2);
  succeed({"sql", "--catalog", "default", "-c", create});
}

TEST_F(CatalogFlagsTest, APropertyReachesOnlyTheCatalogThatItNames) {
  succeed({"sql", "--attach", "old=sqlite:old/catalog.db", "--conf", "OLD:warehouse=theirs", "--conf",
           "warehouse=ours", "-c", "CREATE TABLE a (id INT); CREATE TABLE old.b (id INT)"});
  EXPECT_TRUE(std::filesystem::exists(folder / "ours/default/a"));
  EXPECT_TRUE(std::filesystem::exists(folder / "theirs/default/b"));
  expect_refusal({"sql", "--conf", "odl:warehouse=w", "-c", "SELECT 1"}, "the catalog odl, which no --attach",
                 2);
}

TEST_F(CatalogFlagsTest, TreeTakesTheNamesThatSqlTakes) {
  EXPECT_THAT(succeed({"tree", "prod.sales.T"}).out, testing::StartsWith("catalog prod, table sales.t\n"));
  EXPECT_THAT(succeed({"tree", "--catalog", "prod", "prod.sales.t"}).out,
              testing::StartsWith("catalog prod, table sales.t\n"));
}

TEST_F(CatalogFlagsTest, AnAttachedCatalogNeedsANameOfItsOwn) {
  expect_refusal({"sql", "--catalog", "prod", "--attach", "PROD=dir:other", "-c", "SELECT 1"},
                 "the first catalog has", 2);
}

TEST_F(CatalogFlagsTest, ANameInAnyLetterCaseIsTheSameCatalog) {
  write(".config/bergy/config.yaml", "catalog:\n  Team:\n    uri: sqlite:" + folder / "team/catalog.db");
  succeed({"sql", "--catalog", "TEAM", "-c", "CREATE TABLE t AS SELECT 2 AS id"});
  EXPECT_EQ(succeed({"sql", "--catalog", "team", "--format", "csv", "-c", "FROM t"}).out, "id\n2\n");
  EXPECT_EQ(sql("FROM team.t"), "2\n");
}

TEST_F(CatalogFlagsTest, LoadTakesTheNamesThatSqlTakes) {
  write("a.csv", "id\n2\n");
  succeed({"load", "prod.sales.t", "a.csv"});
  EXPECT_EQ(succeed({"sql", "--catalog", "prod", "--format", "csv", "-c", "FROM sales.t ORDER BY id"}).out,
            "id\n1\n2\n");
}

}  // namespace
}  // namespace bergy::test
