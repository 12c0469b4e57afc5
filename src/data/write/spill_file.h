// Keeps batches that do not fit in memory in a temporary file.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "base/bytes/ciphers.h"
#include "bergy/arrow/types.h"

namespace bergy::data {

/// Compressed batches in a local file that has no name, so that not even a crash leaves it behind.
/// They are always encrypted, so no caller has to know whose rows they are. The file is made at the first
/// write. Safe to share between threads.
class SpillFile {
 public:
  struct Block {
    int64_t offset;
    int64_t size;
  };

  /// The system's temporary folder if `directory` is empty.
  explicit SpillFile(std::string directory) : directory_(std::move(directory)) {}
  ~SpillFile();
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;

  Block write(const arrow::RecordBatch& batch);
  BatchPtr read(Block block, const std::shared_ptr<arrow::Schema>& schema) const;

 private:
  void open();
  [[noreturn]] void fail(int error) const;

  std::string directory_;
  ScratchCipher cipher_;
  std::mutex opening_;
  int descriptor_ = -1;
  std::atomic<int64_t> size_ = 0;
};

}  // namespace bergy::data
