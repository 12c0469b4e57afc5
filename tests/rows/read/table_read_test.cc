#include <arrow/c/bridge.h>

#include <cstdlib>

#include "api/access.h"
#include "base/json.h"
#include "bergy/arrow/streams.h"
#include "bergy/bergy.h"
#include "bergy/engine/planning.h"
#include "bergy/spec/values.h"
#include "catalog/static_table.h"
#include "rows/read/changelog.h"
#include "rows/read/metadata_tables.h"
#include "support/errors.h"
#include "support/plain_files.h"

namespace bergy::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

/// A real table whose files the test makes and commits itself.
class TableRead : public testing::Test {
 protected:
  void create(int format_version, std::vector<PartitionTerm> partition_by = {}) {
    catalog.create_table("t", {.schema = {fields},
                               .partition_by = std::move(partition_by),
                               .properties = {{"format-version", std::to_string(format_version)}}});
  }
  Table load() const { return catalog.load_table("t"); }

  int64_t commit(Intent intent, std::vector<DataFile> added, const std::vector<DataFile>& removed = {}) {
    const TableState before = state_of(load());
    SnapshotChange change{.intent = intent, .added_files = std::move(added)};
    for (const ScanTask& task : plan_files(before, {before.metadata->current_snapshot()}).tasks) {
      const auto is_removed = [&](const DataFile& file) {
        return std::ranges::find(removed, file.path, &DataFile::path) != removed.end();
      };
      if (is_removed(task.file)) change.removed_files.push_back(task.file);
      for (const auto& deletes : task.deletes) {
        if (is_removed(*deletes)) change.removed_files.push_back(*deletes);
      }
    }
    if (const Snapshot* head = before.metadata->current_snapshot();
        head != nullptr && intent != Intent::kAppend)
      change.read = {head->snapshot_id};
    const auto transaction = table::Transaction::begin(api::internal(catalog), "t");
    const int64_t id = transaction->apply(std::move(change))->snapshot_id;
    transaction->commit();
    return id;
  }
  DataFile rows(const std::string& json) { return files.parquet(fields, json); }
  int64_t append(const std::string& json) { return commit(Intent::kAppend, {rows(json)}); }

  Lines scan(const ScanOptions& options = {}) const {
    const Scan scan = load().scan(options);
    return lines_of(*data::to_reader(scan.to_arrow()), scan.schema());
  }
  Lines changes(const ChangelogOptions& options = {}) const {
    TableState state = state_of(load());
    const auto metadata = std::make_shared<TableMetadata>(*state.metadata);
    if (view) view(*metadata);
    state.metadata = metadata;
    const rows::RowStream changes = rows::changes_of(state, options);
    return lines_of(*changes.batches, changes.schema, {"_change_ordinal", "_change_type", "id", "s"});
  }
  Lines inspect(const std::string& name, const Lines& columns, const SnapshotSelector& snapshot = {}) const {
    const rows::RowStream stream = rows::open_metadata_table(state_of(load()), name, snapshot);
    return lines_of(*stream.batches, stream.schema, columns);
  }

  std::vector<Field> fields{{1, "id", types::int64()}, {2, "s", types::string()}};
  /// Changes the metadata that `changes` sees.
  std::function<void(TableMetadata&)> view;
  TempDir warehouse;
  Catalog catalog = open_catalog({.uri = "dir:" + warehouse.path()});
  PlainFiles files;
};

TEST_F(TableRead, ScanTakesColumnsFilterLimitAndSnapshot) {
  create(2);
  EXPECT_THAT(scan(), IsEmpty());
  EXPECT_EQ(load().scan().snapshot_id(), std::nullopt);
  const int64_t first = append(R"([[1, "a"], [2, "b"]])");
  append(R"([[3, "c"], [4, "d"]])");
  EXPECT_THAT(scan(), ElementsAre("1|a", "2|b", "3|c", "4|d"));
  EXPECT_THAT(scan({.columns = {"_pos", "S"}, .filter = "id > 1", .limit = 2}), ElementsAre("1|b", "0|c"));
  EXPECT_THAT(scan({.limit = 0}), IsEmpty());
  EXPECT_THAT(scan({.snapshot_id = first}), ElementsAre("1|a", "2|b"));
  EXPECT_ERROR(scan({.columns = {"idd"}}), InvalidInputError, "idd");
  EXPECT_ERROR(scan({.limit = -1}), InvalidInputError, "limit");

  const Scan filtered = load().scan({.filter = col("id") != 3});
  EXPECT_THAT(lines_of(*data::to_reader(filtered.to_arrow(filtered.plan_files().at(1))), filtered.schema()),
              ElementsAre("4|d"));
}

TEST_F(TableRead, ScanCutsStructsDownToTheNamedFields) {
  fields = {{1, "id", types::int64()},
            {2, "p", types::struct_of({{3, "x", types::int32()}, {4, "y", types::int32()}})}};
  create(2);
  append("[[1, [2, 3]], [4, [5, 6]]]");
  EXPECT_THAT(scan({.columns = {"p.y", "id"}, .filter = "p.x = 5"}), ElementsAre("{6}|4"));
}

