#include "table/evolve/refs.h"

#include "base/formatted.h"
#include "base/time/clock.h"
#include "support/expiry.h"
#include "support/table_fixture.h"
#include "table/evolve/cherrypick.h"
#include "table/evolve/expiry.h"
#include "table/evolve/layout.h"
#include "table/evolve/revert.h"
#include "table/progress/record.h"

namespace bergy::table {
namespace {

using testing::IsEmpty;

class RefsTest : public test::TableFixture {
 protected:
  /// Commits `operation(transaction, arguments...)`.
  template <typename Function, typename... Arguments>
  void run(Function operation, const Arguments&... arguments) const {
    change([&](Transaction& in) { operation(in, arguments...); });
  }
  void branch(const std::string& name) const { run(create_ref, RefRequest{RefKind::kBranch, name}); }
  int64_t drop(const char* filter) const {
    return commit({.intent = Intent::kDelete, .remove_matching = where(filter)});
  }
  int64_t delete_from(const std::string& file, const std::string& name) const {
    SnapshotChange change = {.intent = Intent::kDelete, .added_files = {deletes_of(stored(file), name)}};
    for (const auto& old : task_in(load(), file).deletes) change.removed_files.push_back(*old);
    return commit(change);
  }
};

TEST_F(RefsTest, ABranchTakesWritesKeepsItsRetentionAndFastForwards) {
  create();
  append({data("A")});
  run(create_ref,
      RefRequest{RefKind::kBranch, "audit", std::nullopt, {.max_ref_age_ms = 9, .min_snapshots_to_keep = 2}});
  run(create_ref, RefRequest{RefKind::kTag, "v1"});
  commit({.branch = "audit", .added_files = {data("B")}});
  EXPECT_EQ(contents(), "A");
  EXPECT_EQ(load().metadata->refs.at("audit").min_snapshots_to_keep, 2);
  run(fast_forward, "main", "audit");
  EXPECT_EQ(contents(), "A B");
  EXPECT_EQ(contents("v1"), "A");

  append({data("C")});
  commit({.branch = "audit", .added_files = {data("D")}});
  EXPECT_ERROR(run(fast_forward, "main", "audit"), InvalidInputError, "no ancestor of audit");
  run(replace_ref, RefRequest{RefKind::kBranch, "audit"});
  EXPECT_EQ(contents("audit"), "A B C");
  EXPECT_EQ(load().metadata->refs.at("audit").max_ref_age_ms, 9);
  run(remove_ref, RefKind::kBranch, "audit");
  EXPECT_EQ(load().metadata->refs.size(), 2);
}

TEST_F(RefsTest, MistakesAboutRefsAreErrors) {
  create();
  EXPECT_ERROR(run(create_ref, RefRequest{RefKind::kTag, "v1"}), InvalidInputError, "no snapshot yet");
  append({data("A")});
  run(create_ref, RefRequest{RefKind::kTag, "v1"});
  EXPECT_ERROR(branch("v1"), AlreadyExistsError, "tag v1 already exists");
  EXPECT_ERROR(commit({.branch = "v1"}), InvalidInputError, "is a tag");
  EXPECT_ERROR(commit({.branch = "mian"}), NotFoundError, "branches are main");
  EXPECT_ERROR(run(fast_forward, "mian", "v1"), NotFoundError, "branch mian");
  EXPECT_ERROR(run(remove_ref, RefKind::kBranch, "v1"), InvalidInputError, "is a tag");
  EXPECT_ERROR(run(remove_ref, RefKind::kBranch, "main"), InvalidInputError, "main cannot be dropped");
  EXPECT_ERROR(run(replace_ref, RefRequest{RefKind::kTag, "v2"}), NotFoundError, "has main, v1");
  EXPECT_ERROR(run(create_ref, RefRequest{RefKind::kTag, "v2", 7}), NotFoundError, "no snapshot 7");
  EXPECT_ERROR(run(create_ref, RefRequest{RefKind::kTag, "v2", {}, {.min_snapshots_to_keep = 1}}),
               InvalidInputError, "keeps one snapshot");
  EXPECT_ERROR(run(create_ref, RefRequest{RefKind::kTag, "v2", {}, {.max_ref_age_ms = 0}}), InvalidInputError,
               "greater than zero");
}

TEST_F(RefsTest, ABranchOfAnEmptyTableCanBePublished) {
  create({{"format-version", "3"}});
  branch("load");
  commit({.branch = "load", .added_files = {data("A")}});
  EXPECT_EQ(load().metadata->current_snapshot(), nullptr);
  run(fast_forward, "main", "load");
  EXPECT_EQ(contents(), "A");
}

TEST_F(RefsTest, CommitsToTwoBranchesTakeDifferentNumbers) {
  create({{"format-version", "3"}});
  append({data("A")});
  branch("side");
  const auto ours = begin();
  ours->apply({.added_files = {data("B")}});
  commit({.branch = "side", .added_files = {data("C")}});
  ours->commit();
  EXPECT_EQ(head().sequence_number, 3);
  EXPECT_EQ(stored("B").first_row_id, 20);
}

TEST_F(RefsTest, RollbacksAreLoggedAtTheirOwnTime) {
  create();
  append({data("A")});
  const Snapshot first = head();
  while (now_ms() <= first.timestamp_ms) {
  }
  append({data("B")});
  const Snapshot second = head();
  EXPECT_ERROR(run(rollback_to_timestamp, first.timestamp_ms), NotFoundError, "no snapshot from before");
  run(rollback_to_timestamp, second.timestamp_ms);
  EXPECT_EQ(contents(), "A");
  const auto log = load().metadata->snapshot_log;
  ASSERT_EQ(log.size(), 3);
  EXPECT_EQ(log[2].snapshot_id, first.snapshot_id);
  EXPECT_GE(log[2].timestamp_ms, second.timestamp_ms);
  EXPECT_ERROR(run(rollback_to_snapshot, second.snapshot_id), InvalidInputError, "no ancestor");
  run(set_current_snapshot, second.snapshot_id);
  EXPECT_EQ(contents(), "A B");
}

TEST_F(RefsTest, OldRefsKeepTheirSnapshotsHoweverFewAreToBeKept) {
  constexpr int64_t kDay = 86'400'000;
  create();
  append({data("A")});
  run(create_ref, RefRequest{RefKind::kTag, "v1"});
  append({data("B")});
  branch("side");
  for (const char* name : {"C", "D", "E"}) append({data(name)});
  const int64_t in_a_month = now_ms() + (30 * kDay);
  for (const auto& [to_keep, left] : {std::pair{"1", 3}, {"2", 4}, {"9", 5}}) {
    TableMetadata before = *load().metadata;
    before.properties["history.expire.min-snapshots-to-keep"] = to_keep;
    const TableMetadata after =
        apply_updates(&before, choose_expired(before, in_a_month - kDay, std::nullopt, in_a_month));
    EXPECT_EQ(after.refs, before.refs);
    for (const auto& [name, ref] : before.refs)
      EXPECT_NE(after.find_snapshot(ref.snapshot_id), nullptr) << name;
    EXPECT_EQ(after.snapshots.size(), left);
  }
}

TEST_F(RefsTest, AStagedWriteIsPublishedOnce) {
  create({{"write.wap.enabled", "true"}, {"format-version", "3"}});
  append({data("A")});
  const int64_t direct = commit({.added_files = {data("B")}, .wap_id = "b"});
  const int64_t picked = commit({.added_files = {data("C")}, .wap_id = "c"});
  EXPECT_EQ(contents(), "A");
  run(publish_changes, "b");
  EXPECT_EQ(head().snapshot_id, direct);

  const auto rival = begin();
  publish_changes(*rival, "c");
  run(publish_changes, "c");
  EXPECT_EQ(head().summary.at("source-snapshot-id"), std::to_string(picked));
  EXPECT_EQ(head().summary.at("published-wap-id"), "c");
  EXPECT_EQ(stored("C").data_sequence_number, head().sequence_number);
  EXPECT_EQ(stored("C").first_row_id, head().first_row_id);
  EXPECT_ERROR(rival->commit(), ConflictError, "already published");
  EXPECT_ERROR(run(publish_changes, "b"), InvalidInputError, "already published");
  EXPECT_ERROR(run(publish_changes, "d"), NotFoundError, "WAP id 'd'");
  EXPECT_EQ(contents(), "A B C");
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_F(RefsTest, ExpiryDoesNotLetAStagedWriteBePublishedAgain) {
  create({{"write.wap.enabled", "true"}});
  append({data("A")});
  commit({.added_files = {data("B")}, .wap_id = "b"});
  run(publish_changes, "b");
  run(create_ref, RefRequest{RefKind::kTag, "published"});
  append({data("C")});
  append({data("D")});
  commit({.added_files = {data("E")}, .wap_id = "e"});
  run(create_ref, RefRequest{RefKind::kTag, "staged", load().metadata->snapshots.back().id()});
  append({data("F")});
  run(expire_snapshots, now_ms() + 60'000);

  EXPECT_ERROR(run(publish_changes, "b"), InvalidInputError, "has expired");
  // All that main has got since this one was staged is still there.
  run(publish_changes, "e");
  EXPECT_EQ(contents(), "A B C D E F");
}

TEST_F(RefsTest, NoBranchGetsRowsThatMayLackARequiredValue) {
  const auto doubtful = [&](const std::string& name) {
    DataFile file = data(name, "b");
    file.stats.clear();
    return file;
  };
  create({{"write.wap.enabled", "true"}});
  const int64_t sound = append({data("A")});
  const int64_t picked = commit({.added_files = {doubtful("B")}, .wap_id = "b"});
  const int64_t earlier = append({doubtful("C")});
  const int64_t deletion = drop("p = 'b'");
  const int64_t next = commit({.added_files = {doubtful("D")}, .wap_id = "d"});
  run(update_schema, [](SchemaEditor& schema) { schema.set_required("id", true); });

  for (const int64_t staged : {picked, next})
    EXPECT_ERROR(run(cherrypick_snapshot, staged), InvalidInputError, "'id' has become required");
  EXPECT_ERROR(run(revert_snapshot, deletion), InvalidInputError, "DROP NOT NULL");
  EXPECT_ERROR(run(rollback_to_snapshot, earlier), InvalidInputError, "DROP NOT NULL");
  EXPECT_ERROR(run(create_ref, RefRequest{RefKind::kBranch, "b", earlier}), InvalidInputError,
               "DROP NOT NULL");
  run(create_ref, RefRequest{RefKind::kTag, "tag", earlier});
  run(create_ref, RefRequest{RefKind::kBranch, "b", sound});
  EXPECT_ERROR(run(fast_forward, "b", "tag"), InvalidInputError, "DROP NOT NULL");
  run(rollback_to_snapshot, sound);
  EXPECT_EQ(contents(), "A");
}

TEST_F(RefsTest, AWapIdNeedsTheProperty) {
  create();
  EXPECT_ERROR(commit({.added_files = {data("A")}, .wap_id = "a"}), InvalidInputError, "write.wap.enabled");
}

TEST_F(RefsTest, ADynamicOverwriteIsCherryPickedUnlessItsPartitionChanged) {
  create();
  const int64_t first = append({data("A", "a"), data("B", "b")});
  const auto on_branch = [&](const char* name, SnapshotChange what) {
    branch(name);
    what.branch = name;
    return commit(what);
  };
  const int64_t a = on_branch(
      "a", {.intent = Intent::kOverwrite, .added_files = {data("A2", "a")}, .replace_partitions = true});
  const int64_t b = on_branch(
      "b", {.intent = Intent::kOverwrite, .added_files = {data("B2", "b")}, .replace_partitions = true});
  const int64_t deletion = on_branch("d", {.intent = Intent::kDelete, .remove_matching = where("p = 'a'")});
  const int64_t later = append({data("C", "b")});
  run(cherrypick_snapshot, a);
  EXPECT_ERROR(run(cherrypick_snapshot, b), InvalidInputError, formatted("snapshot {} (append", later));
  EXPECT_ERROR(run(cherrypick_snapshot, deletion), InvalidInputError, "neither an append");
  for (const int64_t id : {a, first})
    EXPECT_ERROR(run(cherrypick_snapshot, id), InvalidInputError, "already part of main");
  EXPECT_EQ(contents(), "A2 B C");
}

TEST_F(RefsTest, RevertUndoesOneCommitAndKeepsTheLaterOnes) {
  create({{"format-version", "3"}});
  append({data("A", "a"), data("B", "b")});
  delete_from("A", "d1");
  const int64_t bad_append = append({data("bad", "c")});
  const int64_t bad_drop = drop("p = 'a'");
  append({data("good", "a")});
  run(revert_snapshot, bad_append);
  EXPECT_EQ(contents(), "B good");
  EXPECT_EQ(head().operation, "delete");
  run(revert_snapshot, bad_drop);
  EXPECT_EQ(contents(), "A-d1 B good");
  EXPECT_EQ(stored("A").data_sequence_number, 1);
  EXPECT_EQ(stored("A").first_row_id, 0);

  const int64_t bad_delete = delete_from("A", "d2");
  delete_from("B", "d3");
  run(revert_snapshot, bad_delete);
  EXPECT_EQ(contents(), "A-d1 B-d3 good");
  EXPECT_EQ(head().operation, "overwrite");
  run(revert_snapshot, head().snapshot_id);
  EXPECT_EQ(contents(), "A-d2 B-d3 good");
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_F(RefsTest, ARewriteThatRacesARevertDoesNotLoseTheRestoredRows) {
  create();
  append({data("A")});
  const int64_t bad = delete_from("A", "d");
  const auto ours = begin();
  ours->apply({.intent = Intent::kRewrite,
               .added_files = {data("A2")},
               .removed_files = {stored("A")},
               .read = ReadSet{.snapshot_id = bad}});
  run(revert_snapshot, bad);
  EXPECT_ERROR(ours->commit(), ConflictError, "changed the rows of data/A");
}

TEST_F(RefsTest, ARevertedJobCanRunAgain) {
  create();
  run(revert_snapshot, commit({.added_files = {data("bad")}, .idempotency_key = "job"}));
  commit({.added_files = {data("good")}, .idempotency_key = "job"});
  EXPECT_EQ(contents(), "good");
}

TEST_F(RefsTest, RevertNamesTheLaterCommitThatIsInTheWay) {
  create();
  const int64_t first = append({data("A", "a"), data("B", "b")});
  const int64_t dropped = drop("p = 'b'");
  const int64_t deleted = delete_from("A", "d");
  const int64_t upserted =
      commit({.intent = Intent::kUpdate, .added_files = {data("U", "b"), equality_deletes("e", "b")}});
  const int64_t compacted =
      commit({.intent = Intent::kRewrite, .added_files = {data("A2")}, .removed_files = {stored("A")}});
  const auto expect_refusal = [&](int64_t snapshot_id, const std::string& text) {
    EXPECT_ERROR(run(revert_snapshot, snapshot_id), InvalidInputError, text);
  };
  expect_refusal(first, std::to_string(dropped));
  expect_refusal(dropped, std::to_string(upserted));
  expect_refusal(deleted, std::to_string(compacted));
  expect_refusal(compacted, "changed no rows");
  run(rollback_to_snapshot, deleted);
  expect_refusal(upserted, "no ancestor");
  run(expire_snapshots, now_ms() + 60'000);
  expect_refusal(deleted, "has expired");
}

TEST_F(RefsTest, RevertRefusesAFileThatIsListedTwice) {
  create();
  const int64_t first = append({data("A")});
  const int64_t second = append({data("A"), data("B", "b")});
  const int64_t unrelated = append({data("C", "c")});
  for (const int64_t snapshot_id : {first, second})
    EXPECT_ERROR(run(revert_snapshot, snapshot_id), InvalidInputError, "lists data/A more than once");
  run(revert_snapshot, unrelated);
  EXPECT_EQ(contents(), "A A B");

  const int64_t dropped = drop("p = 'a'");
  EXPECT_ERROR(run(revert_snapshot, dropped), InvalidInputError, "listed data/A more than once");
}

TEST_F(RefsTest, RevertSparesAFileThatWasDroppedAndAddedAgain) {
  create();
  const int64_t first = append({data("A")});
  const int64_t dropped = drop("p = 'a'");
  append({data("A")});
  EXPECT_ERROR(run(revert_snapshot, first), InvalidInputError, std::to_string(dropped));
}

TEST_F(RefsTest, RevertDoesNotTakeAReplacementForTheFirstCommit) {
  create({{"format-version", "1"}});
  append({data("A")});
  const auto replacing = Transaction::replace(catalog_, "t", definition());
  replacing->apply({.added_files = {data("B")}});
  replacing->commit();
  EXPECT_ERROR(run(revert_snapshot, head().snapshot_id), InvalidInputError, "which snapshot came before");
  EXPECT_EQ(contents(), "B");
}

TEST_F(RefsTest, RevertRefusesASnapshotWhoseParentWasCleared) {
  for (const std::string version : {"1", "2"}) {
    catalog_ = catalog::open({.warehouse = dir_ / version});
    create({{"format-version", version}});
    append({data("A")});
    const int64_t second = append({data("B")});
    const auto orphan = std::make_shared<Snapshot>(head());
    orphan->parent_snapshot_id.reset();

    TableState table = load();
    TableMetadata expired = *table.metadata;
    expired.snapshots.clear();
    expired.snapshot_log.clear();
    expired.refs.clear();
    expired.last_sequence_number = 0;
    const MetadataUpdates updates = {update::AddSnapshot{orphan},
                                     update::SetSnapshotRef{"main", {.snapshot_id = second}}};
    table.metadata = std::make_shared<TableMetadata>(apply_updates(&expired, updates));
    Transaction transaction(catalog_, "t", table);
    EXPECT_ERROR(revert_snapshot(transaction, second), InvalidInputError, "which snapshot came before");
  }
}

TEST_F(RefsTest, AStagedJobCanRunAgainOnceItsPublicationIsUndone) {
  create({{"write.wap.enabled", "true"}});
  const int64_t first = append({data("A")});
  const auto is_done = [&](const char* key) { return has_idempotency_key(load(), "main", key); };
  for (const char* job : {"direct", "picked"}) {
    SnapshotChange staged = {.added_files = {data(job)}};
    staged.wap_id = staged.idempotency_key = job;
    commit(staged);
    EXPECT_TRUE(is_done(job));
  }
  for (const char* job : {"direct", "picked"}) {
    run(publish_changes, job);
    EXPECT_TRUE(is_done(job));
  }
  run(rollback_to_snapshot, first);
  EXPECT_FALSE(is_done("direct"));
  EXPECT_FALSE(is_done("picked"));
}

TEST_F(RefsTest, AStaleHandleGoesBackToItsOwnSnapshot) {
  create();
  const int64_t first = append({data("A")});
  for (const auto go_back : {rollback_to_snapshot, set_current_snapshot}) {
    const auto stale = begin();
    append({data("B")});
    go_back(*stale, first);
    stale->commit();
    EXPECT_EQ(contents(), "A");
  }
}

TEST_F(RefsTest, ARevertThatRestoresFilesIsNoAppend) {
  create();
  append({data("A")});
  run(revert_snapshot, drop("p = 'a'"));
  EXPECT_EQ(contents(), "A");
  EXPECT_EQ(head().operation, "overwrite");
}

}  // namespace
}  // namespace bergy::table
