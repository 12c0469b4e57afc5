#include "rows/write/row_changes.h"

#include "base/formatted.h"
#include "data/read/deletes/deletes.h"
#include "rows/write/upsert.h"
#include "support/write_fixture.h"

namespace bergy::rows {
namespace {

namespace ids = field_ids;
using testing::ElementsAre;
using testing::IsEmpty;

struct TableKind {
  int version;
  std::string mode;
  std::string format = "parquet";
};

/// The table has `id`, which is its key, `p`, and `x`.
class RowsTest : public test::WriteFixture {
 protected:
  void create_table(const std::vector<std::string>& partition_by = {}, Properties properties = {}) {
    properties.insert({{"format-version", std::to_string(kind_.version)},
                       {"write.format.default", kind_.format},
                       {"write.delete.mode", kind_.mode},
                       {"write.update.mode", kind_.mode},
                       {"write.merge.mode", kind_.mode}});
    TableDefinition definition{.schema = {{{.name = "id", .type = types::int64(), .required = true},
                                           {.name = "p", .type = types::string()},
                                           {.name = "x", .type = types::int32()}}},
                               .identifier_fields = {"id"},
                               .properties = std::move(properties)};
    for (const std::string& term : partition_by)
      definition.partition_by.push_back(PartitionTerm::parse(term));
    create(definition);
  }

  void list_again(const DataFile& file) const {
    const DataFile again{.format = file.format,
                         .path = file.path,
                         .record_count = file.record_count,
                         .file_size_in_bytes = file.file_size_in_bytes};
    const auto adding = begin();
    adding->apply({.added_files = {again}, .owns_added_files = false});
    adding->commit();
  }

  WriteResult remove(const std::string& filter, const WriteOptions& options = {}) {
    return commit([&](auto& transaction) { return delete_where(transaction, where(filter), options); });
  }

  WriteResult update(const std::string& filter, const std::vector<Assignment>& assignments) {
    return commit(
        [&](auto& transaction) { return update_where(transaction, where(filter), assignments, {}); });
  }

  template <typename Rows>
  WriteResult upsert(const Rows& input, const UpsertOptions& how = {}, const WriteOptions& options = {}) {
    return commit([&](auto& transaction) { return rows::upsert(transaction, *stream(input), how, options); });
  }

  /// The table's columns, then `op` and `lsn`, all optional.
  static data::BatchPtr events(const std::string& rows) {
    return test::json_batch({arrow::field("id", arrow::int64()), arrow::field("p", arrow::utf8()),
                             arrow::field("x", arrow::int32()), arrow::field("op", arrow::utf8()),
                             arrow::field("lsn", arrow::int64())},
                            rows);
  }
  static data::BatchPtr without_lsn(const data::BatchPtr& batch) {
    return data::unwrap(batch->RemoveColumn(4));
  }

  TargetRows targets(const std::string& filter) const {
    const data::BatchPtr rows = read(where(filter), {ids::kFile, ids::kPos, ids::kRowId});
    return {rows->column(3), rows->column(4), rows->column(5)};
  }

  std::string operation() const { return state().metadata->current_snapshot()->operation; }
  std::string live_delete_files() const {
    return state().metadata->current_snapshot()->summary.at("total-delete-files");
  }
  bool writes_deletes() const { return kind_.mode == "merge-on-read" && kind_.version > 1; }

  static std::string counts(const WriteResult& result) {
    return formatted("+{} ~{} -{}", result.rows_inserted, result.rows_updated, result.rows_deleted);
  }

