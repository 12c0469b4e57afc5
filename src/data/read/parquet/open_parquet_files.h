// Lets the parts of a scan that lie in one Parquet file share its footer and what has been verified of it.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "bergy/engine/reading.h"

namespace bergy::data {

struct ParquetSource;

/// Keeps the last few files open, and counts their row groups. Safe to share between threads.
class OpenParquetFiles {
 public:
  /// Errors lack the path.
  std::shared_ptr<const ParquetSource> open(const ScanContext& context, const DataFile& file);

  void count_row_group(bool is_skipped) {
    ++judged_;
    if (is_skipped) ++skipped_;
  }
  RowGroupCounts counts() const { return {judged_, skipped_}; }

 private:
  std::atomic<int64_t> judged_ = 0;
  std::atomic<int64_t> skipped_ = 0;
  std::mutex mutex_;
  std::deque<std::pair<std::string, std::shared_ptr<const ParquetSource>>> by_path_;
};

}  // namespace bergy::data