TEST_F(TableRead, ErrorsKeepTheirTypeOrTheirTextAcrossTheStream) {
  create(2);
  const DataFile file = rows(R"([[1, "a"]])");
  commit(Intent::kAppend, {file});
  write_file(file.path, "not Parquet");
  EXPECT_ERROR(scan(), CorruptFileError, file.path);
  const auto imported = data::unwrap(arrow::ImportRecordBatchReader(load().scan().to_arrow().get()));
  EXPECT_THAT(imported->Next().status().message(), testing::HasSubstr(file.path));

  BatchStream foreign;
  EXPECT_ERROR(foreign.read_next(nullptr), InvalidInputError, "already consumed");
  data::check(arrow::ExportRecordBatchReader(data::to_reader(load().scan().to_arrow()), foreign.get()));
  EXPECT_ERROR(data::next_batch(*data::to_reader(std::move(foreign))), IoError, file.path);
}

TEST_F(TableRead, CompactionIsNoChange) {
  create(2);
  const DataFile small = rows(R"([[1, "a"], [2, "b"]])");
  const int64_t first = commit(Intent::kAppend, {small});
  commit(Intent::kRewrite, {rows(R"([[1, "a"], [2, "b"]])")}, {small});
  const int64_t last = append(R"([[3, "c"]])");
  EXPECT_THAT(scan({.appended_after_snapshot_id = first}), ElementsAre("3|c"));
  EXPECT_THAT(changes(), ElementsAre("0|INSERT|1|a", "0|INSERT|2|b", "1|INSERT|3|c"));
  EXPECT_THAT(changes({first}), ElementsAre("0|INSERT|3|c"));
  EXPECT_THAT(changes({last, last}), IsEmpty());
  EXPECT_ERROR(changes({last, first}), InvalidInputError, "not an ancestor");
  EXPECT_ERROR(changes({12345}), NotFoundError, "12345");
}

TEST_F(TableRead, CarriedOverRowsCancelOneForOne) {
  create(2);
  const DataFile old_file = rows(R"([[1, "a"], [1, "a"], [2, null], [3, "c"]])");
  const int64_t first = commit(Intent::kAppend, {old_file});
  commit(Intent::kUpdate, {rows(R"([[1, "a"], [2, null], [2, null], [3, "new"]])")}, {old_file});
  EXPECT_THAT(changes({first}),
              ElementsAre("0|DELETE|1|a", "0|DELETE|3|c", "0|INSERT|2|null", "0|INSERT|3|new"));
}

TEST_F(TableRead, GrowingVectorIsOneDelete) {
  create(3);
  const DataFile file = rows(R"([[0, "a"], [1, "b"], [2, "c"], [3, "d"]])");
  commit(Intent::kAppend, {file});
  const std::vector<DataFile> one = files.vectors({{file, {1}}});
  const int64_t start = commit(Intent::kDelete, one);
  const std::vector<DataFile> two = files.vectors({{file, {1, 3}}});
  commit(Intent::kDelete, two, one);
  EXPECT_THAT(changes({start}), ElementsAre("0|DELETE|3|d"));
  EXPECT_THAT(
      inspect("position_deletes", {"file_path", "pos", "row", "delete_file_path", "content_offset"}),
      ElementsAre(file.path + "|1|null|" + two[0].path + "|4", file.path + "|3|null|" + two[0].path + "|4"));
  commit(Intent::kDelete, {}, {file});
  EXPECT_THAT(changes({start}), ElementsAre("0|DELETE|3|d", "1|DELETE|0|a", "1|DELETE|2|c"));
}

TEST_F(TableRead, ChangelogFollowsPositionAndEqualityDeletesByFieldId) {
  create(2);
  const DataFile file = rows(R"([[1, "a"], [2, "b"], [3, "c"]])");
  const int64_t first = commit(Intent::kAppend, {file});
  commit(Intent::kDelete, {files.position_deletes({{file.path, 0}})});
  const DataFile upserted = rows(R"([[2, "twice"], [2, "new"]])");
  commit(Intent::kUpdate, {upserted, files.position_deletes({{upserted.path, 0}}),
                           files.equality_deletes({fields[0]}, {1}, "[[1], [2]]")});
  EXPECT_THAT(changes({first}), ElementsAre("0|DELETE|1|a", "1|DELETE|2|b", "1|INSERT|2|new"));
  EXPECT_THAT(inspect("position_deletes", {"file_path", "pos", "spec_id"}),
              UnorderedElementsAre(file.path + "|0|0", upserted.path + "|0|0"));
  view = [](TableMetadata& metadata) { metadata.schemas[0].fields[1].id = 3; };  // Dropped and added again.
  EXPECT_THAT(changes({first}), ElementsAre("0|DELETE|1|null"));
}

TEST_F(TableRead, ChangelogOutlivesAnExpiredParent) {
  create(2);
  const DataFile old_file = rows(R"([[1, "a"], [2, "b"]])");
  const int64_t first = commit(Intent::kAppend, {old_file, rows(R"([[9, "kept"]])")});
  commit(Intent::kDelete, {rows(R"([[2, "b"]])")}, {old_file});
  view = [](TableMetadata& metadata) { metadata.snapshots.erase(metadata.snapshots.begin()); };
  EXPECT_THAT(changes({first}), ElementsAre("0|DELETE|1|a"));
  std::filesystem::remove(old_file.path);
  EXPECT_ERROR(changes({first}), InvalidInputError, "its parent has expired");
}

