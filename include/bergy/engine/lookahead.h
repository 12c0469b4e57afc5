// Starts to fetch a scan's next remote files while earlier ones are decoded.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "bergy/engine/reading.h"
#include "bergy/scan.h"

namespace bergy {

/// Opens the remote files of a scan before their turn, so that many requests are in flight however few
/// threads decode.
class Lookahead {
 public:
  explicit Lookahead(std::shared_ptr<const ScanContext> context) : context_(std::move(context)) {}

  /// Call for each task, in order, before the scan starts. Its parts end before the part `end`.
  void add(const ScanTask& task, size_t end);
  /// Call, from any thread, before a part is read.
  void reach(size_t part);

 private:
  struct Entry {
    std::string location;
    int64_t size = 0;
    size_t end = 0;
    std::shared_ptr<InputFile> file;
  };

  std::shared_ptr<const ScanContext> context_;
  std::mutex mutex_;
  std::unordered_set<std::string> delete_files_;
  std::vector<Entry> entries_;
  size_t released_ = 0;
  size_t reached_ = 0;
  size_t opened_ = 0;
};

}  // namespace bergy
