// The user's folder of copied remote bytes: where it is, who may use it, and how it stays within its size.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/files/posix.h"
#include "bergy/snapshot.h"

namespace bergy {

/// Any number of threads and processes may use one folder, and none waits for another. Only `from` throws:
/// a folder that is full, read-only, gone or open to other users is a cache that keeps nothing.
class DiskCache {
 public:
  /// Takes `bergy.disk-cache.directory` and `bergy.disk-cache.max-total-bytes`, or else the environment's.
  /// Touches no file. Throws InvalidInputError.
  static std::shared_ptr<const DiskCache> from(const Properties& properties);
  /// Removes the copies in every folder that `from` has named, also if its size was 0.
  static void clear_all();

  DiskCache(std::string folder, int64_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

  bool is_on() const;

  /// A file's name for any text.
  static std::string name_for(std::string_view key);

  /// Not open if there is none.
  posix::Descriptor open(const std::string& name) const;
  /// Makes the file if it is new. Not open unless there is room for `bytes` more, that reach up to `end`.
  posix::Descriptor open_to_add(const std::string& name, int64_t bytes, int64_t end) const;
  /// Call after adding to a file. If the folder has outgrown its size, the files with the oldest times go.
  void count_added(int64_t bytes) const;
  void remove(const std::string& name) const;

 private:
  std::string folder_;
  int64_t capacity_;
};

}  // namespace bergy
