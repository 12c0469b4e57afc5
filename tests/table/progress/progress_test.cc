// The record of progress: what it holds through every change of a table's history, and what it costs.
#include <chrono>
#include <filesystem>
#include <iostream>
#include <random>

#include "base/formatted.h"
#include "base/random.h"
#include "support/table_fixture.h"
#include "table/commit/snapshots/snapshot_writer.h"
#include "table/evolve/cherrypick.h"
#include "table/evolve/refs.h"
#include "table/evolve/revert.h"
#include "table/evolve/settings.h"
#include "table/progress/record.h"
#include "table/progress/upkeep.h"

namespace bergy::table {
namespace {

using FileState = ProgressRecord::FileState;

class ProgressTest : public test::TableFixture {
 protected:
  static LoadedFile landed(const std::string& name) { return {"s3://landing/" + name, 10, 1000}; }

  SnapshotChange loading(const std::string& name, const std::string& branch = "main") {
    return {.branch = branch,
            .added_files = {data(formatted("{}.{}", name, ++data_files_))},
            .progress = {.files = {landed(name)}, .only_new_files = true}};
  }
  bool has(const std::string& name, const std::string& branch = "main") const {
    return ProgressRecord(load(), branch).states_of(std::array{landed(name)})[0] != FileState::kNew;
  }
  void edit(const MetadataUpdates& updates) const {
    change([&](Transaction& it) { it.edit("the edit", [&](const TableState&) { return updates; }); });
  }
  void set_property(std::string_view key, const std::string& value) const {
    edit({update::SetProperties{{{std::string(key), value}}}});
  }

  /// As another engine or bergy 0.1.0 commits: with no word of the record. `files` lends its manifests.
  int64_t commit_elsewhere(Properties summary = {}, const std::string& branch = "main",
                           const Snapshot* files = nullptr) const {
    const TableState table = load();
    const Snapshot& parent = *table.metadata->snapshot_of_ref(branch);
    Snapshot snapshot = files != nullptr ? *files : parent;
    snapshot.snapshot_id = random_id();
    snapshot.parent_snapshot_id = parent.snapshot_id;
    snapshot.sequence_number =
        table.metadata->format_version > 1 ? table.metadata->last_sequence_number + 1 : 0;
    snapshot.timestamp_ms = next_timestamp_ms(*table.metadata);
    snapshot.summary = std::move(summary);
    edit({update::AddSnapshot{std::make_shared<Snapshot>(snapshot)},
          move_branch(*table.metadata, branch, snapshot.snapshot_id)});
    return snapshot.snapshot_id;
  }

  update::RemoveSnapshots all_but_heads() const {
    const TableState table = load();
    update::RemoveSnapshots removal;
    for (const auto& snapshot : table.metadata->snapshots) removal.snapshot_ids.push_back(snapshot.id());
    for (const auto& [name, ref] : table.metadata->refs) std::erase(removal.snapshot_ids, ref.snapshot_id);
    return removal;
  }
  void expire_elsewhere() const { edit({all_but_heads()}); }
  void expire(const update::RemoveSnapshots& removal) const {
    change([&](Transaction& it) {
      progress::edit_history(it, "the expiry", [&](const TableState&) { return MetadataUpdates{removal}; });
    });
  }
  void forget_metadata_log() const {
    for (const auto& entry : std::vector(load().metadata->metadata_log))
      std::filesystem::remove(entry.metadata_file);
  }
  /// As any engine's removal of orphans does.
  void remove_unlisted_records() const {
    const TableState table = load();
    for (const std::string& name : dir_.files()) {
      if (name.ends_with(".stats") &&
          std::ranges::count(table.metadata->statistics, dir_ / name, &StatisticsFile::path) == 0)
        std::filesystem::remove(dir_ / name);
    }
  }

