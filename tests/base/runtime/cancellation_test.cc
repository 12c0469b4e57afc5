#include "base/runtime/cancellation.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/runtime/parallel.h"
#include "storage/retry.h"

namespace bergy {
namespace {

constexpr std::chrono::hours kForEver{1};

TEST(CancellationTest, LastsForItsScopeAndOnlyOnItsThread) {
  {
    const CancelScope outer([answer = true]() mutable { return std::exchange(answer, false); });
    const CancelScope inner([] { return false; });
    EXPECT_TRUE(is_cancelled());
    EXPECT_THROW(cancellable_sleep(kForEver), CancelledError);
    std::thread([borrowed = CancelScope::current()] {
      EXPECT_FALSE(is_cancelled());
      const CancelScope helper(borrowed);
      EXPECT_TRUE(is_cancelled());
    }).join();
  }
  EXPECT_FALSE(is_cancelled());
}

TEST(CancellationTest, EndsRetries) {
  int attempts = 0;
  const CancelScope scope([&] { return attempts > 0; });
  const auto request = [&] {
    ++attempts;
    throw TransientError("busy");
  };
  EXPECT_THROW(with_retries(request), CancelledError);
  EXPECT_EQ(attempts, 1);
}

TEST(CancellationTest, CleanUpRunsButDoesNotWaitForEver) {
  const CancelScope scope([] { return true; });
  const FinishScope finish;
  int requests = 0;
  for (int i = 0; i < 3; ++i) with_retries([&] { ++requests; });
  EXPECT_EQ(requests, 3);
  EXPECT_THROW(cancellable_sleep(kForEver), CancelledError);
}

TEST(CancellationTest, LeavesBehindACallThatCannotBeInterrupted) {
  std::promise<void> release;
  const CancelScope scope([] { return true; });
  EXPECT_THROW(run_abandonable([released = release.get_future().share()] { released.wait(); }),
               CancelledError);
  release.set_value();
}

TEST(CancellationTest, BackgroundWorkEndsWithItsOwner) {
  const BackgroundWork<void> work([] { cancellable_sleep(kForEver); });
  const CancelScope scope([] { return true; });
  EXPECT_THROW(work.get(), CancelledError);
}

TEST(CancellationTest, EndsACleanUpThatKeepsMakingProgress) {
  const CancelScope work([] { return true; });
  const FinishScope finish;
  const auto remove_for_ever = [] {
    while (true) {
      FinishScope::note_progress();
      cancellable_sleep(std::chrono::milliseconds(1));
    }
  };
  EXPECT_THROW(remove_for_ever(), CancelledError);
}

}  // namespace
}  // namespace bergy