TEST_F(TableRead, MetadataTablesDescribeSnapshotsFilesAndPartitions) {
  create(2, {PartitionTerm::parse("s")});
  for (const std::string& name : metadata_table_names())
    EXPECT_EQ(inspect(name, {}).size(), name == "metadata_log_entries" ? 1 : 0) << name;
  DataFile a = rows(R"([[1, "a"], [2, "a"]])");
  DataFile b = rows(R"([[3, "b"]])");
  DataFile deletes = files.equality_deletes({fields[0]}, {1}, "[[1]]");
  a.partition = deletes.partition = {"a"};
  b.partition = {"b"};
  const std::string one = to_bytes(1, types::int32());
  a.stats.add({.field_id = 1, .value_count = 2, .lower_bound = one});
  a.stats.add({.field_id = 2, .null_count = 0, .lower_bound = "AA\xe2"});
  const int64_t first = commit(Intent::kAppend, {a, b});
  const std::string second = std::to_string(commit(Intent::kDelete, {deletes}, {b}));

  EXPECT_THAT(inspect("snapshots", {"parent_id", "operation"}),
              ElementsAre("null|append", std::to_string(first) + "|delete"));
  EXPECT_THAT(inspect("HISTORY", {"is_current_ancestor"}), ElementsAre("true", "true"));
  EXPECT_THAT(inspect("refs", {}), ElementsAre("main|BRANCH|" + second + "|null|null|null"));
  EXPECT_EQ(inspect("metadata_log_entries", {"file", "latest_sequence_number"}).at(2),
            load().metadata_location() + "|2");
  EXPECT_THAT(inspect("manifests", {"content", "existing_data_files_count", "added_delete_files_count"}),
              UnorderedElementsAre("0|1|0", "1|0|1"));
  EXPECT_THAT(inspect("manifests", {"partition_summaries"}, {first}), ElementsAre("[{false,false,a,b}]"));
  EXPECT_THAT(inspect("data_files", {"partition", "file_format", "value_counts", "readable_metrics"}),
              ElementsAre("{a}|PARQUET|[1:2]|{{null,2,null,null,1,null},{null,null,0,null,AA\uFFFD,null}}"));
  EXPECT_THAT(inspect("delete_files", {"content", "equality_ids"}), ElementsAre("2|[1]"));
  EXPECT_THAT(inspect("entries", {"status", "sequence_number", "data_file.partition"}),
              UnorderedElementsAre("0|1|{a}", "2|1|{b}", "1|2|{a}"));
  EXPECT_THAT(
      inspect("partitions", {"partition", "record_count", "file_count", "equality_delete_file_count"}),
      ElementsAre("{a}|2|1|1"));
  EXPECT_THAT(inspect("all_data_files", {"partition.s"}), UnorderedElementsAre("a", "b", "a"));
  EXPECT_EQ(inspect("all_manifests", {"reference_snapshot_id"}).size(), 3);
  EXPECT_ERROR(inspect("all_files", {}, {first}), InvalidInputError, "use files");
  EXPECT_ERROR(inspect("file", {}), NotFoundError, "data_files");
}

int64_t count_valid_rows(const rows::RowStream& stream) {
  int64_t count = 0;
  while (const data::BatchPtr batch = data::next_batch(*stream.batches)) {
    data::check(batch->ValidateFull());
    count += batch->num_rows();
  }
  return count;
}

TEST(CorpusTables, GiveTheirRowsAndTheirMetadataTables) {
  const char* variable = std::getenv("BERGY_CORPUS");
  const std::filesystem::path corpus = variable != nullptr ? variable : "../shared/corpus";
  if (!std::filesystem::exists(corpus))
    GTEST_SKIP() << "there is no corpus at " << corpus << "; set BERGY_CORPUS";
  for (const auto& folder : std::filesystem::directory_iterator(corpus)) {
    if (!folder.is_directory()) continue;
    SCOPED_TRACE(folder.path().string());
    const JsonDocument expected(read_file(folder.path() / "expected.json"));
    const TableState table =
        catalog::load_static_table(folder.path() / expected.root()["metadata"].as_view(), true);
    const ScanPlan plan = plan_files(table, {table.metadata->current_snapshot()});
    EXPECT_EQ(count_valid_rows(rows::read_table(table, plan.tasks, table.metadata->schema())),
              expected.root()["rows"].as_int64());
    EXPECT_EQ(count_valid_rows(rows::open_metadata_table(table, "data_files")), std::ssize(plan.tasks));
    for (const std::string& name : metadata_table_names()) {
      if (name.starts_with("all_")) continue;  // The files of earlier snapshots may be absent.
      EXPECT_NO_THROW(count_valid_rows(rows::open_metadata_table(table, name))) << name;
    }
  }
}

}  // namespace
}  // namespace bergy::test
