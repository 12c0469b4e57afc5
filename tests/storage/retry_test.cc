// How long a request is repeated. The pauses are counted, not slept.
#include "storage/retry.h"

#include <gtest/gtest.h>

#include <numeric>

#include "base/runtime/cancellation.h"
#include "bergy/runtime.h"
#include "bergy/warnings.h"
#include "support/errors.h"

namespace bergy {
namespace {

using namespace std::chrono_literals;

class Retries : public testing::Test {
 protected:
  void SetUp() override {
    use({});
    set_warning_handler([this](const std::string& message) { warnings.push_back(message); });
  }
  void TearDown() override { set_warning_handler(nullptr); }

  void use(const Properties& properties) {
    policy = RetryPolicy::from(properties, "s3", "other.max-retries");
    policy.pause = [this](Backoff::Milliseconds time) { pauses.push_back(time.count()); };
  }

  double seconds_waited() const { return std::accumulate(pauses.begin(), pauses.end(), 0.0) / 1000; }

  void fail_for(double seconds, std::optional<Busy> busy) {
    pauses.clear();
    with_retries(policy, [&] {
      if (seconds_waited() < seconds) throw TransientError("no luck", busy);
    });
  }

  RetryPolicy policy;
  std::vector<double> pauses;
  std::vector<std::string> warnings;
};

TEST_F(Retries, OutlastAMinuteOfThrottlingAndSaySoOnce) {
  fail_for(60, Busy());
  EXPECT_GE(seconds_waited(), 60);
  EXPECT_LE(pauses.front(), 20);
  EXPECT_LE(std::ranges::max(pauses), 5000);
  EXPECT_THAT(warnings, testing::ElementsAre("no luck; still trying"));
}

TEST_F(Retries, EndInTimeAndSpareTheCleanUpAnotherWait) {
  EXPECT_ERROR(fail_for(1000, Busy()), TransientError, "raise s3.retry.total-timeout-ms");
  EXPECT_NEAR(seconds_waited(), 120, 5);
  EXPECT_THROW(fail_for(1000, Busy()), TransientError);
  EXPECT_LE(seconds_waited(), 5);
  with_retries(policy, [] {});
  fail_for(60, Busy());
}

TEST_F(Retries, AreBriefUntilTheServerHasAnswered) {
  policy.outlasts_outages = true;
  EXPECT_ERROR(fail_for(60, std::nullopt), TransientError, "no luck (tried");
  EXPECT_LE(seconds_waited(), 5);
  with_retries(policy, [] {});
  fail_for(60, std::nullopt);
  policy.outlasts_outages = false;
  EXPECT_THROW(fail_for(60, std::nullopt), TransientError);
}

TEST_F(Retries, WaitAsLongAsTheServerAsksIfThereIsTime) {
  fail_for(1, Busy{10s});
  EXPECT_THAT(pauses, testing::ElementsAre(testing::DoubleNear(10'015, 15)));
  EXPECT_ERROR(fail_for(1, Busy{1h}), TransientError, "tried once, and it asks to wait 3600 s");
  EXPECT_TRUE(pauses.empty());
}

TEST_F(Retries, AreSetUnderEitherName) {
  use({{"s3.retry.num-retries", "3"}, {"s3.retry.min-wait-ms", "200000"}, {"other.max-retries", "1"}});
  EXPECT_ERROR(fail_for(1e6, Busy()), TransientError, "tried 4 times");
  EXPECT_THAT(pauses, testing::Each(testing::Ge(100'000)));
  use({{"other.max-retries", "0"}});
  EXPECT_ERROR(fail_for(1, Busy()), TransientError, "tried once");
  use({{"s3.retry.total-timeout-ms", "600000"}, {"s3.retry.max-wait-ms", "60000"}});
  fail_for(500, std::nullopt);
  EXPECT_GT(std::ranges::max(pauses), 5000);
  EXPECT_ERROR(use({{"s3.retry.num-retries", "many"}}), InvalidInputError, "s3.retry.num-retries");
}

TEST_F(Retries, DoNotMultiplyWhenNested) {
  use({{"s3.retry.num-retries", "2"}});
  int attempts = 0;
  const auto request = [&] {
    ++attempts;
    throw TransientError("no luck", Busy());
  };
  EXPECT_THROW(with_retries(policy, [&] { with_retries(policy, request); }), TransientError);
  EXPECT_EQ(attempts, 3);
}

TEST_F(Retries, ACancellationEndsALongPause) {
  policy.pause = nullptr;
  const int64_t before = Runtime::current().metrics().retries;
  const CancelScope scope([&] { return Runtime::current().metrics().retries > before; });
  EXPECT_THROW(fail_for(1, Busy{100s}), CancelledError);
}

}  // namespace
}  // namespace bergy
