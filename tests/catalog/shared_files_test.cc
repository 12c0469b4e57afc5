// No table reads or deletes the files of another.

#include <filesystem>

#include "base/formatted.h"
#include "base/text.h"
#include "catalog/metastore/metastore_catalog.h"
#include "catalog/metastore/metastores.h"
#include "catalog/sql/sqlite.h"
#include "support/table_fixture.h"
#include "table/neighbours.h"

namespace bergy::catalog {
namespace {

/// Like Glue and Hive, it lists one namespace at a time and finds a name in any case.
class HiveLikeMetastore final : public Metastore {
 public:
  explicit HiveLikeMetastore(const std::string& file)
      : sql_(make_sql_metastore(open_sqlite(file), "default")) {}

  std::vector<Namespace> namespaces() override { return sql_->namespaces(); }
  std::optional<Properties> find_namespace(const Namespace& name) override {
    return sql_->find_namespace(name);
  }
  void create_namespace(const Namespace& /*name*/, const Properties& /*properties*/) override {}
  void update_namespace(const Namespace& /*name*/, const Properties& /*updates*/,
                        const std::vector<std::string>& /*removals*/) override {}
  void drop_namespace(const Namespace& /*name*/) override {}
  std::optional<CatalogEntry> find(const Identifier& name) override {
    return sql_->find(Identifier(name.parent, to_lower(name.name)));
  }
  std::vector<CatalogEntry> entries_in(const Namespace& parent) override { return sql_->entries_in(parent); }
  std::vector<CatalogEntry> neighbours(const Namespace& parent) override { return entries_in(parent); }
  void swap(std::span<const PointerSwap> swaps) override { sql_->swap(swaps); }
  bool erase(const CatalogEntry& entry) override { return sql_->erase(entry); }
  void rename(const CatalogEntry& entry, const Identifier& to) override { sql_->rename(entry, to); }

 private:
  std::unique_ptr<Metastore> sql_;
};

class SharedFilesTest : public test::TableFixture {
 protected:
  std::shared_ptr<table::Catalog> hive_like() const {
    return make_metastore_catalog("default", std::make_unique<HiveLikeMetastore>(dir_ / "catalog.db"),
                                  dir_.path(), local_file_io());
  }

  test::Warnings warnings_;
};

TEST_F(SharedFilesTest, PurgeSeesASecondNameInAnotherNamespace) {
  create();
  append({data("A")});
  catalog_->create_namespace("other", {});
  catalog_->register_table("other.u", load().metadata_location);
  hive_like()->drop_table("other.u", true);
  EXPECT_EQ(contents(), "A");
  EXPECT_THAT(stray_or_missing_files(), testing::IsEmpty());
}

TEST_F(SharedFilesTest, ASecondNameIsSeenWhenTheMetadataLiesApart) {
  create({{"write.metadata.path", dir_ / "meta"}});
  catalog_->register_table("u", load().metadata_location);
  EXPECT_EQ(catalog_->traits().neighbours->other_name_of("t", load()).value_or(Identifier("none")),
            Identifier("u"));
}

TEST_F(SharedFilesTest, ANameInAnotherCaseIsASecondOneOnlyWhereCaseCounts) {
  create();
  EXPECT_FALSE(hive_like()->traits().neighbours->other_name_of("T", load()).has_value());
  catalog_->register_table("T", load().metadata_location);
  EXPECT_EQ(catalog_->traits().neighbours->other_name_of("T", load()).value_or(Identifier("none")),
            Identifier("t"));
}

TEST_F(SharedFilesTest, ANameInAnotherCaseIsANeighbourOnlyWhereCaseCounts) {
  create();
  const std::string folder = load().metadata->location;
  EXPECT_THAT(hive_like()->traits().neighbours->others_using("T", folder), testing::IsEmpty());
  catalog_->register_table("T", load().metadata_location);
  EXPECT_THAT(catalog_->traits().neighbours->others_using("T", folder),
              testing::ElementsAre(testing::Field(&TableState::name, "default.t")));
}

TEST_F(SharedFilesTest, ARegisteredBackupIsNotTakenForTheOriginal) {
  create();
  append({data("A")});
  const test::TempDir backup;
  std::filesystem::copy(dir_ / "default", backup / "default", std::filesystem::copy_options::recursive);
  const std::string file =
      backup / formatted("default/t/metadata/{}", file_name_of(load().metadata_location));
  catalog_->register_table("b", file);
  ASSERT_EQ(load("b").metadata_location, file);
  catalog_->drop_table("b", true);
  EXPECT_FALSE(catalog_->table_exists("b"));
  EXPECT_THAT(stray_or_missing_files(), testing::IsEmpty());
}

TEST_F(SharedFilesTest, ARegisteredTableIsNotTakenForItsNamesakeInTheWarehouse) {
  const auto create_in = [](const std::string& root) {
    const auto transaction = table::Transaction::create(open({.uri = "dir:" + root}), "t", definition());
    transaction->commit();
    return transaction->state();
  };
  const test::TempDir outside;
  const TableState wanted = create_in(outside.path());
  create_in(dir_.path());
  catalog_->register_table("u", wanted.metadata_location);
  EXPECT_EQ(load("u").metadata->table_uuid, wanted.metadata->table_uuid);

  // Nor for a namesake that was copied there from a third place.
  const test::TempDir third;
  test::write_file(dir_ / "default/t/metadata/v1.metadata.json",
                   test::read_file(create_in(third.path()).metadata_location));
  EXPECT_EQ(load("u").metadata->table_uuid, wanted.metadata->table_uuid);
}

TEST_F(SharedFilesTest, AMetadataFolderInTheWarehouseDoesNotClaimTheWarehouse) {
  create({{"write.metadata.path", dir_ / "metadata"}});
  EXPECT_EQ(create_as("u").metadata->location, dir_ / "default/u");
  TableDefinition what = definition();
  what.location = dir_ / "metadata/v";
  EXPECT_ERROR(create_as("v", what), InvalidInputError, "share a folder with default.t");
  what.location = dir_ / "v";
  EXPECT_EQ(create_as("v", what).metadata->location, dir_ / "v");
}

TEST_F(SharedFilesTest, ALocationCannotTakeAFolderThatOnlyMetadataNames) {
  create({{"write.data.path", dir_ / "apart/rows"}, {"write.metadata.path", dir_ / "meta"}});
  TableDefinition what = definition();
  for (const char* place : {"apart", "apart/rows", "apart/rows/p=a", "default/t"}) {
    what.location = dir_ / place;
    EXPECT_ERROR(create_as("u", what), InvalidInputError, "share a folder with default.t");
  }
  test::write_file(load().metadata_location, "damaged");
  what.location = dir_ / "free";
  EXPECT_EQ(create_as("u", what).metadata->location, dir_ / "free");
}

}  // namespace
}  // namespace bergy::catalog
