// The requests that each cloud's store must answer, and how they are retried with fresh credentials.
#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/paths.h"
#include "bergy/storage/file_io.h"
#include "storage/retry.h"

namespace bergy {

struct ObjectBytes {
  std::string bytes;
  int64_t object_size = 0;
  /// The object's ETag or the like; empty if the service gives none.
  std::string version;
};

/// An upload in parts. It outlives the store that began it, whose credentials may expire meanwhile.
struct Upload {
  std::string id;
  /// How many parts may be on their way at once. With one, they come in order.
  size_t parts_at_once = 1;
  /// Whatever else the store must remember between parts. Copies of an Upload must share it.
  std::any state;
};

struct UploadPart {
  /// From zero.
  size_t index = 0;
  std::shared_ptr<const std::string> bytes;
};

struct ObjectEntry {
  /// A folder's key ends with a slash.
  std::string key;
  int64_t size = 0;
  int64_t modified_ms = 0;
};

struct ObjectPage {
  std::vector<ObjectEntry> entries;
  /// Empty on the last page.
  std::string next_token;
};

/// What a cache must know of where an object comes from.
struct ObjectOrigin {
  /// Tells this service from another that has a bucket of the same name. It holds no secret.
  std::string service;
  /// Whether requests carry a key of the customer's own, so that no copy may be left in the clear.
  bool has_customer_key = false;
};

/// One service with one set of credentials. Each call is one attempt: it throws TransientError if another may
/// succeed, AccessDeniedError, NotFoundError for a missing object, or IoError. Safe to share between threads.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// Gives fewer bytes, or none, if the object ends first. Without a range it gives all.
  virtual ObjectBytes get(const ObjectPath& path, std::optional<ByteRange> range) = 0;
  virtual int64_t size_of(const ObjectPath& path) = 0;
  /// The keys that start with the path's key. Unless `is_recursive`, a folder stands for all below it.
  virtual ObjectPage list(const ObjectPath& prefix, bool is_recursive, const std::string& token) = 0;

  virtual void put(const ObjectPath& path, std::string_view bytes) = 0;
  /// False if the object exists. Throws UnsupportedError if the service cannot make the check.
  virtual bool put_if_absent(const ObjectPath& path, std::string_view bytes) = 0;

  virtual Upload begin_upload(const ObjectPath& path) = 0;
  /// Gives what `complete_upload` needs to know of the part, such as its ETag.
  virtual std::string put_part(const ObjectPath& path, const Upload& upload, const UploadPart& part) = 0;
  virtual void complete_upload(const ObjectPath& path, const Upload& upload,
                               const std::vector<std::string>& parts) = 0;
  virtual void abort_upload(const ObjectPath& path, const Upload& upload) = 0;

  /// At most `most_keys_to_remove`, of one bucket. A missing object is no error. Throws UnsupportedError if
  /// clients are not to delete there.
  virtual void remove(const ObjectPath& bucket, std::span<const std::string> keys) = 0;
  virtual size_t most_keys_to_remove() const = 0;

  virtual const RetryPolicy& retry_policy() const = 0;
  /// Makes no request.
  virtual ObjectOrigin origin_of(const ObjectPath& path) const = 0;
};

/// Chooses the store for a location, and keeps its credentials fresh. Safe to share between threads.
class StoreSource {
 public:
  virtual ~StoreSource() = default;

  /// Throws UnsupportedError for an unknown scheme.
  virtual std::shared_ptr<ObjectStore> store_for(const std::string& location) = 0;
  /// Called when `denied` refused a request. Returns whether `store_for` may now give a better one.
  virtual bool renew(const std::string& location, const ObjectStore& denied) = 0;

  /// Runs a request with retries, and with new credentials if the old ones are refused.
  /// Errors say "cannot `verb` `location`".
  void run(std::string_view verb, const std::string& location,
           const std::function<void(ObjectStore&, const ObjectPath&)>& request);
};

}  // namespace bergy
