// A caller's own Metastore and FileIO, through the public headers alone.

#include "bergy/engine/catalogs.h"
#include "bergy/engine/metastore.h"
#include "support/errors.h"
#include "support/id_rows.h"
#include "support/memory_metastore.h"
#include "support/temp_dir.h"

namespace bergy {
namespace {

using test::ids_in;
using test::rows_of;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class HookedMetastore final : public test::MemoryMetastore {
 public:
  void swap(std::span<const PointerSwap> swaps) override {
    if (before) std::exchange(before, nullptr)();
    MemoryMetastore::swap(swaps);
    if (after) std::exchange(after, nullptr)();
  }

  /// Each is called once.
  std::function<void()> before;
  std::function<void()> after;
};

constexpr std::string_view kVault = "vault://lake";

/// Keeps a scheme that bergy does not know in a folder, so that any call which goes past it fails.
class VaultFileIO final : public FileIO {
 public:
  explicit VaultFileIO(std::string folder) : folder_(std::move(folder)) {}

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    return disk_->open(path(location), size_hint);
  }
  std::unique_ptr<OutputFile> create(const std::string& location) override {
    return disk_->create(path(location));
  }
  void sync(std::span<const std::string> /*locations*/, const std::string& /*root*/) override {}
  bool publish_if_absent(const std::string& location, std::string_view bytes) override {
    return disk_->publish_if_absent(path(location), bytes);
  }
  void replace(const std::string& location, std::string_view bytes) override {
    disk_->replace(path(location), bytes);
  }
  bool exists(const std::string& location) override { return disk_->exists(path(location)); }
  void remove(const std::string& location) override { disk_->remove(path(location)); }
  void create_directory(const std::string& location) override { disk_->create_directory(path(location)); }
  void remove_tree(const std::string& location) override { disk_->remove_tree(path(location)); }
  bool remove_directory_if_empty(const std::string& location) override {
    return disk_->remove_directory_if_empty(path(location));
  }
  std::vector<DirectoryEntry> list(const std::string& location) override {
    return disk_->list(path(location));
  }
  std::vector<ListedFile> list_tree(const std::string& location) override {
    std::vector<ListedFile> files = disk_->list_tree(path(location));
    for (ListedFile& file : files) file.location.replace(0, folder_.size(), kVault);
    return files;
  }

 private:
  std::string path(const std::string& location) const {
    if (!location.starts_with(kVault)) throw AccessDeniedError(location + " is not in the vault");
    return folder_ + location.substr(kVault.size());
  }

