#include "base/formatted.h"
#include "base/time/clock.h"
#include "support/expiry.h"
#include "support/table_fixture.h"
#include "table/evolve/layout.h"
#include "table/evolve/manifest_rewrite.h"
#include "table/evolve/refs.h"
#include "table/evolve/settings.h"

namespace bergy::table {
namespace {

using testing::IsEmpty;

constexpr Isolation kSerializable = Isolation::kSerializable;
constexpr Isolation kSnapshot = Isolation::kSnapshot;

/// The table starts with A in partition `a` and B in `b`. Our changes read `p = 'a'` and change A.
/// Each test stages ours, lets another writer commit, and then commits ours.
class ConflictTest : public test::TableFixture {
 protected:
  void start(int version = 2) {
    catalog_ = catalog::open({.warehouse = dir_ / std::to_string(++tables_)});
    create({{"format-version", std::to_string(version)}});
    first_ = append({data("A", "a"), data("B", "b")});
  }

  ReadSet read(Isolation isolation, const char* filter = "p = 'a'") const {
    return {.snapshot_id = head().snapshot_id, .filter = where(filter), .isolation = isolation};
  }
  SnapshotChange rewrite_rows(Intent intent, Isolation isolation, const std::string& from,
                              const std::string& to) const {
    return {.intent = intent,
            .added_files = {data(to)},
            .removed_files = {stored(from)},
            .read = read(isolation)};
  }
  SnapshotChange delete_rows(Intent intent, Isolation isolation, const std::string& from,
                             const std::string& name) const {
    SnapshotChange change = {
        .intent = intent, .added_files = {deletes_of(stored(from), name)}, .read = read(isolation)};
    if (intent == Intent::kUpdate) change.added_files.push_back(data(name + "'"));
    return change;
  }
  SnapshotChange compact(const std::string& from, const std::string& to,
                         bool keep_sequence_number = true) const {
    SnapshotChange change = rewrite_rows(Intent::kRewrite, kSnapshot, from, to);
    change.added_files[0].partition = stored(from).partition;
    if (keep_sequence_number) change.added_files[0].data_sequence_number = head().sequence_number;
    return change;
  }
  SnapshotChange drop(const char* filter) const {
    return {.intent = Intent::kDelete, .remove_matching = where(filter)};
  }
  SnapshotChange upsert(const std::string& name) const {
    return {.intent = Intent::kUpdate, .added_files = {data(name), equality_deletes("e" + name)}};
  }
  SnapshotChange overwrite(bool dynamic, std::optional<Isolation> isolation) const {
    SnapshotChange change = {
        .intent = Intent::kOverwrite, .added_files = {data("O")}, .replace_partitions = dynamic};
    if (!dynamic) change.remove_matching = where("p = 'a'");
    if (isolation) change.read = read(*isolation);
    return change;
  }

  void stage(SnapshotChange change) {
    ours_ = begin();
    ours_->apply(std::move(change));
  }
  void expect_success(const std::string& expected) {
    ours_->commit();
    EXPECT_EQ(contents(), expected);
    EXPECT_THAT(stray_or_missing_files(), IsEmpty());
  }
  void expect_conflict(const std::string& text) {
    const std::string before = load().metadata_location;
    EXPECT_ERROR(ours_->commit(), ConflictError, text);
    EXPECT_EQ(load().metadata_location, before);
    EXPECT_THAT(stray_or_missing_files(), IsEmpty());
  }
  void expect_conflict_with(int64_t snapshot_id) { expect_conflict(formatted("snapshot {} (", snapshot_id)); }

  struct RowChange {
    Intent intent;
    bool merge_on_read;
    /// What A becomes.
    std::string result;
  };
  static std::vector<RowChange> row_changes() {
    return {{Intent::kDelete, false, "A2"},
            {Intent::kUpdate, false, "A2"},
            {Intent::kDelete, true, "A-A2"},
            {Intent::kUpdate, true, "A-A2 A2'"}};
  }
  void start_and_stage(const RowChange& ours, Isolation isolation, int version = 2) {
    start(version);
    stage(ours.merge_on_read ? delete_rows(ours.intent, isolation, "A", "A2")
                             : rewrite_rows(ours.intent, isolation, "A", "A2"));
  }

  test::Strings manifests() const {
    test::Strings paths;
    for (const auto& manifest : load_manifests(load(), head())) paths.push_back(manifest.path);
    return paths;
  }
  static void add_column(Transaction& transaction, const std::string& name) {
    update_schema(transaction, [&](SchemaEditor& schema) { schema.add(name, {.type = types::int32()}); });
  }
  static void add_bucket(Transaction& transaction, int buckets) {
    update_spec(transaction, [&](SpecEditor& spec) { spec.add({"id", {TransformKind::kBucket, buckets}}); });
  }

