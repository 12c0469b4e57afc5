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
  /// What the store needs to know of each part that it has, in order.
  std::vector<std::string> parts;
  /// Whatever else the store must remember between parts.
  std::any state;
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
  /// Changes `upload` only if it succeeds.
  virtual void put_part(const ObjectPath& path, Upload& upload, std::string_view bytes) = 0;
  virtual void complete_upload(const ObjectPath& path, const Upload& upload) = 0;
  virtual void abort_upload(const ObjectPath& path, const Upload& upload) = 0;

  /// At most kMostKeysToRemove, of one bucket. A missing object is no error.
  virtual void remove(const ObjectPath& bucket, std::span<const std::string> keys) = 0;
  static constexpr size_t kMostKeysToRemove = 1000;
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
