// Each change lands exactly once, wherever the source, the catalog or the process fails.
#include "support/errors.h"
#include "sync/scripted_sources.h"

namespace bergy::test {
namespace {

using Fault = FaultyMetastore::Fault;
using testing::ElementsAre;
using testing::HasSubstr;

/// The parameter says whether the catalog commits several tables at once.
class SyncFailures : public testing::TestWithParam<bool> {
 protected:
  static void add_bad_records(ChangeLog& log) {
    log.entries[1].bad_records = {"twin", "twin"};
    // Nothing else of this batch moves a table, so only the table of rejects can know that it has had it.
    log.entries[2] = log.entries[3] = {.bad_records = {"alone"}};
  }

  static void expect_each_once(const SyncBench& bench, const ChangeLog& log) {
    bench.expect_whole(log);
    EXPECT_THAT(texts_in(bench.catalog.load_table("bad"), "record"),
                ElementsAre("alone", "alone", "twin", "twin"));
    EXPECT_EQ(log.confirmed, log.entries.size());
  }

  /// Throws `Failure` at the source's first point, then in a new catalog at its second, and so on.
  template <typename Failure>
  void sweep_source(const std::function<void(SyncBench&, ChangeLog&, LogSource&)>& finish) {
    int failing = 1;
    for (;; ++failing) {
      SCOPED_TRACE(failing);
      SyncBench bench(GetParam());
      bench.options.rejects = "bad";
      ChangeLog log(6);
      add_bad_records(log);
      LogSource source(log);
      std::atomic<int> points = 0;
      source.on_point = [&](std::string_view point) {
        if (point != "keep_alive" && ++points == failing) throw Failure("the test's failure");
      };
      finish(bench, log, source);
      expect_each_once(bench, log);
      if (points < failing) break;
    }
    EXPECT_GT(failing, 15);
  }
};
INSTANTIATE_TEST_SUITE_P(Catalogs, SyncFailures, testing::Bool(),
                         [](const auto& instance) { return instance.param ? "Atomic" : "OneByOne"; });

TEST_P(SyncFailures, ASourceThatIsLostAtAnyPointIsStartedAgain) {
  sweep_source<SourceUnavailableError>([](SyncBench& bench, ChangeLog&, LogSource& source) {
    const SyncProgress progress = bench.run(source);
    EXPECT_EQ(progress.restarts, bench.warnings.empty() ? 0 : 1) << bench.warnings;
  });
}

TEST_P(SyncFailures, TheNextProcessGoesOnFromAnyPointWithOtherBatches) {
  sweep_source<InvalidInputError>([](SyncBench& bench, ChangeLog& log, LogSource& source) {
    try {
      bench.run(source);
    } catch (const InvalidInputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("the test's failure"));
      LogSource next(log, 3);
      bench.run(next);
    }
  });
}

TEST_P(SyncFailures, ACommitThatFailsOrWhoseOutcomeIsUnknownLandsOnce) {
  for (const Fault fault : {Fault::kRefused, Fault::kLostRequest, Fault::kLostReply, Fault::kLateRequest}) {
    int failing = 1;
    for (;; ++failing) {
      SCOPED_TRACE(testing::Message() << "fault " << static_cast<int>(fault) << " at swap " << failing);
      SyncBench bench(GetParam());
      bench.options.rejects = "bad";
      ChangeLog log(8);
      add_bad_records(log);
      int swaps = 0;
      bench.metastore->on_swap = [&] { return ++swaps == failing ? fault : Fault::kNone; };
      LogSource source(log);
      try {
        bench.run(source);
      } catch (const IoError&) {
        EXPECT_EQ(fault, Fault::kRefused);
        EXPECT_EQ(log.confirmed, 0) << "only a catalog that has never worked stops the sync";
        LogSource next(log, 3);
        bench.run(next);
      }
      expect_each_once(bench, log);
      if (swaps < failing) break;
    }
    EXPECT_GT(failing, 4);
  }
}

TEST_P(SyncFailures, NothingIsConfirmedBeforeItIsInEveryTable) {
  SyncBench bench(GetParam());
  ChangeLog log(6);
  LogSource source(log);
  size_t checks = 0;
  source.on_point = [&](std::string_view point) {
    if (point != "confirm") return;
    ++checks;
    for (const char* table : {"accounts", "journal"})
      EXPECT_EQ(bench.rows(table), log.rows_after(table, 2 * checks));
  };
  int swaps = 0;
  bench.metastore->on_swap = [&] { return ++swaps, Fault::kNone; };
  const SyncProgress progress = bench.run(source);
  EXPECT_EQ(checks, 3);
  EXPECT_EQ(swaps, GetParam() ? 3 : 6);
  EXPECT_EQ(progress.commits, 3);
  EXPECT_EQ(progress.rows, 30);
  EXPECT_EQ(bench.catalog.load_table("accounts").snapshots().size(), 3);
}

TEST_P(SyncFailures, ABadRecordStopsTheSyncBeforeItsBatch) {
  SyncBench bench(GetParam());
  ChangeLog log(6);
  log.entries[3].bad_records = {"secret \xff"};
  LogSource source(log);
  EXPECT_THAT([&] { bench.run(source); },
              testing::ThrowsMessage<InvalidInputError>(
                  testing::AllOf(HasSubstr("the record at entry 3 does not fit default.accounts: it is bad"),
                                 testing::Not(HasSubstr("secret")))));
  EXPECT_EQ(bench.rows("journal"), log.rows_after("journal", 2));
  EXPECT_EQ(log.confirmed, 2);

  bench.options.rejects = "journal";
  EXPECT_ERROR(bench.run(source), InvalidInputError, "no table of rejects");
  bench.options.rejects = "bad";
  EXPECT_EQ(bench.run(source).rows_rejected, 1);
  bench.expect_whole(log);
  EXPECT_THAT(texts_in(bench.catalog.load_table("bad"), "record"), ElementsAre("secret \\xFF"));
  EXPECT_THAT(texts_in(bench.catalog.load_table("bad"), "position"), ElementsAre("entry 3"));
}

}  // namespace
}  // namespace bergy::test
