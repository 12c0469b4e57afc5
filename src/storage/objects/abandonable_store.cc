#include "storage/objects/abandonable_store.h"

#include "base/runtime/cancellation.h"

namespace bergy {
namespace {

/// Each request takes copies of its arguments, since it may outlast its caller.
class AbandonableStore final : public ObjectStore {
 public:
  explicit AbandonableStore(std::shared_ptr<ObjectStore> store) : store_(std::move(store)) {}

  ObjectBytes get(const ObjectPath& path, std::optional<ByteRange> range) override {
    return ask_abandonable([store = store_, path, range] { return store->get(path, range); });
  }

  int64_t size_of(const ObjectPath& path) override {
    return ask_abandonable([store = store_, path] { return store->size_of(path); });
  }

  ObjectPage list(const ObjectPath& prefix, bool is_recursive, const std::string& token) override {
    return ask_abandonable(
        [store = store_, prefix, is_recursive, token] { return store->list(prefix, is_recursive, token); });
  }

  void put(const ObjectPath& path, std::string_view bytes) override {
    const FinishScope finish;  // Or the object could appear after the clean-up has removed it.
    run_abandonable([store = store_, path, bytes = std::string(bytes)] { store->put(path, bytes); });
  }

  bool put_if_absent(const ObjectPath& path, std::string_view bytes) override {
    return ask_abandonable(
        [store = store_, path, bytes = std::string(bytes)] { return store->put_if_absent(path, bytes); });
  }

  Upload begin_upload(const ObjectPath& path) override {
    const FinishScope finish;  // Only its reply lets us abort the upload.
    return ask_abandonable([store = store_, path] { return store->begin_upload(path); });
  }

  std::string put_part(const ObjectPath& path, const Upload& upload, const UploadPart& part) override {
    return ask_abandonable(
        [store = store_, path, upload, part] { return store->put_part(path, upload, part); });
  }

  void complete_upload(const ObjectPath& path, const Upload& upload,
                       const std::vector<std::string>& parts) override {
    const FinishScope finish;  // As in `put`.
    run_abandonable([store = store_, path, upload, parts] { store->complete_upload(path, upload, parts); });
  }

  void abort_upload(const ObjectPath& path, const Upload& upload) override {
    run_abandonable([store = store_, path, upload] { store->abort_upload(path, upload); });
  }

  void remove(const ObjectPath& bucket, std::span<const std::string> keys) override {
    run_abandonable([store = store_, bucket, keys = std::vector<std::string>(keys.begin(), keys.end())] {
      store->remove(bucket, keys);
    });
  }

  size_t most_keys_to_remove() const override { return store_->most_keys_to_remove(); }
  const RetryPolicy& retry_policy() const override { return store_->retry_policy(); }
  ObjectOrigin origin_of(const ObjectPath& path) const override { return store_->origin_of(path); }

 private:
  std::shared_ptr<ObjectStore> store_;
};

}  // namespace

std::shared_ptr<ObjectStore> make_abandonable(std::shared_ptr<ObjectStore> store) {
  return std::make_shared<AbandonableStore>(std::move(store));
}

}  // namespace bergy
