#include <atomic>
#include <thread>

#include "base/formatted.h"
#include "bergy/storage/forwarding_file_io.h"
#include "support/table_fixture.h"
#include "table/evolve/settings.h"

namespace bergy::table {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

/// Calls a hook before it reads, writes or syncs a file.
class HookedFileIO final : public ForwardingFileIO {
 public:
  using Hook = std::function<void(std::string_view step, const std::string& location)>;
  explicit HookedFileIO(Hook hook) : ForwardingFileIO(local_file_io()), hook_(std::move(hook)) {}

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size) override {
    hook_("open", location);
    return ForwardingFileIO::open(location, size);
  }
  std::unique_ptr<OutputFile> create(const std::string& location) override {
    hook_("create", location);
    return ForwardingFileIO::create(location);
  }
  void sync(std::span<const std::string> locations, const std::string& root) override {
    for (const std::string& location : locations) hook_("sync", location);
    ForwardingFileIO::sync(locations, root);
  }
  bool publish_if_absent(const std::string& location, std::string_view bytes) override {
    hook_("create", location);
    return ForwardingFileIO::publish_if_absent(location, bytes);
  }
  void replace(const std::string& location, std::string_view bytes) override {
    hook_("replace", location);
    ForwardingFileIO::replace(location, bytes);
  }

 private:
  Hook hook_;
};

class CommitLoopTest : public test::EitherCatalogFixture {
 protected:
  std::shared_ptr<Catalog> hooked(HookedFileIO::Hook hook) const {
    return open(std::make_shared<HookedFileIO>(std::move(hook)));
  }

  /// A catalog in which `other` runs between our last look at the table and our swap.
  std::shared_ptr<Catalog> racing(const std::function<void()>& other) const {
    return hooked([other](std::string_view step, const std::string& location) {
      if (step == "create" && location.ends_with(".json")) other();
    });
  }
};
INSTANTIATE_FOR_EITHER_CATALOG(CommitLoopTest);