  int data_files_ = 0;
};

TEST_F(ProgressTest, OfTwoWritersUnderOneNameOnlyOnePasses) {
  create();
  const auto move_on = [&](const char* file, std::optional<std::string> from, const char* to) {
    return SnapshotChange{.added_files = {data(file)},
                          .progress = {.values = {{"log", std::move(from), to}}}};
  };
  const auto same_file = begin();
  const auto same_value = begin();
  const auto unrelated = begin();
  same_file->apply(loading("a"));
  same_value->apply(move_on("late", std::nullopt, "7"));
  unrelated->apply(loading("b"));
  commit(loading("a"));
  commit(move_on("early", std::nullopt, "7"));
  EXPECT_ERROR(same_file->commit(), ConflictError, "another writer has loaded s3://landing/a");
  EXPECT_ERROR(same_value->commit(), ConflictError, "the progress of 'log'");
  unrelated->commit();
  commit(move_on("next", "7", "9"));
  EXPECT_TRUE(has("a") && has("b"));
  EXPECT_EQ(ProgressRecord(load(), "").value("log"), "9");
  EXPECT_THAT(stray_or_missing_files(), testing::IsEmpty());
}

TEST_F(ProgressTest, ACatalogThatChecksOnlyRequirementsStillSeesTheRace) {
  create();
  commit(loading("a"));
  const TableState base = load();
  // A write that is staged for audit moves no branch, and a tidying adds no snapshot.
  const MetadataUpdates listing = {update::SetStatistics{base.metadata->statistics.at(0)}};
  const std::vector<Requirement> requirements = requirements_for(base.metadata.get(), listing);
  commit(loading("b"));
  const auto check_all = [&] {
    for (const Requirement& requirement : requirements) check_requirement(requirement, load().metadata.get());
  };
  EXPECT_THROW(check_all(), StaleBaseError);
}

TEST_F(ProgressTest, AFileHasChangedIfItsSizeOrKnownTimeHas) {
  create();
  commit(loading("a"));
  const std::string a = landed("a").location;
  EXPECT_THAT(ProgressRecord(load(), "")
                  .states_of(std::vector<LoadedFile>{
                      {a, 10, 1000}, {a, 10, 0}, {a, 11, 1000}, {a, 10, 999}, landed("b")}),
              testing::ElementsAre(FileState::kLoaded, FileState::kLoaded, FileState::kChanged,
                                   FileState::kChanged, FileState::kNew));
}

TEST_F(ProgressTest, KeysInSummariesCountAndOutliveTheirSnapshots) {
  create();
  append({data("A")});
  commit_elsewhere({{"bergy.idempotency-key", "kept"}});
  const int64_t undone = commit_elsewhere({{"bergy.idempotency-key", "undone"}});
  commit_elsewhere({{"bergy.reverted-snapshot-id", std::to_string(undone)}});
  append({data("B")});
  const auto keys = [&] { return ProgressRecord(load(), "").has_keys(test::Strings{"kept", "undone"}); };
  EXPECT_THAT(keys(), testing::ElementsAre(true, false));
  expire({{undone}});
  EXPECT_THAT(keys(), testing::ElementsAre(true, false));
  expire(all_but_heads());
  forget_metadata_log();
  EXPECT_THAT(keys(), testing::ElementsAre(true, false));
}

TEST_F(ProgressTest, AStagedLoadCountsOnceItIsPublishedAndCannotDoubleAFile) {
  create({{"write.wap.enabled", "true"}});
  const auto stage = [&](const char* file) {
    SnapshotChange staged = loading(file);
    staged.wap_id = file;
    return commit(staged);
  };
  commit(loading("first"));
  stage("ours");
  stage("raced");
  const int64_t theirs = stage("theirs");
  commit(loading("raced"));
  EXPECT_FALSE(has("ours") || has("theirs"));
  change([](Transaction& it) { publish_changes(it, "ours"); });
  EXPECT_ERROR(publish_changes(*begin(), "raced"), InvalidInputError, "the same files");
  commit_elsewhere({{"source-snapshot-id", std::to_string(theirs)}});
  EXPECT_TRUE(has("ours") && has("theirs"));
  expire({{theirs}});
  remove_unlisted_records();
  EXPECT_TRUE(has("first") && has("raced") && has("ours") && has("theirs"));
}

TEST_F(ProgressTest, ARevertTakesBackOnlyItsOwnCommitAndAReplacementAll) {
  create();
  commit(loading("a"));
  const int64_t second = commit(loading("b"));
  commit(loading("c"));
  change([&](Transaction& it) { revert_snapshot(it, second); });
  EXPECT_TRUE(has("a") && !has("b") && has("c"));
  change([&](Transaction& it) { revert_snapshot(it, head().snapshot_id); });
  EXPECT_TRUE(has("b"));

  const auto replacement = Transaction::replace(catalog_, "t", definition());
  replacement->apply({.added_files = {data("new")}});
  replacement->commit();
  expire_elsewhere();
  forget_metadata_log();
  EXPECT_FALSE(has("a"));
}

TEST_F(ProgressTest, AParentThatWasClearedIsToldFromAReplacement) {
  for (const bool is_replaced : {false, true}) {
    create();
    commit(loading("a"));
    if (!is_replaced) commit_elsewhere();
    const TableState table = load();
    Snapshot orphan = head();
    orphan.parent_snapshot_id.reset();
    orphan.summary.clear();
    if (is_replaced) {
      orphan.snapshot_id = random_id();
      ++orphan.sequence_number;
    }
    TableMetadata next = *table.metadata;
    next.snapshots = {std::make_shared<const Snapshot>(orphan)};
    next.refs.at("main").snapshot_id = orphan.snapshot_id;
    next.snapshot_log.clear();
    next.metadata_log.push_back({next.last_updated_ms, table.metadata_location});
    catalog_->replace_metadata("t", table, next);
    EXPECT_EQ(has("a"), !is_replaced);
    catalog_->drop_table("t", true);
  }
}

TEST_F(ProgressTest, WithoutHistoryOnlyADataFileProvesThatNothingWasRolledBack) {
  create();
  append({data("other")});
  const Snapshot before = head();
  const int64_t loaded = commit(loading("a"));
  const auto lose_history = [&](const Snapshot* files) {
    commit_elsewhere();
    commit_elsewhere({}, "main", files);
    expire_elsewhere();
    forget_metadata_log();
  };
  lose_history(nullptr);
  EXPECT_TRUE(has("a"));

  lose_history(&before);
  EXPECT_ERROR(has("a"), InvalidInputError, formatted("bergy.progress.confirmed to '{}'", loaded));
  // What no record has can still be written, and the doubt outlasts that.
  commit({.added_files = {data("keyed")}, .idempotency_key = "job"});
  commit(loading("b"));
  expire(all_but_heads());
  remove_unlisted_records();
  EXPECT_TRUE(has("b"));
  EXPECT_ERROR(has("a"), InvalidInputError, "cannot tell");

  set_property(kProgressConfirmed, "none");
  EXPECT_TRUE(!has("a") && has("b"));
  set_property(kProgressConfirmed, std::to_string(loaded));
  commit(loading("c"));
  EXPECT_FALSE(load().metadata->properties.contains(kProgressConfirmed));
  EXPECT_TRUE(has("a") && has("b") && has("c"));
}

TEST_F(ProgressTest, ARecordThatIsLostIsNeverTakenForEmpty) {
  create();
  const int64_t first = commit(loading("a"));
  edit({progress::unlist_record(first)});
  append({data("plain")});
  SnapshotChange unconditional = loading("b");
  unconditional.progress.only_new_files = false;
  commit(unconditional);
  EXPECT_TRUE(has("b"));
  EXPECT_ERROR(has("a"), InvalidInputError, "is gone from the table's statistics");

  const std::string file = load().metadata->statistics.at(0).path;
  const std::string bytes = load().io->read_all(file);
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] = static_cast<char>(damaged[i] ^ 4);
    load().io->replace(file, damaged);
    try {
      EXPECT_TRUE(has("b")) << i;
    } catch (const CorruptFileError& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(file));
    }
  }
  std::filesystem::remove(file);
  EXPECT_ERROR(has("b"), NotFoundError, "bergy.progress.confirmed to 'reset'");
  const test::Warnings warnings;
  expire(all_but_heads());
  EXPECT_THAT(warnings.messages, testing::Contains(testing::HasSubstr("is left as it is")));
  set_property(kProgressConfirmed, "reset");
  commit(loading("b"));
  EXPECT_TRUE(!has("a") && has("b"));
}

