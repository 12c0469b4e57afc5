// Keeps the positions of a table's large delete files from one search for keys to the next.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "bergy/engine/reading.h"
#include "format/puffin/deletion_vector.h"

namespace bergy::rows {

/// They are one value in the cache, which each search replaces with those that it has used. So nothing stays
/// of files that are gone.
class KeptDeletes {
 public:
  using Positions = std::shared_ptr<const PositionSet>;

  explicit KeptDeletes(std::string name);

  /// What each of the task's position delete files or vectors deletes. Any number of threads may call it.
  std::vector<Positions> of(const ScanContext& context, const ScanTask& task);
  /// Call it at the end of the search.
  void save() const;

 private:
  /// By the contents of the delete file, and the path of the data file.
  using Sets = std::map<std::string, Positions>;

  std::string contents_of(const ScanContext& context, const DataFile& deletes);

  std::string name_;
  std::shared_ptr<const Sets> earlier_;
  std::mutex mutex_;
  /// From cache::key_of, by the file's path.
  std::map<std::string, std::string> contents_;
  Sets used_;
};

}  // namespace bergy::rows
