#include "base/files/location.h"
#include "base/formatted.h"
#include "catalog/sql/sqlite.h"
#include "support/table_fixture.h"
#include "table/evolve/settings.h"
#include "table/views.h"

namespace bergy::catalog {
namespace {

using table::Transaction;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;
using testing::SizeIs;

TEST(IdentifierTest, SplitsAtDotsOutsideQuotes) {
  EXPECT_EQ(Identifier("t"), Identifier("default", "t"));
  EXPECT_EQ(Identifier(R"(a."b"".c".`x``.y`)"), Identifier(Namespace(test::Strings{"a", "b\".c"}), "x`.y"));
  for (const char* bad : {"", "a.", ".a", "a..b", "`a", "`a`b"})
    EXPECT_ERROR(Identifier(bad), InvalidInputError, "not a name");
}

TEST(OpenTest, RefusesAUriWithoutShowingItsPassword) {
  EXPECT_THAT([] { open({.uri = "mysql://me:secret@localhost/db"}); },
              testing::ThrowsMessage<UnsupportedError>(testing::Not(HasSubstr("secret"))));
  EXPECT_ERROR(open({.uri = "lake"}), InvalidInputError, "dir:FOLDER");
  EXPECT_ERROR(open({.uri = "dir:"}), InvalidInputError, "needs a path");
}

TEST(OpenTest, ACatalogInMemoryStoresOnlyItsTablesFiles) {
  const test::TempDir folder;
  const CatalogOptions options{.warehouse = folder.path(), .properties = {{"type", "in-memory"}}};
  const auto catalog = open(options);
  catalog->create_namespace("sales", {});
  EXPECT_TRUE(catalog->namespace_exists("sales"));
  EXPECT_FALSE(open(options)->namespace_exists("sales"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  EXPECT_ERROR(open({.uri = "sqlite:///:memory:"}), InvalidInputError, "needs a warehouse");
}

class CatalogTest : public test::EitherCatalogFixture {};
INSTANTIATE_FOR_EITHER_CATALOG(CatalogTest);

TEST_P(CatalogTest, LookingCreatesNothing) {
  EXPECT_THAT(catalog_->list_namespaces({}), ElementsAre(Namespace("default")));
  EXPECT_THAT(catalog_->list_tables("default"), IsEmpty());
  EXPECT_ERROR(load(), NotFoundError, "table default.t does not exist");
  EXPECT_ERROR(catalog_->drop_table("t", true), NotFoundError, "does not exist");
  EXPECT_ERROR(create_as("sales.t"), NotFoundError, "namespace sales does not exist");
  EXPECT_TRUE(std::filesystem::is_empty(dir_.path()));
}

TEST_P(CatalogTest, NamespacesAreNamesNotPatterns) {
  for (const char* name : {"my_ns_1", "myxns.c", "a.b.c", "MY_NS"}) catalog_->create_namespace(name, {});
  EXPECT_FALSE(catalog_->namespace_exists("my_ns"));
  EXPECT_FALSE(catalog_->namespace_exists("%"));
  catalog_->create_namespace("my_ns", {});
  EXPECT_THAT(catalog_->list_namespaces("a"), ElementsAre(Namespace("a.b")));
  EXPECT_ERROR(catalog_->create_namespace("a", {}), AlreadyExistsError, "already exists");
  EXPECT_ERROR(catalog_->drop_namespace("a"), InvalidInputError, "not empty");
  EXPECT_ERROR(catalog_->drop_namespace("default"), InvalidInputError, "cannot be dropped");
  EXPECT_ERROR(catalog_->create_namespace("`x.y`", {}), InvalidInputError, "dot");

  create_as("my_ns.orders");
  EXPECT_THAT(catalog_->list_tables("my_ns"), ElementsAre(Identifier("my_ns.orders")));
  EXPECT_THAT(catalog_->list_namespaces("my_ns"), IsEmpty());
  EXPECT_ERROR(load("my_ns.ordres"), NotFoundError, "did you mean orders?");
  EXPECT_ERROR(create_as("my_ns.orders"), AlreadyExistsError, "already exists");
  EXPECT_ERROR(catalog_->drop_namespace("my_ns"), InvalidInputError, "not empty");
  catalog_->drop_table("my_ns.orders", true);
  catalog_->drop_namespace("my_ns");
  EXPECT_FALSE(catalog_->namespace_exists("my_ns"));
}

TEST_P(CatalogTest, HonoursTheMetadataProperties) {
  create({{"write.metadata.compression-codec", "gzip"},
          {"write.metadata.previous-versions-max", "2"},
          {"write.metadata.delete-after-commit.enabled", "true"}});
  for (const char* name : {"A", "B", "C", "D"}) append({data(name)});
  EXPECT_THAT(dir_.files(".json"), testing::AllOf(SizeIs(3), Each(EndsWith(".gz.metadata.json"))));
  EXPECT_THAT(load().metadata_location,
              MatchesRegex(dir_ / "default/t/metadata/(v5|00004-.*).gz.metadata.json"));
  EXPECT_EQ(test::read_file(load().metadata_location).substr(0, 2), "\x1f\x8b");
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_P(CatalogTest, ACommitKeepsWhatItDoesNotUnderstand) {
  create();
  const int64_t first = append({data("A")});
  TableMetadata foreign = *load().metadata;
  foreign.other_fields["x-vendor"] = R"({"a":[1]})";
  foreign.statistics.push_back(
      {first, "/s", formatted(R"({{"snapshot-id":{},"statistics-path":"/s","x":1}})", first)});
  test::write_file(load().metadata_location, to_json(foreign));
  append({data("B")});
  EXPECT_EQ(load().metadata->other_fields, foreign.other_fields);
  EXPECT_EQ(load().metadata->statistics.at(0).json, foreign.statistics[0].json);
}

TEST_P(CatalogTest, PurgeDeletesOnlyTheTablesOwnFiles) {
  const test::TempDir elsewhere;
  create({{"write.data.path", elsewhere.path()}, {"write.metadata.previous-versions-max", "1"}});
  DataFile own = data("A");
  DataFile borrowed = own;
  DataFile escaping = own;
  own.path = elsewhere / "own";
  borrowed.path = dir_ / "default/t2/borrowed";
  escaping.path = dir_ / "default/t/../t2/escaping";
  for (const DataFile& file : {own, borrowed, escaping}) local_file_io()->write_all(file.path, "rows");
  for (const DataFile& file : {data("A"), own, borrowed, escaping}) append({file});
  commit({.intent = Intent::kDelete, .remove_matching = Filter()});
  const test::Strings before = dir_.files();
  EXPECT_ERROR(catalog_->drop_table("t", true), InvalidInputError, "trusted-folders");
  EXPECT_EQ(dir_.files(), before);
  EXPECT_THAT(elsewhere.files(), ElementsAre("own"));
  catalog_->trust_folders({elsewhere.path()});
  catalog_->drop_table("t", true);
  EXPECT_THAT(elsewhere.files(), testing::IsEmpty());
  test::Strings left = dir_.files();
  std::erase(left, "catalog.db");
  EXPECT_THAT(left, ElementsAre("default/t2/borrowed", "default/t2/escaping"));
  EXPECT_FALSE(std::filesystem::exists(dir_ / "default/t"));
}

TEST_P(CatalogTest, PurgeSparesDataThatIsNotCollected) {
  create({{"gc.enabled", "false"}});
  append({data("A")});
  if (is_directory_catalog()) {
    EXPECT_ERROR(catalog_->drop_table("t", true), InvalidInputError, "gc.enabled=false");
  } else {
    catalog_->drop_table("t", true);
    EXPECT_THAT(dir_.files(), SizeIs(2));
  }
  EXPECT_THAT(dir_.files(), Contains("default/t/data/A"));
}

TEST_P(CatalogTest, PurgeDeletesNothingIfMetadataIsUnreadable) {
  create();
  append({data("A")});
  const test::Strings before = dir_.files();
  for (const std::string& file : {head().manifest_list, load().metadata_location}) {
    test::write_file(file, "damaged");
    EXPECT_ERROR(catalog_->drop_table("t", true), CorruptFileError, file);
    EXPECT_EQ(dir_.files(), before);
    EXPECT_TRUE(catalog_->table_exists("t"));
  }
}

class SqlCatalogTest : public test::TableFixture {
 protected:
  std::vector<Database::Row> sql(const std::string& statement) const {
    return open_sqlite(dir_ / "catalog.db")->query(statement, {});
  }
  std::string create_at(const Identifier& name, const std::string& location = "") {
    TableDefinition what = definition();
    what.location = location;
    return create_as(name, what).metadata->location;
  }
  static ViewDefinition view(const std::string& query, const std::string& dialect = "duckdb") {
    return {.schema = definition().schema, .queries = {{query, dialect}}, .default_namespace = "default"};
  }
};

TEST_F(SqlCatalogTest, ANewTableNeverSharesAFolder) {
  std::set<std::string> folders = {create_at("t")};
  EXPECT_EQ(*folders.begin(), dir_ / "default/t");
  catalog_->rename_table("t", "renamed");
  folders.insert(create_at("t"));
  catalog_->drop_table("t", false);
  folders.insert(create_at("t"));
  catalog_->create_namespace("default.t", {});
  catalog_->create_namespace("taken", {});
  folders.insert(create_at("squatter", dir_ / "taken"));
  for (const char* name : {"default.t.data", "taken.t", "`../x`", "`..`", "`a/b`", "a_b", "`50% #?:`", "é"})
    folders.insert(create_at(name));
  folders.insert(create_at({"default", std::string(255, 'x')}));
  ASSERT_THAT(folders, SizeIs(13));
  for (const std::string& folder : folders) {
    EXPECT_TRUE(Location(dir_.path()).contains(Location(folder))) << folder;
    EXPECT_EQ(std::ranges::count_if(
                  folders, [&](const auto& other) { return Location(folder).contains(Location(other)); }),
              1)
        << folder;
  }
  EXPECT_EQ(load("`../x`").name, "default.../x");
}

TEST_F(SqlCatalogTest, ALocationThatOverlapsAnotherTableIsRefused) {
  const test::TempDir other;
  EXPECT_EQ(create_at("t", "file://" + (other / "a/t/")), "file://" + (other / "a/t"));
  std::filesystem::create_directory_symlink(other / "a", other / "link");
  for (const char* place : {"a/t", "a/t/data/u", "a", "link/t"}) {
    EXPECT_ERROR(create_at("u", other / place), InvalidInputError, "share a folder with default.t");
  }
  catalog_->drop_table("t", false);
  for (const char* place : {"a/t", "a/t/data/u", "a"})
    EXPECT_ERROR(create_at("u", other / place), InvalidInputError, "folder of the dropped table default.t");
  EXPECT_ERROR(create_at("u", dir_.path()), InvalidInputError, "holds the warehouse");

  TableDefinition what = definition();
  what.location = other / "b";
  const auto slow = Transaction::create(catalog_, "slow", what);
  create_as("quick", what);
  EXPECT_ERROR(slow->commit(), ConflictError, "default.quick took its folder");
}

TEST_F(SqlCatalogTest, NamespacePropertiesAndMetadataPathPlaceFiles) {
  catalog_->create_namespace("sales", {{"location", dir_ / "elsewhere"}, {"owner", "me"}});
  catalog_->update_namespace_properties("sales", {{"a", "1"}}, {"owner"});
  EXPECT_EQ(catalog_->namespace_properties("sales"),
            (Properties{{"a", "1"}, {"location", dir_ / "elsewhere"}}));
  EXPECT_EQ(create_at("sales.t"), dir_ / "elsewhere/t");
  create({{"write.metadata.path", dir_ / "meta"}});
  append({data("A")});
  EXPECT_TRUE(Location(dir_ / "meta").contains(Location(load().metadata_location)));
  EXPECT_TRUE(Location(dir_ / "meta").contains(Location(head().manifest_list)));
}

TEST_F(SqlCatalogTest, LeavesNoJournalAndKeepsTheModeOfTheFile) {
  const auto write_often = [&](const std::string& meanwhile) {
    const auto database = open_sqlite(dir_ / "catalog.db");
    for (int n = 0; n < 12; ++n)
      database->transact([&] { database->execute(formatted("PRAGMA user_version = {}", n), {}); }, {});
    sql(meanwhile);
  };
  write_often("SELECT 1");
  EXPECT_EQ(dir_.files(), std::vector<std::string>{"catalog.db"});
  write_often("PRAGMA journal_mode = WAL");
  write_often("SELECT 1");
  EXPECT_EQ(sql("PRAGMA journal_mode").at(0).at(0), "wal");
}

TEST_F(SqlCatalogTest, RenameAndRegisterMoveNoFile) {
  create();
  append({data("A")});
  create_as("other");
  const std::string file = load().metadata_location;
  EXPECT_ERROR(catalog_->rename_table("t", "other"), AlreadyExistsError, "default.other");
  EXPECT_ERROR(catalog_->rename_table("t", "nowhere.t"), NotFoundError, "namespace nowhere");
  catalog_->rename_table("t", "u");
  EXPECT_EQ(load("u").metadata_location, file);

  const test::Warnings warnings;
  EXPECT_ERROR(catalog_->register_table("t", file + "x"), NotFoundError, file);
  catalog_->register_table("t", file);
  catalog_->drop_table("u", true);
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("shares its files"), HasSubstr("files are kept")));
  append({data("B")});
  EXPECT_EQ(contents(), "A B");
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_F(SqlCatalogTest, PurgingARegisteredCopySparesTheOriginal) {
  create();
  append({data("A")});
  std::filesystem::copy_file(load().metadata_location, dir_ / "copy.metadata.json");
  const test::Warnings warnings;
  const auto second = open({.warehouse = dir_ / "second"});
  second->register_table("copy", dir_ / "copy.metadata.json");
  second->drop_table("copy", true);
  EXPECT_THAT(warnings.messages, SizeIs(2));
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_F(SqlCatalogTest, WritesTheLayoutThatJavaAndPyIcebergShare) {
  create();
  const std::string first = load().metadata_location;
  append({data("A")});
  EXPECT_THAT(
      sql("SELECT * FROM iceberg_tables"),
      ElementsAre(Database::Row{"default", "default", "t", load().metadata_location, first, "TABLE"}));
  EXPECT_THAT(sql("SELECT * FROM iceberg_namespace_properties"),
              ElementsAre(Database::Row{"default", "default", "exists", "true"}));
  EXPECT_ERROR(open({.uri = "sqlite:///" + (dir_ / "catalog.db"), .name = "prod"})->load_table("t"),
               NotFoundError, "but has under: default");
}

TEST_F(SqlCatalogTest, LeavesAnOldLayoutAloneUntilAViewIsMade) {
  create();
  sql("ALTER TABLE iceberg_tables DROP COLUMN iceberg_type");
  catalog_ = open({.warehouse = dir_.path()});
  append({data("A")});
  create_as("u");
  EXPECT_THAT(sql("SELECT * FROM iceberg_tables"), Each(SizeIs(5)));
  table::create_view(*catalog_, "v", view("SELECT 1"));
  EXPECT_THAT(catalog_->list_tables("default"), ElementsAre(Identifier("t"), Identifier("u")));
  EXPECT_THAT(catalog_->views().list_views("default"), ElementsAre(Identifier("v")));
  EXPECT_ERROR(load("v"), NotFoundError, "name of a view");
  EXPECT_ERROR(catalog_->drop_table("v", false), NotFoundError, "name of a view");
  EXPECT_ERROR(catalog_->views().drop_view("t"), NotFoundError, "does not exist");
  EXPECT_ERROR(create_as("v"), AlreadyExistsError, "view default.v");
  EXPECT_ERROR(table::replace_view(*catalog_, "t", view("SELECT 1")), AlreadyExistsError, "table default.t");
}

TEST_F(SqlCatalogTest, ADamagedDatabaseOrPointerIsNamed) {
  create();
  const std::string file = load().metadata_location;
  std::filesystem::remove(file);
  EXPECT_ERROR(load(), CorruptFileError, file);
  catalog_->drop_table("t", false);
  test::write_file(dir_ / "catalog.db", std::string(200, 'x'));
  EXPECT_ERROR(open({.warehouse = dir_.path()})->list_tables("default"), IoError, dir_ / "catalog.db");
}

TEST_F(SqlCatalogTest, AViewKeepsItsLatestVersions) {
  table::replace_view(*catalog_, "v", view("SELECT 1"));
  table::update_view_properties(*catalog_, "v", {{"version.history.num-entries", "2"}}, {});
  for (const char* query : {"SELECT 2", "SELECT 3", "SELECT 2"})
    table::replace_view(*catalog_, "v", view(query));
  catalog_->views().rename_view("v", "w");
  const ViewMetadata metadata = catalog_->views().find_view("w").value_or(table::ViewState{}).metadata;
  EXPECT_EQ(metadata.current_version_id, 2);
  EXPECT_THAT(metadata.versions, SizeIs(2));
  EXPECT_THAT(metadata.schemas, SizeIs(1));
  EXPECT_THAT(metadata.version_log, SizeIs(3));
  EXPECT_EQ(table::load_view(*catalog_, "w").queries, view("SELECT 2").queries);
  EXPECT_ERROR(table::replace_view(*catalog_, "w", view("SELECT 4", "spark")), InvalidInputError,
               "query for duckdb");
  EXPECT_ERROR(table::create_view(*catalog_, "x", view("SELECT 4", "")), InvalidInputError, "dialect");
  catalog_->views().drop_view("w");
  EXPECT_ERROR(table::load_view(*catalog_, "w"), NotFoundError, "view default.w");
}

TEST_F(SqlCatalogTest, AViewTakesNoSecretAsAProperty) {
  ViewDefinition secret = view("SELECT 1");
  secret.properties = {{"s3.sse.key", "c2VjcmV0"}};
  EXPECT_ERROR(table::create_view(*catalog_, "v", secret), InvalidInputError, "is a secret");
  table::create_view(*catalog_, "v", view("SELECT 1"));
  EXPECT_ERROR(table::update_view_properties(*catalog_, "v", secret.properties, {}), InvalidInputError,
               "is a secret");
}

TEST(ViewMetadataTest, KeepsWhatItDoesNotUnderstand) {
  const std::string json =
      R"({"view-uuid":"u","format-version":1,"location":"/v","current-version-id":1,"x":[1],
    "schemas":[{"schema-id":1,"type":"struct","fields":[{"id":1,"name":"n","required":false,"type":"int"}]}],
    "versions":[{"version-id":1,"timestamp-ms":5,"schema-id":1,"default-catalog":"prod","default-namespace":["a","b"],
      "summary":{},"representations":[{"type":"plan","p":1},{"type":"sql","sql":"SELECT 1","dialect":"spark"}]}],
    "version-log":[{"timestamp-ms":5,"version-id":1}]})";
  const ViewMetadata view = parse_view_metadata(to_json(parse_view_metadata(json, "f")), "f");
  EXPECT_EQ(view.other_fields.at("x"), "[1]");
  EXPECT_EQ(view.current_version().default_catalog, "prod");
  EXPECT_EQ(view.current_version().default_namespace, Namespace("a.b"));
  EXPECT_THAT(view.current_version().other_representations, ElementsAre(R"({"type":"plan","p":1})"));
  EXPECT_ERROR(parse_view_metadata(json.substr(0, 90), "/v/f"), CorruptFileError, "/v/f");
}

class DirectoryCatalogTest : public test::TableFixture {
 protected:
  DirectoryCatalogTest() { catalog_ = open({.uri = "dir:" + dir_.path()}); }
};

TEST_F(DirectoryCatalogTest, TheVersionHintIsOnlyAHint) {
  create();
  for (int i = 2; i <= 10; ++i)
    change([&](Transaction& in) { table::set_properties(in, {{"n", std::to_string(i)}}); });
  const std::string folder = dir_ / "default/t/metadata/";
  EXPECT_EQ(test::read_file(folder + "version-hint.text"), "10");
  test::write_file(folder + "00011-0f0f.metadata.json", "stray");
  for (const char* hint : {"9\n", "", "99"}) {
    test::write_file(folder + "version-hint.text", hint);
    EXPECT_EQ(load().metadata_location, folder + "v10.metadata.json");
  }
  append({data("A")});
  EXPECT_EQ(load().metadata_location, folder + "v11.metadata.json");
  catalog_->drop_table("t", false);
  EXPECT_THAT(dir_.files(), IsEmpty());
}

TEST_F(DirectoryCatalogTest, ALogFromAnotherCatalogExpiresNoVersionOfThisOne) {
  create({{"write.metadata.delete-after-commit.enabled", "true"},
          {"write.metadata.previous-versions-max", "1"}});
  const std::string older = dir_ / "default/t/metadata/00150-0f0f.metadata.json";
  test::write_file(older, "{}");
  TableMetadata adopted = *load().metadata;
  adopted.metadata_log = {{1, older}};
  test::write_file(load().metadata_location, to_json(adopted));
  append({data("A")});
  EXPECT_EQ(load().metadata->snapshots.size(), 1);
  EXPECT_FALSE(std::filesystem::exists(older));
}

TEST_F(DirectoryCatalogTest, NamesCannotReachOtherFolders) {
  create();
  test::write_file(dir_ / "default/notes", "mine");
  local_file_io()->write_all(dir_ / "default/photos/cat.png", "mine");
  catalog_->create_namespace("a", {});
  for (const char* name : {"`../x`", "`..`", "`t/data`"})
    EXPECT_ERROR(create_as(name), InvalidInputError, "names a folder");
  EXPECT_ERROR(catalog_->drop_table("a.`../default/t`", true), NotFoundError, "does not exist");
  EXPECT_ERROR(create_as("default.t.data"), NotFoundError, "namespace default.t");
  EXPECT_ERROR(catalog_->create_namespace("default.t.x", {}), AlreadyExistsError, "is a table");
  for (const char* name : {"photos", "notes"}) {
    EXPECT_ERROR(create_as(name), AlreadyExistsError, "in use");
    EXPECT_ERROR(catalog_->drop_table(name, true), NotFoundError, "does not exist");
  }
}

TEST_F(DirectoryCatalogTest, SaysWhatItCannotDo) {
  create();
  TableDefinition elsewhere = definition();
  elsewhere.location = dir_ / "x";
  EXPECT_ERROR(create_as("u", elsewhere), UnsupportedError, "anywhere but in");
  EXPECT_ERROR(create_as("u", definition({{"write.metadata.path", "/m"}})), UnsupportedError,
               "write.metadata.path");
  EXPECT_ERROR(catalog_->rename_table("t", "u"), UnsupportedError, "rename");
  EXPECT_ERROR(catalog_->create_namespace("a", {{"k", "v"}}), UnsupportedError, "properties");
}

TEST_F(DirectoryCatalogTest, ACopiedTableNeverChangesOrDeletesTheOriginal) {
  create();
  append({data("A")});
  std::filesystem::copy(dir_ / "default/t", dir_ / "default/copy", std::filesystem::copy_options::recursive);
  const auto copy = begin("copy");
  EXPECT_ERROR(
      copy->apply({.added_files = {{.path = dir_ / "B", .partition = {"a"}}}, .owns_added_files = false}),
      InvalidInputError, "`tools.relocate_catalog`");
  catalog_->drop_table("copy", true);
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

}  // namespace
}  // namespace bergy::catalog