TEST_P(CommitLoopTest, BusyWritersAllCommitOnce) {
  constexpr int kWriters = 8;
  constexpr int kCommits = 5;
  create({{"commit.manifest.min-count-to-merge", "10"}});
  const TableState table = load();
  {
    std::vector<std::jthread> writers(kWriters);
    for (int writer = 0; writer < kWriters; ++writer) {
      writers[writer] = std::jthread([&, writer, catalog = open()] {
        for (int i = 0; i < kCommits; ++i) {
          const auto transaction = Transaction::begin(catalog, "t");
          transaction->apply({.added_files = {data_in(table, formatted("{}-{}", writer, i))}});
          transaction->commit();
        }
      });
    }
  }
  EXPECT_THAT(tasks_of(load()), SizeIs(kWriters * kCommits));
  EXPECT_EQ(head().sequence_number, kWriters * kCommits);
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_P(CommitLoopTest, GivesUpAfterTheTablesCountOfRetries) {
  create({{"commit.retry.num-retries", "2"}, {"commit.retry.min-wait-ms", "0"}});
  int others = 0;
  const auto ours = Transaction::begin(racing([&] { append({data(std::to_string(++others))}); }), "t");
  ours->apply({.added_files = {data("ours")}});
  EXPECT_ERROR(ours->commit(), ConflictError, "got there first 3 times");
  EXPECT_EQ(contents(), "1 2 3");
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_P(CommitLoopTest, EveryFileIsSyncedBeforeTheMetadataIsWritten) {
  create();
  std::set<std::string> unsynced = {data("A").path};
  std::mutex mutex;
  const auto catalog = hooked([&](std::string_view step, const std::string& location) {
    const std::scoped_lock lock(mutex);
    if (step == "sync") unsynced.erase(location);
    if (step != "create") return;
    if (location.ends_with(".json")) {
      EXPECT_THAT(unsynced, IsEmpty());
    }
    unsynced.insert(location);
  });
  const auto ours = Transaction::begin(catalog, "t");
  ours->apply({.added_files = {data("A")}});
  ours->commit();
  // Publishing syncs by itself.
  EXPECT_THAT(unsynced, SizeIs(is_directory_catalog() ? 1 : 0));
}

TEST_P(CommitLoopTest, AFaultAtAnyStepCommitsAllOrLeavesNothing) {
  create({{"commit.manifest.min-count-to-merge", "2"}});
  const test::Warnings warnings;
  for (int fault = 1, round = 0;; ++fault) {
    commit({.intent = Intent::kOverwrite,
            .added_files = {data(formatted("old{}", ++round))},
            .replace_partitions = true});
    const std::string before = contents();
    std::atomic<int> calls = 0;
    const auto catalog = hooked([&](std::string_view, const std::string&) {
      if (++calls == fault) throw IoError("the disk is full");
    });
    const std::string name = formatted("new{}", round);
    try {
      const auto ours = Transaction::begin(catalog, "t");
      ours->apply({.intent = Intent::kOverwrite, .added_files = {data(name)}, .replace_partitions = true});
      ours->commit();
      EXPECT_EQ(contents(), name);
    } catch (const IoError&) {
      EXPECT_EQ(contents(), before);
    }
    ASSERT_THAT(stray_or_missing_files(), IsEmpty()) << "fault " << fault;
    if (calls < fault) break;
  }
}

TEST_P(CommitLoopTest, NeverCommitsToAnotherTableOfTheSameName) {
  create();
  const auto ours = begin();
  set_properties(*ours, {{"mine", "yes"}});
  const auto orphaned = begin();
  set_properties(*orphaned, {{"mine", "yes"}});
  catalog_->drop_table("t", false);
  EXPECT_ERROR(orphaned->commit(), NotFoundError, "dropped or renamed");
  create();
  EXPECT_ERROR(ours->commit(), ConflictError, "another table");
  EXPECT_FALSE(load().metadata->properties.contains("mine"));
}

TEST_P(CommitLoopTest, ATableThatTakesTheNameDuringTheSwapIsLeftAlone) {
  for (const char* codec : {"none", "gzip"}) {
    const Properties properties = {{"write.metadata.compression-codec", codec}};
    create(properties);
    std::string theirs;
    const auto ours = Transaction::begin(racing([&] {
                                           catalog_->drop_table("t", false);
                                           theirs =
                                               create_as("t", definition(properties)).metadata->table_uuid;
                                         }),
                                         "t");
    set_properties(*ours, {{"mine", "yes"}});
    EXPECT_ERROR(ours->commit(), ConflictError, "another table");
    EXPECT_EQ(load().metadata->table_uuid, theirs);
    catalog_->drop_table("t", true);
  }
}

TEST_P(CommitLoopTest, ATableRenamedToTheNameDuringTheSwapIsLeftAlone) {
  if (is_directory_catalog()) return;  // It cannot rename.
  create();
  const std::string theirs = create_as("u").metadata_location;
  const auto take_the_name = [&] {
    catalog_->drop_table("t", false);
    catalog_->rename_table("u", "t");
  };
  const auto ours = Transaction::begin(racing(take_the_name), "t");
  ours->apply({.added_files = {data("A")}});
  EXPECT_ERROR(ours->commit(), ConflictError, "another table");
  EXPECT_EQ(load().metadata_location, theirs);
}

TEST_P(CommitLoopTest, ACommitDoesNotBringBackATableDroppedUnderIt) {
  create({{"commit.status-check.num-retries", "0"}});
  const auto ours = Transaction::begin(racing([&] { catalog_->drop_table("t", true); }), "t");
  set_properties(*ours, {{"mine", "yes"}});
  EXPECT_THROW(ours->commit(), Error);
  EXPECT_FALSE(catalog_->table_exists("t"));
  EXPECT_THAT(dir_.files(".json"), IsEmpty());
}

TEST_P(CommitLoopTest, ASlowWriterIsNeverToldThatADeletedVersionWasItsCommit) {
  create({{"write.metadata.delete-after-commit.enabled", "true"},
          {"write.metadata.previous-versions-max", "1"},
          {"commit.status-check.num-retries", "0"}});
  int others = 0;
  const auto ours = Transaction::begin(racing([&] {
                                         while (others < 3) append({data(std::to_string(++others))});
                                       }),
                                       "t");
  ours->apply({.added_files = {data("ours")}});
  ours->commit();
  EXPECT_EQ(contents(), "1 2 3 ours");
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_P(CommitLoopTest, AStagedTableAppearsWithItsRowsInOneCommitOrNotAtAll) {
  auto staged = Transaction::create(catalog_, "t", definition());
  staged->apply({.added_files = {data_in(staged->state(), "A")}});
  EXPECT_FALSE(catalog_->table_exists("t"));
  staged.reset();
  EXPECT_FALSE(std::filesystem::exists(dir_ / "default/t"));

  staged = Transaction::create(catalog_, "t", definition());
  const auto rival = Transaction::create(catalog_, "t", definition());
  rival->apply({.added_files = {data_in(rival->state(), "B")}});
  staged->apply({.added_files = {data_in(staged->state(), "A")}});
  staged->commit();
  EXPECT_ERROR(rival->commit(), AlreadyExistsError, "default.t already exists");
  EXPECT_EQ(contents(), "A");
  EXPECT_THAT(dir_.files(".json"), SizeIs(1));
  EXPECT_THAT(stray_or_missing_files(), IsEmpty());
}

TEST_P(CommitLoopTest, OneOfTwoCreatorsWinsWhateverTheirCodecs) {
  const auto catalog = racing([&] { create({{"write.metadata.compression-codec", "gzip"}}); });
  EXPECT_ERROR(Transaction::create(catalog, "t", definition())->commit(), AlreadyExistsError, "default.t");
  EXPECT_THAT(dir_.files(".json"), testing::ElementsAre(testing::EndsWith(".gz.metadata.json")));
}

TEST_P(CommitLoopTest, SeveralTablesCommitTogetherOrNotAtAll) {
  create();
  create_as("u");
  const auto both = [&](const std::string& name, const std::function<void()>& meanwhile) {
    const auto t = begin("t");
    const auto u = begin("u");
    u->apply({.added_files = {data_in(u->state(), name)}});
    t->apply(
        {.intent = Intent::kOverwrite, .added_files = {data(name)}, .remove_matching = where("id < 10")});
    meanwhile();
    Transaction::commit_all(std::array{u.get(), t.get()});
  };
  if (is_directory_catalog()) {
    EXPECT_ERROR(both("A", [] {}), UnsupportedError, "several tables");
    EXPECT_THAT(dir_.files(), SizeIs(4));
    return;
  }
  both("A", [&] { append({data("far", "a", 20, 29)}); });
  EXPECT_ERROR(both("B", [&] { append({data("across", "a", 5, 15)}); }), ConflictError, "across");
  EXPECT_EQ(contents(), "A across far");
  EXPECT_EQ(contents_of(load("u")), "A");
  EXPECT_THAT(dir_.files(), Not(Contains("default/u/data/B")));
}

/// A directory catalog whose swap gives the wrong answer, as one across a network may.
class UnreliableSwapTest : public test::TableFixture {
 protected:
  enum class Reply : uint8_t { kLandedButUnknown, kLandedButRefused, kLostAndUnknown };

  class Unreliable final : public ForwardingFileIO {
   public:
    explicit Unreliable(Reply reply) : ForwardingFileIO(local_file_io()), reply_(reply) {}
    bool publish_if_absent(const std::string& location, std::string_view bytes) override {
      if (reply_ != Reply::kLostAndUnknown) ForwardingFileIO::publish_if_absent(location, bytes);
      if (reply_ == Reply::kLandedButRefused) return false;
      throw CommitUnknownError("timed out");
    }

   private:
    Reply reply_;
  };

  UnreliableSwapTest() { catalog_ = catalog::open({.uri = "dir:" + dir_.path()}); }
  std::shared_ptr<Catalog> replying(Reply reply) const {
    return catalog::open({.uri = "dir:" + dir_.path()}, std::make_shared<Unreliable>(reply));
  }
};

TEST_F(UnreliableSwapTest, ACommitThatLandedIsFoundAndNotRepeated) {
  for (const Reply reply : {Reply::kLandedButUnknown, Reply::kLandedButRefused}) {
    Transaction::create(replying(reply), "t", definition())->commit();
    const auto ours = Transaction::begin(replying(reply), "t");
    ours->apply({.added_files = {data("A")}});
    ours->commit();
    EXPECT_EQ(contents(), "A");
    EXPECT_EQ(ours->state().metadata_location, load().metadata_location);
    EXPECT_THAT(stray_or_missing_files(), IsEmpty());
    catalog_->drop_table("t", true);
  }
  create();
  const auto ours = Transaction::begin(replying(Reply::kLandedButUnknown), "t");
  set_properties(*ours, {{"mine", "yes"}});
  ours->commit();
  EXPECT_THAT(dir_.files(".json"), SizeIs(2));
}

TEST_F(UnreliableSwapTest, AnOutcomeThatStaysUnknownKeepsEveryFile) {
  create({{"commit.status-check.min-wait-ms", "0"}});
  auto ours = Transaction::begin(replying(Reply::kLostAndUnknown), "t");
  ours->apply({.added_files = {data("A")}});
  EXPECT_ERROR(ours->commit(), CommitUnknownError, "timed out. Every file is kept");
  ours.reset();
  EXPECT_THAT(stray_or_missing_files(), SizeIs(3));
}

}  // namespace
}  // namespace bergy::table