  TableKind kind_ = {2, "merge-on-read"};
};

class EveryMode : public RowsTest, public testing::WithParamInterface<TableKind> {
 protected:
  EveryMode() { kind_ = GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(, EveryMode,
                         testing::Values(TableKind{1, "merge-on-read"}, TableKind{2, "copy-on-write"},
                                         TableKind{2, "merge-on-read"}, TableKind{3, "copy-on-write"},
                                         TableKind{3, "merge-on-read"}, TableKind{2, "merge-on-read", "orc"},
                                         TableKind{2, "merge-on-read", "avro"}),
                         [](const auto& test) {
                           const TableKind& kind = test.param;
                           return formatted("v{}_{}_{}", kind.version,
                                            kind.mode.substr(0, kind.mode.find('-')), kind.format);
                         });

TEST_P(EveryMode, DeleteKeepsRowsForWhichTheFilterIsUnknown) {
  const std::vector<std::pair<std::string, Lines>> cases = {
      {"x = 2", {"1 a 1", "3 a null"}},
      {"x <> 2", {"2 a 2", "3 a null"}},
      {"x > 0", {"3 a null"}},
      {"NOT x IN (1, 2)", {"1 a 1", "2 a 2", "3 a null"}}};
  for (const char* metrics : {"full", "none"}) {
    for (const auto& [filter, expected] : cases) {
      create_table({}, {{"write.metadata.metrics.default", metrics}});
      append(R"([1, "a", 1], [2, "a", 2], [3, "a", null])");
      EXPECT_EQ(remove(filter).rows_deleted, 3 - std::ssize(expected));
      EXPECT_EQ(lines(), expected) << filter;
    }
  }
}

TEST_P(EveryMode, DeleteOfOtherValuesSparesAFileOfOneValueAndNulls) {
  create_table();
  append(R"([1, "a", null], [2, "a", 5])");
  EXPECT_EQ(remove("x <> 5").rows_deleted, 0);
  EXPECT_THAT(lines(), ElementsAre("1 a null", "2 a 5"));
}

TEST_P(EveryMode, DeletingWholeFilesReadsAndWritesNoData) {
  create_table({"p"});
  append(R"([1, "a", 1], [2, "a", 2], [3, "b", 3])");
  state().io->remove(tasks(where("p = 'a'")).at(0).file.path);
  const WriteResult result = remove("p = 'a'");
  EXPECT_EQ(counts(result), "+0 ~0 -2");
  EXPECT_EQ(result.files_added, 0);
  EXPECT_EQ(operation(), "delete");
  EXPECT_THAT(lines(), ElementsAre("3 b 3"));
}

TEST_P(EveryMode, TouchesOnlyFilesThatHaveAMatch) {
  create_table();
  append(R"([1, "a", 1], [9, "a", 9])");
  append(R"([4, "a", 4], [5, "a", 5])");
  const std::string untouched = tasks().at(0).file.path;
  const WriteResult result = remove("id = 5");
  EXPECT_EQ(result.files_added, 1);
  EXPECT_EQ(result.files_removed, writes_deletes() ? 0 : 1);
  EXPECT_EQ(tasks().at(0).file.path, untouched);
  EXPECT_THAT(tasks().at(0).deletes, IsEmpty());

  const size_t snapshots = state().metadata->snapshots.size();
  EXPECT_EQ(remove("id = 6").rows_deleted, 0);
  EXPECT_EQ(state().metadata->snapshots.size(), snapshots);
}

TEST_P(EveryMode, AFileThatIsListedTwiceKeepsItsOtherRowsTwice) {
  for (const bool by_position : {true, false}) {
    create_table();
    append(R"([1, "a", 1], [2, "a", 2])");
    list_again(tasks().at(0).file);
    const WriteResult result = commit([&](table::Transaction& transaction) {
      if (!by_position) return delete_where(transaction, where("id = 1"), {});
      RowChanges changes(transaction, RowCommand::kDelete, where("id = 1"), {});
      changes.remove(targets("id = 1"));
      return changes.finish();
    });
    EXPECT_EQ(result.rows_deleted, 2);
    EXPECT_THAT(lines(), ElementsAre("2 a 2", "2 a 2"));
  }
}

TEST_P(EveryMode, AFileGoesWithItsLastRow) {
  create_table();
  append(R"([1, "a", 1], [2, "a", 2])");
  remove("id = 1");
  EXPECT_EQ(remove("id = 2").files_added, 0);
  EXPECT_THAT(tasks(), IsEmpty());
  EXPECT_EQ(live_delete_files(), "0");
}

TEST_P(EveryMode, UpdateMovesRowsBetweenPartitions) {
  create_table({"p"});
  append(R"([1, "a", 1], [2, "a", 2], [3, "b", 3])");
  EXPECT_EQ(counts(update("id >= 2", {{"p", "c"}, {"X", Value()}})), "+0 ~2 -0");
  EXPECT_THAT(lines(), ElementsAre("1 a 1", "2 c null", "3 c null"));
  EXPECT_THAT(lines(where("p = 'c'")), ElementsAre("2 c null", "3 c null"));
  EXPECT_EQ(operation(), "overwrite");
}

TEST_P(EveryMode, MergeLandsAsOneSnapshot) {
  create_table({"p"});
  append(R"([1, "a", 1], [2, "a", 2], [3, "b", 3], [4, "b", 4])");
  const WriteResult result = commit([&](auto& transaction) {
    RowChanges merge(transaction, RowCommand::kMerge, {}, {});
    merge.update(targets("id = 1"), test::json_batch(schema(), R"([1, "a", 10])"));
    merge.remove(targets("id = 3"));
    merge.keep(targets("id = 4"));
    merge.insert(test::json_batch(schema(), R"([5, "c", 5])"));
    return merge.finish();
  });
  EXPECT_EQ(counts(result), "+1 ~1 -1");
  EXPECT_THAT(lines(), ElementsAre("1 a 10", "2 a 2", "4 b 4", "5 c 5"));
  EXPECT_EQ(state().metadata->snapshots.size(), 2);
}

TEST_P(EveryMode, UpsertLeavesOneRowAKey) {
  create_table({"p"});
  append(R"([1, "a", null], [2, "a", 2], [3, "a", 3], [3, "b", 3], [4, "a", 4])");
  EXPECT_EQ(counts(upsert(R"([1, "a", 7], [2, "b", 2], [3, "c", 0], [5, "a", 1], [5, "b", 2])")), "+1 ~3 -1");
  EXPECT_THAT(lines(), ElementsAre("1 a 7", "2 b 2", "3 c 0", "4 a 4", "5 b 2"));
  EXPECT_EQ(state().metadata->snapshots.size(), 2);
}

TEST_P(EveryMode, ATransactionChangesItsOwnRows) {
  create_table();
  commit([&](auto& transaction) {
    rows::append(transaction, *stream(R"([1, "a", 1], [2, "a", 2], [3, "a", 3])"), {});
    delete_where(transaction, where("id = 1"), {});
    return update_where(transaction, where("id <= 2"), {{"x", 0}}, {});
  });
  EXPECT_THAT(lines(), ElementsAre("2 a 0", "3 a 3"));
}

TEST_P(EveryMode, AConflictLeavesNoFile) {
  create_table({"p"});
  append(R"([1, "a", 1], [2, "a", 2], [3, "a", 3])");
  const auto loser = begin();
  update("id = 2", {{"x", 20}});
  const Lines before = everything();
  update_where(*loser, where("id = 2"), {{"p", "z"}}, {});
  EXPECT_THROW(loser->commit(), ConflictError);
  EXPECT_EQ(folder_.files().size(), std::ranges::count_if(before, [](const auto& path) {
              return std::filesystem::is_regular_file(path);
            }));
  EXPECT_THAT(lines(), ElementsAre("1 a 1", "2 a 20", "3 a 3"));
}

TEST_F(RowsTest, ARowMatchedTwiceIsRefusedExceptByDelete) {
  create_table();
  append(R"([1, "a", 1], [2, "a", 2])");
  const auto twice = [&](RowCommand command, void (RowChanges::*first)(const TargetRows&)) {
    return commit([&](auto& transaction) {
      RowChanges changes(transaction, command, {}, {});
      (changes.*first)(targets("id = 1"));
      changes.remove(targets("id = 1"));
      return changes.finish();
    });
  };
  EXPECT_ERROR(twice(RowCommand::kMerge, &RowChanges::remove), InvalidInputError, "more than one source row");
  EXPECT_ERROR(twice(RowCommand::kMerge, &RowChanges::keep), InvalidInputError, "more than one source row");
  EXPECT_EQ(twice(RowCommand::kDelete, &RowChanges::remove).rows_deleted, 1);
}

TEST_F(RowsTest, TheSourceIsNotBlamedForAFileThatIsListedTwice) {
  create_table();
  append(R"([1, "a", 1], [2, "a", 2])");
  list_again(tasks().at(0).file);
  for (const RowCommand command : {RowCommand::kUpdate, RowCommand::kMerge}) {
    const auto transaction = begin();
    RowChanges changes(*transaction, command, {}, {});
    EXPECT_ERROR(changes.remove(targets("id = 1")), InvalidInputError, ".parquet more than once");
  }
}

TEST_F(RowsTest, RepeatedDeletesLeaveOneDeleteFileOrVector) {
  for (const int version : {2, 3}) {
    kind_.version = version;
    create_table();
    append(R"([0, "a", 0], [1, "a", 0], [2, "a", 0], [3, "a", 0], [4, "a", 0], [5, "a", 0])");
    for (const char* filter : {"id = 1", "id = 3", "id = 5"}) remove(filter);
    const ScanTask task = tasks().at(0);
    ASSERT_EQ(task.deletes.size(), 1);
    EXPECT_EQ(task.deletes[0]->is_deletion_vector(), version == 3);
    EXPECT_EQ(task.deletes[0]->record_count, 3);
    EXPECT_EQ(*data::position_deletes(ScanContext(state()), task), PositionSet::bitmapOfList({1, 3, 5}));
    EXPECT_EQ(live_delete_files(), "1");
  }
}

TEST_F(RowsTest, TheFirstVectorTakesInOlderPositionDeletes) {
  create_table({}, {{"write.delete.granularity", "partition"}});
  append(R"([1, "a", 0], [2, "a", 0], [3, "a", 0])");
  append(R"([4, "a", 0], [5, "a", 0])");
  EXPECT_EQ(remove("id IN (1, 4)").files_added, 1);
  alter({table::update::UpgradeFormatVersion{3}});
  remove("id = 2");
  EXPECT_EQ(tasks().at(0).deletes.at(0)->record_count, 2);
  EXPECT_THAT(lines(), ElementsAre("3 a 0", "5 a 0"));
}

TEST_F(RowsTest, LineageSurvivesChangesAndRewrites) {
  for (const char* mode : {"copy-on-write", "merge-on-read"}) {
    kind_ = {3, mode};
    create_table();
    append(R"([1, "a", 0], [2, "a", 0], [3, "a", 0], [4, "a", 0], [5, "a", 0])");
    remove("id = 2");
    update("id = 3", {{"x", 1}});
    upsert(R"([4, "b", 2])");
    commit([&](auto& transaction) {
      RowChanges merge(transaction, RowCommand::kMerge, where("id = 5"), {});
      merge.update(targets("id = 5"), test::json_batch(schema(), R"([5, "a", 3])"));
      return merge.finish();
    });
    EXPECT_THAT(lines({}, {ids::kRowId, ids::kLastUpdatedSequenceNumber}),
                ElementsAre("1 a 0 0 1", "3 a 1 2 3", "4 b 2 3 4", "5 a 3 4 5"));
  }
}

TEST_F(RowsTest, UpdateChecksItsValuesBeforeReading) {
  create_table();
  append(R"([1, "a", 1])");
  EXPECT_ERROR(update("id = 7", {{"id", Value()}}), InvalidInputError, "'id' is required");
  EXPECT_ERROR(update("id = 7", {{"x", 1.5}}), InvalidInputError, "1.5 does not fit column 'x'");
  EXPECT_ERROR(update("id = 7", {{"x", 1}, {"X", 2}}), InvalidInputError, "assigned twice");
  EXPECT_ERROR(update("id = 7", {{"x", Value(Value::List{1})}}), InvalidInputError, "column 'x'");
  update("id = 1", {{"x", "12"}});
  EXPECT_THAT(lines(), ElementsAre("1 a 12"));
}

TEST_F(RowsTest, UpdateAndUpsertReachFieldsOfStructs) {
  create({.schema = {{{.name = "s",
                       .type = types::struct_of({{.name = "a", .type = types::int32()},
                                                 {.name = "k", .type = types::int32()}})}}}});
  append("[[1, 2]], [null]");
  commit([&](auto& transaction) { return update_where(transaction, {}, {{"s.a", 9}}, {}); });
  EXPECT_TRUE(read()->Equals(*test::json_batch(schema(), "[[9, 2]], [[9, null]]")));
  upsert("[[5, null]]", {.keys = {"s.k"}, .equality_deletes = true});
  EXPECT_TRUE(read()->Equals(*test::json_batch(schema(), "[[9, 2]], [[5, null]]")));
}

TEST_F(RowsTest, OverwriteReplacesWhatMatchesAndTruncateTheRest) {
  create_table({"p"});
  append(R"([1, "a", 1], [2, "b", 2], [3, "b", 3])");
  const auto replace = [&](const std::string& filter, const std::string& rows) {
    return counts(
        commit([&](auto& transaction) { return overwrite(transaction, where(filter), *stream(rows), {}); }));
  };
  EXPECT_EQ(replace("p = 'a'", R"([4, "a", 4])"), "+1 ~0 -1");
  EXPECT_EQ(replace("id = 2", R"([2, "b", 20])"), "+1 ~0 -1");
  EXPECT_THAT(lines(), ElementsAre("2 b 20", "3 b 3", "4 a 4"));
  EXPECT_EQ(commit([](auto& transaction) { return truncate(transaction, {}); }).rows_deleted, 3);
  EXPECT_THAT(tasks(), IsEmpty());
}

TEST_F(RowsTest, DynamicOverwriteFindsRowsUnderEarlierSpecs) {
  create_table({"p"});
  const auto replace = [&](const std::string& rows) {
    return counts(
        commit([&](auto& transaction) { return overwrite_partitions(transaction, *stream(rows), {}); }));
  };
  append(R"([0, "a", 0], [7, "b", 1], [8, "b", 3])");
  EXPECT_EQ(replace(R"([1, "a", 1], [3, "a", 2])"), "+2 ~0 -1");
  EXPECT_EQ(replace(""), "+0 ~0 -0");
  PartitionSpec finer = state().metadata->spec();
  finer.fields.push_back({.source_id = 3, .field_id = 1001, .name = "x"});
  alter({table::update::AddSpec{finer}, table::update::SetDefaultSpec()});
  append(R"([4, "a", 2])");
  EXPECT_EQ(replace(R"([2, "a", 1])"), "+1 ~0 -1");
  EXPECT_EQ(replace(R"([9, "b", 2])"), "+1 ~0 -0");
  EXPECT_THAT(lines(), ElementsAre("2 a 1", "3 a 2", "4 a 2", "7 b 1", "8 b 3", "9 b 2"));
}

TEST_F(RowsTest, EqualityUpsertReachesKeysThatMovePartition) {
  for (const char* partitioning : {"p", "bucket(4, id)"}) {
    create_table({partitioning});
    append(R"([1, "a", null], [2, "a", 2], [3, "a", 3], [4, "a", 4])");
    const auto input =
        without_lsn(events(R"([1, "a", 7, "u", 0], [2, "b", 2, "u", 0], [3, null, null, "d", 0],
                                             [5, "a", 1, "c", 0], [5, "b", 2, "u", 0])"));
    upsert(input, {.operation_column = "op", .equality_deletes = true});
    EXPECT_THAT(lines(), ElementsAre("1 a 7", "2 b 2", "4 a 4", "5 b 2"));
    EXPECT_THAT(tasks().at(0).deletes.at(0)->equality_ids, ElementsAre(1));
    EXPECT_EQ(state().metadata->snapshots.size(), 2);
    EXPECT_EQ(state().metadata->default_spec_id, 0);
  }
}

TEST_F(RowsTest, ACopiedFileKeepsTheEqualityDeletesOfRowsThatTheChangeDoesNotName) {
  create_table();
  append(R"([1, "old", 0], [2, "old", 0], [3, "old", 0])");
  upsert(without_lsn(events(R"([1, "new", 0, "u", 0])")),
         {.operation_column = "op", .equality_deletes = true});
  upsert(without_lsn(events(R"([3, "new", 0, "u", 0])")), {.operation_column = "op"});
  EXPECT_THAT(lines(), ElementsAre("1 new 0", "2 old 0", "3 new 0"));
}

TEST_F(RowsTest, AFeedIsAppliedInItsOrder) {
  create_table();
  append(R"([1, "old", 0], [2, "old", 0])");
  const auto input = events(
      R"([1, "late", 0, "u", 9], [1, "early", 0, "u", 8], [2, null, null, "D", 5], [2, "early", 0, "u", 4],
      [3, "new", 0, "c", 1], [3, null, null, "delete", 1], [4, null, null, "d", 1], [4, "back", 0, "insert", 2])");
  EXPECT_EQ(counts(upsert(input, {.operation_column = "op", .ordering_column = "lsn"})), "+1 ~1 -1");
  EXPECT_THAT(lines(), ElementsAre("1 late 0", "4 back 0"));
}

TEST_F(RowsTest, AnEventOlderThanTheStoredRowIsIgnored) {
  for (const bool equality : {false, true}) {
    create_table();
    append(R"([1, "old", 5], [2, "old", 5], [3, "old", 5], [4, "old", null])");
    const auto input = events(
        R"([1, "new", 4, "u", 0], [2, null, 4, "d", 0], [3, "new", 5, "u", 0], [4, "new", -1, "u", 0])");
    const UpsertOptions how{.operation_column = "op", .ordering_column = "x", .equality_deletes = equality};
    EXPECT_EQ(counts(upsert(without_lsn(input), how)), "+0 ~2 -0");
    EXPECT_THAT(lines(), ElementsAre("1 old 5", "2 old 5", "3 new 5", "4 new -1"));
  }
}

TEST_F(RowsTest, UpsertTakesSeveralKeysWithNullsAndSpills) {
  create_table();
  append(R"([1, null, 1], [2, "a", 1], [3, "a", null])");
  upsert(R"([7, null, 1], [8, "a", null], [9, null, null])", {.keys = {"p", "x"}}, {.memory_limit = 1});
  EXPECT_THAT(lines(), ElementsAre("2 a 1", "7 null 1", "8 a null", "9 null null"));
}

TEST_F(RowsTest, UpsertRefusesBadInputAndChangesNothing) {
  create_table({"p"});
  append(R"([1, "a", 1])");
  const Lines before = everything();
  const UpsertOptions feed{.operation_column = "op", .ordering_column = "lsn"};
  EXPECT_ERROR(upsert(events(R"([1, "a", 1, "u", 1], [2, "a", 1, "t", 1])"), feed), InvalidInputError,
               "row 2 of the input has the operation 't'");
  EXPECT_ERROR(upsert(events(R"([1, "a", 1, "u", null])"), feed), InvalidInputError,
               "NULL in the ordering column 'lsn'");
  EXPECT_ERROR(upsert(events(R"([null, "a", 1, "u", 1])"), feed), InvalidInputError, "'id' is required");
  EXPECT_ERROR(upsert(R"([1, "a", 1])", feed), InvalidInputError, "lacks the operation column 'op'");
  EXPECT_ERROR(upsert(test::json_batch({arrow::field("x", arrow::int32())}, "[1]")), InvalidInputError,
               "lacks the key column 'id'");
  EXPECT_EQ(everything(), before);

  create({.schema = {{{.name = "d", .type = types::float64()}}}});
  EXPECT_ERROR(upsert("[1]"), InvalidInputError, "needs a key");
  EXPECT_ERROR(upsert("[1]", {.keys = {"d"}}), InvalidInputError, "'d' cannot be a key");
}

TEST_F(RowsTest, AnIdempotencyKeyCommitsOnce) {
  create_table();
  EXPECT_FALSE(upsert(R"([1, "a", 1])", {}, {.idempotency_key = "job"}).already_applied);
  EXPECT_FALSE(remove("id = 2", {.idempotency_key = "no rows"}).already_applied);
  append(R"([2, "a", 2])");
  const Lines before = everything();
  EXPECT_TRUE(upsert(R"([1, "b", 1])", {}, {.idempotency_key = "job"}).already_applied);
  EXPECT_TRUE(append(R"([1, "b", 1])", {.idempotency_key = "job"}).already_applied);
  EXPECT_TRUE(remove("id = 2", {.idempotency_key = "no rows"}).already_applied);
  EXPECT_EQ(everything(), before);
}

TEST_F(RowsTest, WritesGoToTheNamedBranch) {
  create_table();
  append(R"([1, "a", 1], [2, "a", 2])");
  alter({table::update::SetSnapshotRef{"audit", state().metadata->refs.at("main")}});
  remove("id = 1", {.branch = "audit"});
  EXPECT_THAT(lines({}, {}, "audit"), ElementsAre("2 a 2"));
  EXPECT_EQ(lines().size(), 2);
  EXPECT_ERROR(append(R"([3, "a", 3])", {.branch = "adit"}), NotFoundError, "adit");
}

}  // namespace
}  // namespace bergy::rows