/// Whatever happens to the history, the record is that of a model. Without a log it may also refuse.
TEST_F(ProgressTest, FollowsAModelThroughRandomHistories) {
  struct Model {
    std::set<std::string> files;
    std::optional<std::string> position;
  };
  for (const int seed : {1, 2, 3, 4}) {
    SCOPED_TRACE(seed);
    const bool loses_logs = seed > 2;
    std::mt19937 random(seed);
    create({{"format-version", seed % 2 == 0 ? "1" : "2"}, {"write.metadata.previous-versions-max", "999"}});
    std::map<int64_t, Model> models = {{append({data(formatted("start{}", seed))}), {}}};
    change([](Transaction& it) { create_ref(it, {RefKind::kBranch, "side"}); });
    std::vector<LoadedFile> all;
    int answered = 0;
    for (int step = 0; step < 80; ++step) {
      const std::string branch = random() % 3 == 0 ? "side" : "main";
      const TableState table = load();
      Model model = models.at(table.metadata->refs.at(branch).snapshot_id);
      const int64_t any = table.metadata->snapshots[random() % table.metadata->snapshots.size()].id();
      update::RemoveSnapshots some = all_but_heads();
      std::erase_if(some.snapshot_ids, [&](int64_t) { return random() % 4 == 0; });
      try {
        if (const auto choice = random() % 12; choice < 4) {
          // Enough files at once that not every commit merges all runs.
          SnapshotChange load_files = loading(formatted("f{}", step), branch);
          for (auto more = random() % 200; more > 0; --more)
            load_files.progress.files.push_back(landed(formatted("f{}-{}", step, more)));
          all.push_back(load_files.progress.files.back());
          model.files.insert(all.back().location);
          load_files.progress.values = {{"log", model.position, std::to_string(step)}};
          model.position = std::to_string(step);
          models[commit(load_files)] = model;
        } else if (choice < 5) {
          models[commit({.branch = branch, .added_files = {data(formatted("p{}", step))}})] = model;
        } else if (choice < 8) {
          models[commit_elsewhere({}, branch)] = model;
        } else if (choice < 9) {
          edit({move_branch(*table.metadata, branch, any)});
        } else if (choice < 10) {
          expire(some);
        } else {
          edit({some});
          if (loses_logs) forget_metadata_log();
        }
        remove_unlisted_records();
        const TableState now = load();
        const Model& expected = models.at(now.metadata->refs.at(branch).snapshot_id);
        const ProgressRecord record(now, branch);
        ASSERT_EQ(record.value("log"), expected.position) << step;
        const std::vector<FileState> states = record.states_of(all);
        for (size_t i = 0; i < all.size(); ++i)
          ASSERT_EQ(states[i] == FileState::kLoaded, expected.files.contains(all[i].location)) << step;
        ++answered;
      } catch (const InvalidInputError& error) {
        ASSERT_TRUE(loses_logs) << error.what();
        ASSERT_THAT(error.what(), testing::HasSubstr("cannot tell whether"));
      }
    }
    EXPECT_GT(answered, 5);
    catalog_->drop_table("t", true);
  }
}

