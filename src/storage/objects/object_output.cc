#include "storage/objects/object_output.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <optional>
#include <utility>

#include "base/runtime/parallel.h"
#include "bergy/error.h"

namespace bergy {
namespace {

/// While it lives, room for a part beyond the one that each file may have in flight.
class ExtraPart {
 public:
  /// Null if there is no room.
  static std::unique_ptr<ExtraPart> take() {
    const int64_t most = Runtime::current().write_memory() / 8 / static_cast<int64_t>(kUploadPartBytes);
    auto part = std::make_unique<ExtraPart>();
    return part->number_ <= most ? std::move(part) : nullptr;
  }

  ExtraPart() = default;
  ExtraPart(const ExtraPart&) = delete;
  ExtraPart& operator=(const ExtraPart&) = delete;
  ~ExtraPart() { --taken(); }

 private:
  static std::atomic<int64_t>& taken() {
    static std::atomic<int64_t> count = 0;
    return count;
  }

  int64_t number_ = ++taken();
};

class ObjectOutput final : public OutputFile {
 public:
  ObjectOutput(std::shared_ptr<StoreSource> stores, std::string location)
      : stores_(std::move(stores)), location_(std::move(location)) {}
  ObjectOutput(const ObjectOutput&) = delete;
  ObjectOutput& operator=(const ObjectOutput&) = delete;

  ~ObjectOutput() override {
    in_flight_.clear();
    if (!upload_) return;
    try {
      const FinishScope finish;
      run([&](ObjectStore& store, const ObjectPath& path) { store.abort_upload(path, *upload_); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the parts are invisible to readers.
    }
  }

  void write(std::string_view bytes) override {
    size_ += std::ssize(bytes);
    while (!bytes.empty()) {
      if (buffer_.size() == kUploadPartBytes) send_part();
      const std::string_view fitting = bytes.substr(0, kUploadPartBytes - buffer_.size());
      buffer_ += fitting;
      bytes.remove_prefix(fitting.size());
    }
  }

  void close() override {
    if (!upload_) {
      run([&](ObjectStore& store, const ObjectPath& path) { store.put(path, buffer_); });
      buffer_ = {};
      return;
    }
    send_part();
    while (!in_flight_.empty()) await_oldest();
    run([&](ObjectStore& store, const ObjectPath& path) {
      try {
        store.complete_upload(path, *upload_, parts_);
      } catch (const NotFoundError&) {
        // An earlier try, whose reply was lost, has ended the upload.
        if (store.size_of(path) != size_) throw;
      }
    });
    upload_.reset();
  }

 private:
  void run(const std::function<void(ObjectStore&, const ObjectPath&)>& request) {
    stores_->run("write", location_, request);
  }

  void send_part() {
    if (!upload_)
      run([&](ObjectStore& store, const ObjectPath& path) { upload_ = store.begin_upload(path); });
    std::unique_ptr<ExtraPart> room;
    while (!in_flight_.empty()) {
      if (in_flight_.size() < upload_->parts_at_once && !in_flight_.front().is_done())
        room = ExtraPart::take();
      if (room) break;
      await_oldest();
    }
    UploadPart part{parts_.size() + in_flight_.size(),
                    std::make_shared<const std::string>(std::exchange(buffer_, {}))};
    in_flight_.emplace_back([this, part = std::move(part), room = std::move(room)]() mutable {
      // The memory is free once the part has gone, though its result may wait.
      const auto held_room = std::move(room);
      const UploadPart sent = std::move(part);
      std::string receipt;
      run([&](ObjectStore& store, const ObjectPath& path) {
        receipt = store.put_part(path, *upload_, sent);
      });
      return receipt;
    });
  }

  /// A part that failed stays and throws each time, so that it cannot be passed over.
  void await_oldest() {
    parts_.push_back(in_flight_.front().get());
    in_flight_.pop_front();
  }

  std::shared_ptr<StoreSource> stores_;
  std::string location_;
  std::string buffer_;
  int64_t size_ = 0;
  std::optional<Upload> upload_;
  std::vector<std::string> parts_;
  std::deque<BackgroundWork<std::string>> in_flight_;
};

}  // namespace

std::unique_ptr<OutputFile> create_object(std::shared_ptr<StoreSource> stores, std::string location) {
  return std::make_unique<ObjectOutput>(std::move(stores), std::move(location));
}

}  // namespace bergy
