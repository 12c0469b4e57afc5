// Keeps recently used manifests and metadata files in memory, so that they are fetched once.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace bergy {

/// The bytes of the metadata files that were used last, within a budget. Safe to share between threads.
class MetadataCache {
 public:
  using Bytes = std::shared_ptr<const std::string>;

  explicit MetadataCache(int64_t budget_bytes) : budget_(budget_bytes) {}

  /// Whether the name is that of a manifest, a manifest list or a metadata file, and has a UUID in it, so
  /// that no other content will ever have it. `v3.metadata.json` has none: the next table there will have one
  /// too.
  static bool is_cacheable(std::string_view location);

  /// Null if it is not there.
  Bytes find(const std::string& location);
  void add(const std::string& location, Bytes bytes);
  void forget(const std::string& location);

 private:
  using Entries = std::list<std::pair<std::string, Bytes>>;
  void erase(Entries::iterator entry);

  std::mutex mutex_;
  int64_t budget_;
  int64_t used_ = 0;
  Entries newest_first_;
  std::unordered_map<std::string_view, Entries::iterator> by_location_;
};

}  // namespace bergy