  int tables_ = 0;
  int64_t first_ = 0;
  std::unique_ptr<Transaction> ours_;
};

TEST_F(ConflictTest, AnAppendCommitsOverAnything) {
  start();
  stage({.added_files = {data("N")}});
  append({data("C")});
  commit(drop("p = 'b'"));
  commit(rewrite_rows(Intent::kUpdate, kSerializable, "A", "A2"));
  commit(compact("C", "C2"));
  change([](Transaction& other) { add_column(other, "x"); });
  change([](Transaction& other) { add_bucket(other, 4); });
  expect_success("A2 C2 N");
}

TEST_F(ConflictTest, ASerializableRowChangeFailsOnAMatchingAppend) {
  for (const RowChange& ours : row_changes()) {
    start_and_stage(ours, kSerializable);
    expect_conflict_with(append({data("C", "a")}));
  }
}

TEST_F(ConflictTest, AChangeOfAFileFailsIfThatIsListedAgain) {
  for (const int version : {2, 3}) {
    for (const RowChange& ours : row_changes()) {
      start_and_stage(ours, kSnapshot, version);
      append({data("A")});
      expect_conflict("added data/A again");
    }
  }
  start();
  stage(compact("A", "A2"));
  append({data("A")});
  expect_conflict("added data/A again");

  start();
  stage(delete_rows(Intent::kRewrite, kSnapshot, "A", "d"));
  append({data("A")});
  expect_conflict("added data/A again");

  start();
  stage(compact("A", "A2"));
  append({data("B", "b")});
  expect_success("A2 B B");
}

TEST_F(ConflictTest, ASerializableRowChangeIgnoresAnAppendThatCannotMatch) {
  for (const RowChange& ours : row_changes()) {
    start_and_stage(ours, kSerializable);
    append({data("C", "c")});
    expect_success(ours.result + " B C");
  }
  start();
  SnapshotChange by_id = rewrite_rows(Intent::kDelete, kSerializable, "A", "A2");
  by_id.read = read(kSerializable, "id = 5");
  stage(by_id);
  append({data("C", "a", 10, 19)});
  expect_success("A2 B C");
}

TEST_F(ConflictTest, SnapshotIsolationLeavesNewRowsUntouched) {
  for (const RowChange& ours : row_changes()) {
    start_and_stage(ours, kSnapshot);
    append({data("C", "a")});
    expect_success(ours.result + " B C");
  }
}

TEST_F(ConflictTest, ARowChangeFailsIfItsFileWasRewritten) {
  for (const RowChange& ours : row_changes()) {
    start_and_stage(ours, kSnapshot);
    expect_conflict_with(commit(compact("A", "C")));
    start_and_stage(ours, kSnapshot);
    expect_conflict_with(commit(rewrite_rows(Intent::kDelete, kSnapshot, "A", "C")));
  }
}

TEST_F(ConflictTest, ARowChangeIgnoresTheCompactionOfOtherFilesAndOfManifests) {
  for (const RowChange& ours : row_changes()) {
    start();
    append({data("C", "a")});
    stage(ours.merge_on_read ? delete_rows(ours.intent, kSerializable, "A", "A2")
                             : rewrite_rows(ours.intent, kSerializable, "A", "A2"));
    commit(compact("C", "C2"));
    change([&](Transaction& other) { rewrite_manifests(other, manifests()); });
    expect_success(ours.result + " B C2");
  }
}

TEST_F(ConflictTest, CopyOnWriteFailsOnANewDeleteForItsFile) {
  for (const int version : {2, 3}) {
    start_and_stage(row_changes()[0], kSnapshot, version);
    expect_conflict_with(commit(delete_rows(Intent::kDelete, kSnapshot, "A", "d")));
    start_and_stage(row_changes()[1], kSnapshot, version);
    expect_conflict_with(commit(upsert("U")));
  }
}

TEST_F(ConflictTest, CopyOnWriteIgnoresAVectorForAnotherFile) {
  start(3);
  append({data("C", "a")});
  stage(rewrite_rows(Intent::kUpdate, kSerializable, "A", "A2"));
  commit(delete_rows(Intent::kDelete, kSnapshot, "C", "d"));
  expect_success("A2 B C-d");
}

TEST_F(ConflictTest, ARewriteOrUpdateFailsIfItsFileWasDropped) {
  for (const size_t which : {0, 1, 3}) {
    start_and_stage(row_changes()[which], kSnapshot);
    expect_conflict_with(commit(drop("p = 'a'")));
  }
}

TEST_F(ConflictTest, AMergeOnReadDeleteSurvivesTheDropOfItsFile) {
  start_and_stage(row_changes()[2], kSerializable);
  commit(drop("p = 'a'"));
  expect_success("B");
}

TEST_F(ConflictTest, AMergeOnReadUpdateFailsOnAnyMatchingDeleteFile) {
  start();
  append({data("C", "a")});
  stage(delete_rows(Intent::kUpdate, kSnapshot, "A", "u"));
  expect_conflict_with(commit(delete_rows(Intent::kDelete, kSnapshot, "C", "d")));
  stage(delete_rows(Intent::kUpdate, kSnapshot, "A", "u"));
  commit(delete_rows(Intent::kDelete, kSnapshot, "B", "e"));
  expect_success("A-u B-e C-d u'");
}

TEST_F(ConflictTest, TwoPositionDeletesOfOneFileBothCommit) {
  start();
  commit(delete_rows(Intent::kDelete, kSerializable, "A", "old"));
  const auto absorbing = [&](const std::string& name) {
    SnapshotChange change = delete_rows(Intent::kDelete, kSerializable, "A", name);
    change.removed_files = {*task_in(load(), "A").deletes.at(0)};
    return change;
  };
  stage(absorbing("d1"));
  commit(absorbing("d2"));
  expect_success("A-d1-d2 B");
}

TEST_F(ConflictTest, TwoVectorsForOneFileNeverBothCommit) {
  start_and_stage(row_changes()[2], kSnapshot, 3);
  expect_conflict_with(commit(delete_rows(Intent::kDelete, kSnapshot, "A", "d")));
  EXPECT_ERROR(stage(delete_rows(Intent::kDelete, kSnapshot, "A", "blind")), ConflictError,
               "does not include");
  EXPECT_EQ(contents(), "A-d B");
}

TEST_F(ConflictTest, PositionDeleteFilesFailOnAnUpgradeToVersion3) {
  start_and_stage(row_changes()[2], kSnapshot);
  change([](Transaction& other) { upgrade_format_version(other, 3); });
  expect_conflict("format version 3");
}

TEST_F(ConflictTest, AnEqualityUpsertCommitsOverAnythingAndDeletesFromIt) {
  start();
  stage(upsert("U"));
  append({data("C")});
  commit(upsert("V"));
  commit(compact("A", "A2"));
  expect_success("A2-eU B C-eU-eV U V-eU");
}

TEST_F(ConflictTest, AMetadataDeleteAlsoDropsANewFileWhollyInsideItsFilter) {
  start();
  stage(drop("p = 'a'"));
  append({data("C", "a")});
  expect_success("B");
  EXPECT_EQ(head().summary.at("deleted-data-files"), "2");
}

TEST_F(ConflictTest, AChangeByFilterFailsOnANewFilePartlyInsideIt) {
  start();
  stage(drop("id < 10"));
  expect_conflict_with(append({data("C", "a", 5, 15)}));
  stage({.intent = Intent::kOverwrite, .added_files = {data("O")}, .remove_matching = where("id < 20")});
  expect_conflict_with(append({data("D", "a", 15, 25)}));
}

TEST_F(ConflictTest, AnOverwriteDropsRowsAppendedToItsPartition) {
  for (const bool dynamic : {false, true}) {
    for (const auto isolation : {std::optional<Isolation>(), std::optional(kSnapshot)}) {
      start();
      stage(overwrite(dynamic, isolation));
      append({data("C", "a"), data("D", "d")});
      expect_success("B D O");
    }
  }
}

TEST_F(ConflictTest, ASerializableOverwriteFailsOnAnAppendToItsPartitionOnly) {
  for (const bool dynamic : {false, true}) {
    start();
    stage(overwrite(dynamic, kSerializable));
    expect_conflict_with(append({data("C", "a")}));
    stage(overwrite(dynamic, kSerializable));
    append({data("D", "d")});
    expect_success("B D O");
  }
}

TEST_F(ConflictTest, AnIsolatedOverwriteFailsOnADeleteOrCompactionInItsPartition) {
  for (const bool dynamic : {false, true}) {
    start();
    stage(overwrite(dynamic, kSnapshot));
    expect_conflict_with(commit(delete_rows(Intent::kDelete, kSnapshot, "A", "d")));
    stage(overwrite(dynamic, kSnapshot));
    expect_conflict_with(commit(compact("A", "A2")));
    stage(overwrite(dynamic, kSnapshot));
    commit(compact("B", "B2"));
    expect_success("B2 O");
  }
}

TEST_F(ConflictTest, CompactionFailsOnAPositionDeleteForItsFileOrItsRemoval) {
  for (const int version : {2, 3}) {
    start(version);
    stage(compact("A", "A2"));
    expect_conflict_with(commit(delete_rows(Intent::kDelete, kSnapshot, "A", "d")));
    stage(compact("A", "A2"));
    expect_conflict_with(commit(drop("p = 'a'")));
  }
}

TEST_F(ConflictTest, CompactionStaysSubjectToANewEqualityDelete) {
  start();
  stage(compact("A", "A2"));
  commit(upsert("U"));
  append({data("C")});
  expect_success("A2-eU B C U");
  EXPECT_EQ(head().operation, "replace");
  EXPECT_EQ(stored("A2").data_sequence_number, 1);
  EXPECT_EQ(stored("A2").file_sequence_number, 4);

  stage(compact("C", "C2", false));
  expect_conflict_with(commit(upsert("V")));
}

TEST_F(ConflictTest, AManifestRewriteCommitsOnlyIfItsManifestsAreKept) {
  start();
  append({data("C")});
  ours_ = begin();
  rewrite_manifests(*ours_, manifests());
  append({data("D")});
  expect_success("A B C D");
  EXPECT_EQ(manifests().size(), 2);

  ours_ = begin();
  rewrite_manifests(*ours_, manifests());
  commit(drop("p = 'b'"));
  expect_conflict("has no manifest");
}

TEST_F(ConflictTest, AValidatedChangeFailsOnARollbackOrAGapInHistory) {
  start();
  append({data("C", "c")});
  stage(rewrite_rows(Intent::kDelete, kSnapshot, "A", "A2"));
  change([&](Transaction& other) { rollback_to_snapshot(other, first_); });
  expect_conflict("rolled back");

  const auto expire = [](Transaction& other) { expire_snapshots(other, now_ms() + 60'000); };
  stage(rewrite_rows(Intent::kDelete, kSnapshot, "A", "A2"));
  append({data("D", "d")});
  append({data("E", "e")});
  change(expire);
  EXPECT_ERROR(ours_->commit(), ConflictError, "expired");

  // The expiry of the very snapshot that was read leaves no gap.
  stage(rewrite_rows(Intent::kDelete, kSnapshot, "A", "A2"));
  append({data("F", "f")});
  change(expire);
  ours_->commit();
  EXPECT_EQ(contents(), "A2 B D E F");
}

TEST_F(ConflictTest, ASchemaOrSpecChangeCommitsOverAnAppendButNotOverItsLike) {
  start();
  ours_ = begin();
  add_column(*ours_, "x");
  add_bucket(*ours_, 4);
  append({data("C")});
  expect_success("A B C");
  EXPECT_EQ(load().metadata->schema().fields.size(), 3);

  ours_ = begin();
  add_column(*ours_, "y");
  change([](Transaction& other) { add_column(other, "y"); });
  expect_conflict("changed the schema");
  start();
  ours_ = begin();
  add_bucket(*ours_, 4);
  change([](Transaction& other) { add_bucket(other, 8); });
  expect_conflict("changed the partitioning");
}

TEST_F(ConflictTest, ExpiryChoosesAgainAndKeepsATagMadeMeanwhile) {
  start();
  const int64_t second = append({data("C")});
  ours_ = begin();
  expire_snapshots(*ours_, now_ms() + 60'000);
  change([&](Transaction& other) { create_ref(other, {RefKind::kTag, "kept", first_}); });
  append({data("D")});
  ours_->commit();
  EXPECT_EQ(contents("kept"), "A B");
  EXPECT_EQ(load().metadata->find_snapshot(second), nullptr);
  EXPECT_EQ(load().metadata->snapshot_log.size(), 1);
}

TEST_F(ConflictTest, ALaterStepOfATransactionIsCheckedAgainstOtherWritersToo) {
  start();
  for (const char* partition : {"a", "c"}) {
    ours_ = begin();
    const int64_t staged = ours_->apply({.added_files = {data("N")}})->snapshot_id;
    SnapshotChange update = rewrite_rows(Intent::kUpdate, kSerializable, "A", "A2");
    update.read = ReadSet{.snapshot_id = staged, .filter = where("p = 'a'")};
    ours_->apply(update);
    const int64_t other = append({data(std::string("C") + partition, partition)});
    partition == std::string("a") ? expect_conflict_with(other) : expect_success("A2 B Ca Cc N");
  }
}

TEST_F(ConflictTest, RowIdsThatATransactionCopiedFromItsOwnRowsCannotMove) {
  start(3);
  ours_ = begin();
  const int64_t staged = ours_->apply({.added_files = {data("N")}})->snapshot_id;
  ours_->apply({.intent = Intent::kUpdate,
                .added_files = {data("N2")},
                .removed_files = {task_in(ours_->state(), "N").file},
                .read = ReadSet{.snapshot_id = staged, .isolation = kSnapshot}});
  expect_conflict_with(append({data("C", "c")}));
}

TEST_F(ConflictTest, RowsThatMayBeNullDoNotLandInAColumnThatBecameRequired) {
  start();
  DataFile unknown = data("N");
  unknown.stats.clear();
  stage({.added_files = {unknown}});
  change([](Transaction& other) {
    update_schema(other, [](SchemaEditor& schema) { schema.set_required("id", true); });
  });
  expect_conflict("id became required");
}

}  // namespace
}  // namespace bergy::table
