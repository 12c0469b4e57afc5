#include "bergy/engine/planning.h"

#include <random>

#include "base/shortcuts.h"
#include "bergy/spec/schemas.h"
#include "format/manifests/manifest_list.h"
#include "format/manifests/manifest_writer.h"
#include "support/errors.h"
#include "support/table_metadata.h"
#include "support/temp_dir.h"
#include "table/scan/delete_index.h"

namespace bergy::table {
namespace {

using Names = std::vector<std::string>;

std::vector<Field> columns() { return {{1, "id", types::int64()}, {2, "p", types::string()}}; }

// Specs 0 and 1 both partition by p; spec 2 does not partition.
TableMetadata three_specs() { return test::metadata_of(columns(), {{"p"}, {"p"}, {}}); }

DataFile data_file(const std::string& path, int64_t sequence_number, int32_t spec_id = 1,
                   const char* partition = "a") {
  DataFile file{.path = path, .spec_id = spec_id, .record_count = 1, .data_sequence_number = sequence_number};
  if (spec_id != 2) file.partition = {partition};
  return file;
}

DataFile as_equality(DataFile file) {
  file.content = FileContent::kEqualityDeletes;
  file.equality_ids = {1};
  return file;
}

DataFile as_positions(DataFile file, const std::string& referenced = "",
                      FileFormat format = FileFormat::kParquet) {
  file.content = FileContent::kPositionDeletes;
  file.referenced_data_file = referenced;
  file.format = format;
  return file;
}

Names applying(const std::vector<DataFile>& deletes, const DataFile& file) {
  DeleteFiles shared;
  for (const DataFile& one : deletes) shared.push_back(std::make_shared<DataFile>(one));
  const TableMetadata metadata = three_specs();
  Names names;
  for (const auto& one : DeleteIndex(metadata, shared).deletes_for(file)) names.push_back(one->path);
  return names;
}

TEST(DeleteIndex, SparesItsOwnCommitOnlyForEqualityDeletes) {
  const std::vector deletes = {as_equality(data_file("eq", 5)), as_positions(data_file("pos", 5))};
  DataFile compacted = data_file("f", 4);
  compacted.file_sequence_number = 9;
  EXPECT_EQ(applying(deletes, compacted), (Names{"pos", "eq"}));
  EXPECT_EQ(applying(deletes, data_file("f", 5)), Names{"pos"});
  EXPECT_EQ(applying(deletes, data_file("f", 6)), Names{});
}

TEST(DeleteIndex, AppliesAVectorToDataUpToItsOwnSequenceNumber) {
  const std::vector deletes = {as_positions(data_file("vector", 5), "f", FileFormat::kPuffin)};
  DataFile compacted = data_file("f", 4);
  compacted.file_sequence_number = 9;
  EXPECT_EQ(applying(deletes, compacted), Names{"vector"});
  EXPECT_EQ(applying(deletes, data_file("f", 5)), Names{"vector"});
  EXPECT_EQ(applying(deletes, data_file("f", 6)), Names{});
}

TEST(DeleteIndex, ScopesEqualityDeletesBySpecAndPartition) {
  const std::vector deletes = {as_equality(data_file("local", 5)), as_equality(data_file("global", 5, 2))};
  EXPECT_EQ(applying(deletes, data_file("f", 1)), (Names{"local", "global"}));
  EXPECT_EQ(applying(deletes, data_file("f", 1, 1, "b")), Names{"global"});
  EXPECT_EQ(applying(deletes, data_file("f", 1, 0)), Names{"global"});
}

TEST(DeleteIndex, LetsAVectorStandForItsFilesPositionDeletes) {
  const std::vector deletes = {as_positions(data_file("shared", 2)),
                               as_positions(data_file("only-a", 2), "A"),
                               as_positions(data_file("vector", 3), "A", FileFormat::kPuffin)};
  EXPECT_EQ(applying(deletes, data_file("A", 1)), Names{"vector"});
  EXPECT_EQ(applying(deletes, data_file("B", 1)), Names{"shared"});
}

TEST(DeleteIndex, RulesDeletesOutByTheirBounds) {
  DataFile keys = as_equality(data_file("keys", 5));
  test::add_stats(keys, columns()[0], 10, 20);
  DataFile null_key = as_equality(data_file("null-key", 5));
  test::add_stats(null_key, columns()[0], Value(), Value(), 1);
  DataFile paths = as_positions(data_file("paths", 5));
  test::add_stats(paths, {field_ids::kDeleteFilePath, "", types::string()}, "/d/1", "/d/3");

  DataFile inside = data_file("/d/2", 1);
  test::add_stats(inside, columns()[0], 20, 30);
  DataFile outside = data_file("/d/4", 1);
  test::add_stats(outside, columns()[0], 21, 30, -1);
  EXPECT_EQ(applying({keys, null_key, paths}, inside), (Names{"paths", "keys"}));
  EXPECT_EQ(applying({keys, null_key, paths}, outside), Names{"null-key"});
}

TEST(DeleteIndex, FindsAmongManyWhatItFindsInEachAlone) {
  std::mt19937 random(7);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const auto random_file = [&](const std::string& path) {
    DataFile file = data_file(path, below(8), 2);
    const int low = below(100);
    if (below(10) > 0) {
      test::add_stats(file, columns()[0], below(10) > 0 ? Value(low) : Value(),
                      below(10) > 0 ? Value(low + below(10)) : Value(), below(10) / 8);
    }
    const std::string letter(1, static_cast<char>('a' + below(4)));
    test::add_stats(file, columns()[1], letter, letter + "z");
    return file;
  };
  std::vector<DataFile> deletes;
  for (int n = 0; n < 150; ++n) {
    deletes.push_back(as_equality(random_file(std::to_string(n))));
    if (n % 2 == 0) deletes.back().equality_ids = {2, 1};
  }
  size_t found = 0;
  for (int n = 0; n < 60; ++n) {
    const DataFile file = random_file("f");
    Names expected;
    for (const DataFile& one : deletes)
      std::ranges::copy(applying({one}, file), std::back_inserter(expected));
    EXPECT_THAT(applying(deletes, file), testing::UnorderedElementsAreArray(expected));
    found += expected.size();
  }
  EXPECT_GT(found, 200);
}

// A table whose snapshots each add one manifest of one file, written without the commit path.
class PlannerTest : public testing::Test {
 protected:
  void commit(const char* partition, int64_t id, const std::string& operation = "append",
              const std::vector<DataFile>& more = {}) {
    const int64_t number = ++metadata->last_sequence_number;
    DataFile file = data_file(std::string(partition) + std::to_string(id), number, 1, partition);
    test::add_stats(file, columns()[0], id, id);
    ManifestWriter writer(*metadata, 1, ManifestContent::kData, number);
    writer.add(file);
    for (const DataFile& other : more) writer.add(other);
    EncodedManifest encoded = writer.finish(folder / (file.path + ".avro"));
    test::write_file(encoded.manifest.path, encoded.bytes);
    encoded.manifest.sequence_number = number;
    manifests.insert(manifests.begin(), encoded.manifest);

    Snapshot snapshot{number,
                      number - 1,
                      number,
                      number * 1000,
                      operation,
                      {{"total-data-files", std::to_string(number)}},
                      folder / (file.path + ".list")};
    test::write_file(snapshot.manifest_list, write_manifest_list(*metadata, snapshot, manifests));
    metadata->snapshots.emplace_back(std::make_shared<Snapshot>(snapshot));
    metadata->snapshot_log.push_back({snapshot.timestamp_ms, number});
    metadata->refs["main"] = {number};
  }

