// Uploads in parts, against a store that holds them back until several are in flight.
#include <gtest/gtest.h>

#include <condition_variable>
#include <mutex>

#include "base/text.h"
#include "bergy/runtime.h"
#include "storage/objects/object_output.h"
#include "support/errors.h"

namespace bergy {
namespace {

struct PartsStore final : ObjectStore {
  Upload begin_upload(const ObjectPath&) override { return {.parts_at_once = parts_at_once}; }

  /// No part ends before `together` have begun, and of those the first ends last.
  std::string put_part(const ObjectPath&, const Upload&, const UploadPart& part) override {
    std::unique_lock lock(mutex);
    most_in_flight = std::max(most_in_flight, ++begun - ended);
    changed.notify_all();
    changed.wait(lock, [&] { return begun >= together && (part.index > 0 || ended >= together - 1); });
    ++ended;
    changed.notify_all();
    if (part.index == failing_part) throw IoError("it is spoilt");
    return part.bytes->substr(0, 1);
  }

  void complete_upload(const ObjectPath&, const Upload&, const std::vector<std::string>& parts) override {
    outcome = join(parts, "");
  }
  void abort_upload(const ObjectPath&, const Upload&) override { outcome = "aborted"; }
  const RetryPolicy& retry_policy() const override { return retries; }
  ObjectOrigin origin_of(const ObjectPath&) const override { return {}; }

  ObjectBytes get(const ObjectPath&, std::optional<ByteRange>) override { return {}; }
  int64_t size_of(const ObjectPath&) override { return 0; }
  ObjectPage list(const ObjectPath&, bool, const std::string&) override { return {}; }
  void put(const ObjectPath&, std::string_view) override {}
  bool put_if_absent(const ObjectPath&, std::string_view) override { return false; }
  void remove(const ObjectPath&, std::span<const std::string>) override {}
  size_t most_keys_to_remove() const override { return 1; }

  size_t parts_at_once = 3;
  size_t together = 3;
  size_t failing_part = SIZE_MAX;
  size_t begun = 0;
  size_t ended = 0;
  size_t most_in_flight = 0;
  std::string outcome;
  RetryPolicy retries;
  std::mutex mutex;
  std::condition_variable changed;
};

struct OneStore final : StoreSource, std::enable_shared_from_this<OneStore> {
  std::shared_ptr<ObjectStore> store_for(const std::string&) override { return store; }
  bool renew(const std::string&, const ObjectStore&) override { return false; }

  void upload(int64_t memory_limit) {
    const Runtime::Scope scope(Runtime::process().share({.limits = {.memory_limit = memory_limit}}));
    const auto file = create_object(shared_from_this(), "s3://lake/a");
    for (const char letter : std::string_view("abcde")) file->write(std::string(kUploadPartBytes, letter));
    file->close();
  }

  std::shared_ptr<PartsStore> store = std::make_shared<PartsStore>();
};

TEST(Uploads, SeveralPartsAreInFlightAndKeepTheirOrder) {
  const auto source = std::make_shared<OneStore>();
  source->upload(1 << 30);
  EXPECT_EQ(source->store->outcome, "abcde");
  EXPECT_EQ(source->store->most_in_flight, 3);
}

TEST(Uploads, TheMemoryLimitBoundsThePartsInFlight) {
  for (const auto& [memory_limit, parts] : {std::pair<int64_t, size_t>{100 << 20, 1}, {200 << 20, 2}}) {
    const auto source = std::make_shared<OneStore>();
    source->store->together = parts;
    source->upload(memory_limit);
    EXPECT_EQ(source->store->outcome, "abcde");
    EXPECT_EQ(source->store->most_in_flight, parts);
  }
}

TEST(Uploads, APartThatFailsAmongOthersAbortsTheUpload) {
  const auto source = std::make_shared<OneStore>();
  source->store->failing_part = 1;
  EXPECT_ERROR(source->upload(1 << 30), IoError, "it is spoilt");
  EXPECT_EQ(source->store->outcome, "aborted");
}

}  // namespace
}  // namespace bergy
