// A Runtime's shares: their threads, memory, cancellation and warnings.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <latch>
#include <thread>

#include "base/runtime/backoff.h"
#include "base/runtime/parallel.h"
#include "base/runtime/warnings.h"
#include "bergy/error.h"

namespace bergy {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30;

class RuntimeTest : public testing::Test {
 public:
  RuntimeTest() { process.set_limits({.threads = 4, .memory_limit = 4 * kGiB}); }
  ~RuntimeTest() override { process.set_limits({}); }

  /// Ends only if so many threads work at once.
  static void meet(size_t threads, const std::function<void()>& then = [] {}) {
    std::latch all(static_cast<ptrdiff_t>(threads));
    parallel_for(threads, [&](size_t) {
      all.arrive_and_wait();
      then();
    });
  }

  void work_briefly() {
    const int now = ++working;
    for (int seen = most; seen < now && !most.compare_exchange_weak(seen, now);) continue;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    --working;
  }

  Runtime process = Runtime::process();
  std::atomic<int> working = 0;
  std::atomic<int> most = 0;
};

TEST_F(RuntimeTest, ALoopGetsAllTheThreadsAndNoMore) {
  meet(4);
  parallel_for(200, [&](size_t) { work_briefly(); });
  EXPECT_LE(most, 4);
  EXPECT_EQ(process.metrics().busy_helpers, 0);
}

TEST_F(RuntimeTest, NestedLoopsFinishWithoutMultiplyingThreads) {
  std::atomic<int> done = 0;
  parallel_for(8, [&](size_t) {
    parallel_for(8, [&](size_t) {
      parallel_for(8, [&](size_t) {
        work_briefly();
        ++done;
      });
    });
  });
  EXPECT_EQ(done, 512);
  // A thread that has lent its turn goes on at once, while the borrower ends its step.
  EXPECT_LE(most, 8);
}

TEST_F(RuntimeTest, AShareKeepsToItsOwnThreadsAndToTheProcesss) {
  for (const auto [asked, allowed] : {std::pair{2, 2}, {64, 4}}) {
    const Runtime::Scope scope(process.share({.limits = {.threads = asked}}));
    meet(allowed, [&] { EXPECT_EQ(available_threads(), asked); });
    parallel_for(200, [&](size_t) { work_briefly(); });
    EXPECT_LE(most, allowed);
  }
  EXPECT_EQ(available_threads(), 4);
}

TEST_F(RuntimeTest, WaitingIsBoundedApartFromComputing) {
  process.set_limits({.threads = 1});
  std::latch all(kRequestsInFlight);
  parallel_for_files("s3://bucket/table", kRequestsInFlight, [&](size_t) {
    all.arrive_and_wait();
    EXPECT_EQ(BackgroundWork<int>([] { return 7; }).get(), 7);
  });
}

TEST_F(RuntimeTest, ComputingThatFindsNoThreadIsDoneByWhoeverWaits) {
  process.set_limits({.threads = 1});
  const BackgroundWork<std::thread::id> work(std::this_thread::get_id, Lane::kComputing);
  EXPECT_EQ(work.get(), std::this_thread::get_id());
}

TEST_F(RuntimeTest, ClaimsShrinkWhileTogetherTheyExceedALimit) {
  const MemoryClaim first(4 * kGiB);
  {
    const Runtime::Scope scope(process.share({.limits = {.memory_limit = kGiB}}));
    EXPECT_EQ(Runtime::current().write_memory(), kGiB / 5 * 2);
    const std::array<MemoryClaim, 4> others{MemoryClaim(kGiB), MemoryClaim(kGiB), MemoryClaim(kGiB),
                                            MemoryClaim(kGiB)};
    EXPECT_EQ(process.metrics().memory_claimed, 8 * kGiB);
    EXPECT_EQ(first.bytes(), 2 * kGiB);
    EXPECT_EQ(others[0].bytes(), kGiB / 4);
  }
  EXPECT_EQ(first.bytes(), 4 * kGiB);
}

TEST_F(RuntimeTest, ALowMemoryLimitLowersOnlyTheDefaultThreads) {
  process.set_limits({.memory_limit = 32 << 20});
  EXPECT_EQ(process.threads(), 1);
  EXPECT_EQ(process.share({.limits = {.threads = 3}}).threads(), 3);
  EXPECT_THROW(process.set_limits({.threads = -1}), InvalidInputError);
}

TEST_F(RuntimeTest, HelpersWarnAndStopWithTheirShare) {
  std::vector<std::string> warnings;
  std::atomic<bool> cancelled = false;
  const Runtime job =
      process.share({.cancelled = [&] { return cancelled.load(); },
                     .on_warning = [&](const std::string& text) { warnings.push_back(text); }});
  const Runtime::Scope scope(job.share({.cancelled = [] { return false; }}));
  meet(4, [] { warn("careful"); });
  EXPECT_EQ(warnings, std::vector<std::string>(4, "careful"));
  const auto wait_for_ever = [&] {
    cancelled = true;
    Backoff({.min_wait_ms = 3'600'000, .max_wait_ms = 3'600'000}).wait();
  };
  EXPECT_THROW(meet(4, wait_for_ever), CancelledError);
  EXPECT_EQ(job.metrics().retries, 4);
}

TEST_F(RuntimeTest, AForkedChildStartsThreadsOfItsOwn) {
#if __has_feature(thread_sanitizer)
  GTEST_SKIP() << "ThreadSanitizer lets no forked child start a thread";
#endif
  meet(4);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet(4);
    _exit(BackgroundWork<int>([] { return 7; }).get());
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 7);
}

}  // namespace
}  // namespace bergy
