// Several catalogs as one, through the public headers alone.

#include "bergy/engine/catalog_set.h"

#include "bergy/engine/configuration.h"
#include "support/errors.h"
#include "support/id_rows.h"
#include "support/temp_dir.h"

namespace bergy {
namespace {

using test::ids_in;
using test::rows_of;
using testing::ElementsAre;
using testing::IsEmpty;

class CatalogSetTest : public testing::Test {
 protected:
  const TableDefinition definition_ = {.schema = {.fields = {{.name = "id", .type = types::int64()}}}};
  test::TempDir dir_;
  Catalog first_ = open_catalog({.warehouse = dir_ / "first"});
  Catalog folders_ = open_catalog({.uri = "dir:" + (dir_ / "folders")});
  CatalogSet set_{first_, {{"folders", [this] { return folders_; }}}, "main"};
};

TEST_F(CatalogSetTest, AFirstLevelNamesACatalogUnlessANamespaceHasThatName) {
  EXPECT_THAT(set_.names(), ElementsAre("folders", "main"));
  EXPECT_EQ(set_.catalog().create_table("folders.default.t", definition_).name(), "folders.default.t");
  EXPECT_TRUE(folders_.table_exists("t"));
  EXPECT_FALSE(set_.can_commit_together("t", "folders.default.t"));
  EXPECT_ERROR(set_.catalog().rename_table("folders.default.t", "t"), UnsupportedError, "different catalogs");
  EXPECT_THAT(set_.catalog().list_views("folders.default"), IsEmpty());
  EXPECT_ERROR(set_.catalog().drop_view("folders.default.v"), UnsupportedError,
               "a directory catalog cannot hold views");
  first_.create_namespace("folders");
  EXPECT_EQ(set_.owner_of("folders.default"), "main");
  EXPECT_ERROR(set_.make_current("other"), NotFoundError, "the catalogs are folders, main");
  set_.make_current("folders");
  EXPECT_TRUE(set_.catalog().table_exists("t"));
}

TEST_F(CatalogSetTest, AnswersHoldForAStatement) {
  Table table = first_.create_table("t", definition_);
  set_.begin_statement();
  EXPECT_THAT(ids_in(set_.catalog().load_table("t")), IsEmpty());
  table.append(rows_of({1}));
  EXPECT_THAT(ids_in(set_.catalog().load_table("t")), IsEmpty());
  set_.begin_statement();
  EXPECT_THAT(ids_in(set_.catalog().load_table("t")), ElementsAre(1));
}

TEST_F(CatalogSetTest, TablesAreSeenAsOfOneMoment) {
  first_.create_table("t", definition_);
  Table later = first_.create_table("u", definition_);
  const Transaction fixes_moment = set_.begin_at_moment("t", {});
  later.append(rows_of({1}));
  EXPECT_THAT(ids_in(set_.begin_at_moment("u", {}).table()), IsEmpty());
  set_.end_moment();
  EXPECT_THAT(ids_in(set_.begin_at_moment("u", {}).table()), ElementsAre(1));
}

TEST_F(CatalogSetTest, ASqlCatalogIsDescribedWithoutBeingCreated) {
  const CatalogOptions options{.warehouse = dir_ / "first"};
  EXPECT_THAT(describe_sql_catalog(options).value_or(SqlCatalogDescription()).catalog_names, IsEmpty());
  EXPECT_THAT(dir_.files(), IsEmpty());
  first_.create_table("t", definition_);
  const SqlCatalogDescription found = describe_sql_catalog(options).value_or(SqlCatalogDescription());
  EXPECT_EQ(found.file, dir_ / "first/catalog.db");
  EXPECT_THAT(found.catalog_names, ElementsAre("default"));
  EXPECT_FALSE(describe_sql_catalog({.uri = "dir:" + dir_.path()}).has_value());
}

}  // namespace
}  // namespace bergy