  ScanPlan plan(const Expression& filter, std::optional<int64_t> after = std::nullopt) {
    return plan_files(table, {.snapshot = metadata->current_snapshot(),
                              .filter = bind_filter(filter, metadata->schema()),
                              .appended_after_snapshot_id = after});
  }

  static Names paths(const ScanPlan& plan) {
    Names names;
    for (const ScanTask& task : plan.tasks) names.push_back(task.file.path);
    return names;
  }

  test::TempDir folder;
  std::shared_ptr<TableMetadata> metadata = std::make_shared<TableMetadata>(three_specs());
  TableState table{"db.t", "", metadata, local_file_io()};
  std::vector<ManifestFile> manifests;
};

TEST_F(PlannerTest, SkipsManifestsWithoutOpeningThem) {
  commit("a", 1);
  commit("b", 2);
  commit("a", 3);
  EXPECT_EQ(paths(plan({})), (Names{"a1", "b2", "a3"}));

  std::filesystem::remove(folder / "b2.avro");
  const ScanPlan pruned = plan("p = 'a' and id > 1");
  EXPECT_EQ(paths(pruned), Names{"a3"});
  const PlanCounts& counts = pruned.counts;
  EXPECT_EQ(std::tie(counts.manifests_skipped, counts.files, counts.files_skipped_with_manifest,
                     counts.files_skipped_by_stats),
            std::tuple(1, 3, 1, 1));
  EXPECT_ERROR(plan({}), NotFoundError, "b2.avro");
}

TEST_F(PlannerTest, ReadsALargeManifestInRunsAsItDoesWhole) {
  std::mt19937_64 random(3);
  std::vector<DataFile> files;
  for (int64_t id = 0; id < 12'000; ++id) {
    // Paths that do not compress, so that blocks come both shorter and longer than a run.
    std::string path = std::to_string(id);
    while (path.size() < 100) path += std::to_string(id < 6000 ? random() % 2 : random());
    test::add_stats(files.emplace_back(data_file(path, 1)), columns()[0], id % 1000, id % 1000);
  }
  commit("a", 1, "append", files);
  ASSERT_GT(manifests[0].length, 400'000);
  const ScanPlan in_runs = plan("id < 100");
  disable_shortcuts("file_splitting");
  const ScanPlan whole = plan("id < 100");
  disable_shortcuts("");
  EXPECT_EQ(in_runs.tasks.size(), 1201);
  EXPECT_EQ(paths(in_runs), paths(whole));
  EXPECT_EQ(in_runs.counts.files_skipped_by_stats, 10'800);

  const std::string bytes = test::read_file(manifests[0].path);
  const std::string marker = bytes.substr(bytes.size() - 16);
  const size_t middle = bytes.find(marker, bytes.size() / 2) + marker.size();
  test::write_file(manifests[0].path, bytes.substr(0, middle));
  EXPECT_ERROR(plan({}), CorruptFileError, "cut short");
  for (const size_t at : {middle - 1, middle, middle + 2, middle + 100, bytes.size() - 1}) {
    test::write_file(manifests[0].path, std::string(bytes).replace(at, 1, 1, static_cast<char>(~bytes[at])));
    EXPECT_ERROR(plan({}), CorruptFileError, "a1.avro");
  }
}

TEST_F(PlannerTest, ReadsOnlyAppendsIncrementally) {
  commit("a", 1);
  commit("a", 2, "replace");
  commit("a", 3);
  EXPECT_EQ(paths(plan({}, 1)), Names{"a3"});
  EXPECT_EQ(paths(plan({}, 3)), Names{});
  EXPECT_ERROR(plan({}, 77), InvalidInputError, "not an ancestor");
}

TEST_F(PlannerTest, NoticesAManifestListCutBetweenBlocks) {
  commit("a", 1);
  const std::string whole = test::read_file(folder / "a1.list");
  test::write_file(folder / "a1.list", whole.substr(0, whole.find(whole.substr(whole.size() - 16)) + 16));
  EXPECT_ERROR(plan({}), CorruptFileError, "a1.list: it has 0 of its 1 entries");
}

TEST_F(PlannerTest, TravelsInTimeByTheLog) {
  commit("a", 1);
  commit("a", 2);
  metadata->snapshot_log.push_back({3000, 1});
  const auto at = [&](int64_t time) {
    return select_snapshot(table, {.as_of_timestamp_ms = time}).snapshot->snapshot_id;
  };
  EXPECT_EQ(at(1000), 1);
  EXPECT_EQ(at(2500), 2);
  EXPECT_EQ(at(3500), 1);
  EXPECT_ERROR(at(999), NotFoundError, "its history starts at 1970-01-01 00:00:01 UTC");
}

TEST_F(PlannerTest, ReadsATagWithItsOwnSchemaAndABranchWithTheTables) {
  metadata->snapshots.emplace_back(std::make_shared<Snapshot>(Snapshot{.snapshot_id = 1, .schema_id = 0}));
  metadata->schemas.push_back({{columns()[1]}, metadata->current_schema_id = 1});
  metadata->refs = {{"tag", {1, true}}, {"branch", {1}}};
  EXPECT_EQ(select_snapshot(table, {.ref = "tag"}).schema->schema_id, 0);
  EXPECT_EQ(select_snapshot(table, {.snapshot_id = 1}).schema->schema_id, 0);
  EXPECT_EQ(select_snapshot(table, {.ref = "branch"}).schema->schema_id, 1);
  EXPECT_ERROR(select_snapshot(table, {.ref = "brnach"}), NotFoundError, "it has branch, tag");
}

TEST(DeleteIndex, TakesEqualPathBoundsThatWereCutShortForAPrefix) {
  const auto bounded_by = [](const char* bound) {
    DataFile file = as_positions(data_file("paths", 5));
    file.stats.add({.field_id = field_ids::kDeleteFilePath, .lower_bound = bound, .upper_bound = bound});
    return file;
  };
  EXPECT_EQ(applying({bounded_by("/d/pa")}, data_file("/d/part-1.parquet", 1)), Names{"paths"});
  EXPECT_EQ(applying({bounded_by("/d/pa")}, data_file("/d/other.parquet", 1)), Names{});
  EXPECT_EQ(applying({bounded_by("/d/1.parquet")}, data_file("/d/1.parquet", 1)), Names{"paths"});
  EXPECT_EQ(applying({bounded_by("/d/1.parquet")}, data_file("/d/1.parquet.2", 1)), Names{});
}

}  // namespace
}  // namespace bergy::table