  std::string folder_;
  std::shared_ptr<FileIO> disk_ = local_file_io();
};

class OwnCatalogTest : public testing::Test {
 protected:
  const TableDefinition definition_ = {.schema = {.fields = {{.name = "id", .type = types::int64()}}}};
  const std::string warehouse_ = std::string(kVault) + "/w";
  test::TempDir dir_;
  std::shared_ptr<FileIO> vault_ = std::make_shared<VaultFileIO>(dir_.path());
  std::shared_ptr<HookedMetastore> metastore_ = std::make_shared<HookedMetastore>();
  Catalog catalog_ = open_catalog(metastore_, {.warehouse = dir_.path(), .name = "mine"}, nullptr);
};

TEST_F(OwnCatalogTest, FourMethodsHoldTablesAndViews) {
  EXPECT_EQ(catalog_.name(), "mine");
  catalog_.create_table("t", definition_).append(rows_of({1, 2}));
  catalog_.create_view("v", {.schema = definition_.schema, .queries = {{"SELECT id FROM t", "spark"}}});
  EXPECT_THAT(ids_in(catalog_.load_table("t")), ElementsAre(1, 2));
  EXPECT_THAT(catalog_.list_tables("default"), ElementsAre(Identifier("t")));
  EXPECT_EQ(catalog_.load_view("v").queries.front().sql, "SELECT id FROM t");
  EXPECT_ERROR(catalog_.create_table("v", definition_), AlreadyExistsError, "view default.v");
  EXPECT_ERROR(catalog_.load_table("u"), NotFoundError, "default.u does not exist");

  catalog_.purge_table("t");
  EXPECT_FALSE(catalog_.table_exists("t"));
  EXPECT_THAT(dir_.files(), ElementsAre(testing::StartsWith("default/v/")));
}

TEST_F(OwnCatalogTest, WhatItDoesNotOverrideIsRefused) {
  Table first = catalog_.create_table("t", definition_);
  Table second = catalog_.create_table("u", definition_);
  EXPECT_ERROR(catalog_.create_namespace("sales"), UnsupportedError, "the namespace sales");
  EXPECT_ERROR(catalog_.rename_table("t", "w"), UnsupportedError, "cannot rename default.t");
  Transaction one = first.transaction();
  Transaction other = second.transaction();
  one.append(rows_of({1}));
  other.append(rows_of({2}));
  EXPECT_ERROR(catalog_.commit_transactions({&one, &other}), UnsupportedError, "several tables");
  EXPECT_ERROR(open_catalog(metastore_, {.uri = "glue:"}, nullptr), InvalidInputError, "takes no uri");
  EXPECT_ERROR(open_catalog(nullptr, {}, nullptr), InvalidInputError, "needs a Metastore");
}

TEST_F(OwnCatalogTest, ACommitThatLosesTheSwapIsMadeAgain) {
  Table table = catalog_.create_table("t", definition_);
  metastore_->before = [&] { catalog_.load_table("t").append(rows_of({1})); };
  table.append(rows_of({2}));
  EXPECT_THAT(ids_in(catalog_.load_table("t")), ElementsAre(1, 2));
}

TEST_F(OwnCatalogTest, AForeignExceptionAfterTheSwapLosesNoFile) {
  Table table = catalog_.create_table("t", definition_);
  metastore_->after = [] { throw std::runtime_error("connection reset"); };
  table.append(rows_of({1}));
  EXPECT_THAT(ids_in(catalog_.load_table("t")), ElementsAre(1));
  EXPECT_THAT(table.snapshots(), SizeIs(1));
}

TEST_F(OwnCatalogTest, ASwapThatFailedLeavesNoFile) {
  Table table = catalog_.create_table("t", definition_);
  const std::vector<std::string> files = dir_.files();
  metastore_->before = [] { throw IoError("no connection"); };
  EXPECT_ERROR(table.append(rows_of({1})), IoError, "no connection");
  EXPECT_EQ(dir_.files(), files);
}

TEST_F(OwnCatalogTest, EachKindOfCatalogKeepsToTheCallersStorage) {
  const test::TempDir database;
  for (Catalog catalog :
       {open_catalog(metastore_, {.warehouse = warehouse_ + "1"}, vault_),
        open_catalog({.warehouse = warehouse_ + "2", .uri = "sqlite:" + (database / "c.db")}, vault_),
        open_catalog({.uri = "dir:" + warehouse_}, vault_)}) {
    EXPECT_EQ(file_io_of(catalog), vault_);
    Table table = catalog.create_table("t", definition_);
    table.append(rows_of({1, 2, 3}));
    table.delete_rows("id = 2");
    EXPECT_THAT(table.location(), testing::StartsWith(warehouse_));
    EXPECT_THAT(ids_in(catalog.load_table("t")), ElementsAre(1, 3));
    EXPECT_THAT(ids_in(load_static_table(table.location(), vault_, false)), ElementsAre(1, 3));
    const TableState sent = state_for_worker(catalog, "t", to_json(*state_of(table).metadata));
    EXPECT_THAT(ids_in(table_of(sent)), ElementsAre(1, 3));
    catalog.purge_table("t");
    EXPECT_THAT(dir_.files(), IsEmpty());
  }
}

TEST_F(OwnCatalogTest, ALocalCopyIsReadThroughTheCallersStorageToo) {
  const Table table = catalog_.create_table("t", definition_);
  EXPECT_ERROR(load_static_table(table.location(), vault_, true), AccessDeniedError, "not in the vault");
}

}  // namespace
}  // namespace bergy
