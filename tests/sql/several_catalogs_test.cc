#include "support/sql_fixture.h"

namespace bergy::test {
namespace {

/// The session also has the catalog `prod`. Both have a table `t`, with two snapshots.
class SqlOverTwoCatalogs : public SqlTest {
 protected:
  SqlOverTwoCatalogs() {
    attach_as("prod");
    run("CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES (2)");
    run("CREATE TABLE prod.t AS SELECT 3 AS n; INSERT INTO prod.t VALUES (4)");
  }

  void attach_as(const std::string& name) {
    sql::SessionOptions options;
    options.catalogs[name] = [this] { return open_catalog({.warehouse = other.path()}); };
    session = connect(options);
  }

  TempDir other;
};

TEST_F(SqlOverTwoCatalogs, ACatalogIsNotDroppedAsANamespace) {
  EXPECT_ERROR(run("DROP NAMESPACE prod CASCADE"), InvalidInputError, "is a catalog");
  EXPECT_ERROR(run("DROP NAMESPACE prod.default CASCADE"), InvalidInputError, "cannot be dropped");
  EXPECT_EQ(sorted("FROM prod.t"), (Rows{"3", "4"}));
  run("CREATE NAMESPACE prod.sales; CREATE TABLE prod.sales.u (n INT); DROP NAMESPACE prod.sales CASCADE");
  EXPECT_THROW(run("FROM prod.sales.u"), NotFoundError);
}

TEST_F(SqlOverTwoCatalogs, AViewReadsInItsOwnCatalog) {
  run("USE prod; CREATE VIEW v AS FROM t UNION FROM default.t UNION FROM t.branch_main "
      "UNION SELECT n FROM iceberg_changes('t')");
  attach_as("prod");
  EXPECT_EQ(sorted("CREATE TEMP TABLE t AS SELECT 5 AS n; FROM prod.v"), (Rows{"3", "4"}));
}

TEST_F(SqlOverTwoCatalogs, ACascadeStaysInItsCatalog) {
  run("CREATE NAMESPACE prod.sales; CREATE TABLE prod.sales.u AS SELECT 5 AS n");
  run_script(*connect(), "CREATE NAMESPACE prod.sales.eu");
  run("DROP NAMESPACE prod CASCADE");
  EXPECT_EQ(row("FROM prod.sales.u"), "5");
}

TEST_F(SqlOverTwoCatalogs, AProcedureRunsInTheCatalogThatItNames) {
  run("ALTER TABLE t CREATE TAG v; ALTER TABLE prod.t CREATE TAG v");
  run("INSERT INTO t VALUES (5); INSERT INTO prod.t VALUES (6)");
  for (const std::string table : {"t", "default.t", "prod.default.t"})
    run("CALL prod.system.set_current_snapshot('" + table + "', ref => 'v')");
  EXPECT_ERROR(run("CALL prdo.system.set_current_snapshot('t', ref => 'v')"), NotFoundError, "no catalog");
  EXPECT_EQ(sorted("FROM prod.t"), (Rows{"3", "4"}));
  EXPECT_EQ(sorted("FROM t"), (Rows{"1", "2", "5"}));
}

TEST_F(SqlOverTwoCatalogs, ACatalogCalledIcebergKeepsItsName) {
  attach_as("iceberg");
  EXPECT_EQ(sorted("FROM iceberg.default.t"), (Rows{"3", "4"}));
  EXPECT_EQ(sorted("FROM t"), (Rows{"1", "2"}));
  EXPECT_EQ(sorted("FROM iceberg_default.default.t"), (Rows{"1", "2"}));
}

}  // namespace
}  // namespace bergy::test
