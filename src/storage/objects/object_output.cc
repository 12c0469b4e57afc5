#include "storage/objects/object_output.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/runtime/parallel.h"
#include "bergy/error.h"

namespace bergy {
namespace {

class ObjectOutput final : public OutputFile {
 public:
  ObjectOutput(std::shared_ptr<StoreSource> stores, std::string location)
      : stores_(std::move(stores)), location_(std::move(location)) {}
  ObjectOutput(const ObjectOutput&) = delete;
  ObjectOutput& operator=(const ObjectOutput&) = delete;

  ~ObjectOutput() override {
    in_flight_.reset();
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
    in_flight_->get();
    run([&](ObjectStore& store, const ObjectPath& path) {
      try {
        store.complete_upload(path, *upload_);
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
    // This throws each time, so that a part that failed cannot be passed over.
    if (in_flight_) in_flight_->get();
    in_flight_.emplace([this, part = std::exchange(buffer_, {})]() mutable {
      run([&](ObjectStore& store, const ObjectPath& path) { store.put_part(path, *upload_, part); });
      std::string().swap(part);
    });
  }

  std::shared_ptr<StoreSource> stores_;
  std::string location_;
  std::string buffer_;
  int64_t size_ = 0;
  std::optional<Upload> upload_;
  std::optional<BackgroundWork<void>> in_flight_;
};

}  // namespace

std::unique_ptr<OutputFile> create_object(std::shared_ptr<StoreSource> stores, std::string location) {
  return std::make_unique<ObjectOutput>(std::move(stores), std::move(location));
}

}  // namespace bergy
