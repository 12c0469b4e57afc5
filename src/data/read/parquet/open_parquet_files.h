// Lets the parts of a scan that lie in one Parquet file share its footer and what has been verified of it.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "bergy/engine/reading.h"

namespace bergy::data {

struct ParquetSource;

/// Keeps the last few files open, and counts what is met in them. Safe to share between threads.
class OpenParquetFiles {
 public:
  /// Errors lack the path.
  std::shared_ptr<const ParquetSource> open(const ScanContext& context, const DataFile& file);

  void count(int64_t ReadCounts::* what, int64_t amount);
  ReadCounts counts();

 private:
  ReadCounts counts_;
  std::mutex mutex_;
  std::deque<std::pair<std::string, std::shared_ptr<const ParquetSource>>> by_path_;
};

}  // namespace bergy::data