/// BERGY_PROGRESS_FILES=1000000 prints the figures of docs/progress.md.
TEST_F(ProgressTest, StaysSmallWhileOnlyOthersExpire) {
  const char* wanted = std::getenv("BERGY_PROGRESS_FILES");  // NOLINT(concurrency-mt-unsafe)
  const int total = wanted != nullptr ? std::stoi(wanted) : 20'000;
  constexpr int kCommits = 200;
  create({{"write.metadata.previous-versions-max", "2"}});
  std::vector<LoadedFile> all;
  const auto load_more = [&](int count) {
    SnapshotChange next = {.progress = {.only_new_files = true}};
    for (int i = 0; i < count; ++i)
      next.progress.files.push_back(
          all.emplace_back(LoadedFile{"s3://landing/" + random_uuid(), random_id() % 1'000'000,
                                      1'800'000'000'000 + std::ssize(all) * 997}));
    const int64_t id = commit(next);
    const TableState table = load();
    return std::filesystem::file_size(progress::listing_of(*table.metadata).at(id)->path);
  };
  uintmax_t written = 0;
  for (int i = 0; i < kCommits; ++i) {
    written += load_more(total / kCommits);
    expire_elsewhere();
    ASSERT_LE(load().metadata->statistics.size(), 32) << i;
  }
  EXPECT_LT(written, 32 * 8 * uintmax_t(total));

  const auto milliseconds = [](const auto& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  };
  constexpr int kSmallCommits = 20;
  uintmax_t small = 0;
  const double small_ms = milliseconds([&] {
    for (int i = 0; i < kSmallCommits; ++i) small += load_more(1);
  });
  EXPECT_LT(small, kSmallCommits * 4096);
  expire(all_but_heads());
  remove_unlisted_records();
  const TableState table = load();
  uintmax_t stored = 0;
  for (const auto& file : table.metadata->statistics) stored += std::filesystem::file_size(file.path);
  EXPECT_LT(stored, 32 * all.size());
  EXPECT_LT(std::filesystem::file_size(table.metadata_location), 8000);
  std::vector<FileState> states;
  const double all_ms = milliseconds([&] { states = ProgressRecord(table, "").states_of(all); });
  EXPECT_EQ(std::ranges::count(states, FileState::kLoaded), std::ssize(all));
  if (wanted == nullptr) return;
  std::cout << formatted(
      "{} files: {} bytes in {} files, {} written in all; metadata {} bytes; one more file: {:.1f} ms and {} "
      "bytes; looking all up: {:.0f} ms\n",
      total, stored, table.metadata->statistics.size(), written,
      std::filesystem::file_size(table.metadata_location), small_ms / kSmallCommits, small / kSmallCommits,
      all_ms);
}

}  // namespace
}  // namespace bergy::table
