// Feeds Parquet's page reader the bytes of one column chunk, with few copies.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <memory>

#include "bergy/storage/file_io.h"

namespace bergy::data {

/// It holds little more than one page. Arrow's buffered stream would copy each page, and read those that are
/// skipped.
class ChunkStream : public arrow::io::InputStream {
 public:
  /// `file` must outlive it.
  ChunkStream(InputFile& file, ByteRange range) : file_(file), position_(range.offset), end_(range.end()) {}

  /// The page reader skips a page by reading it. The next read only moves on, and gives no bytes.
  void discard_next_read() { discards_ = true; }

  arrow::Result<std::string_view> Peek(int64_t size) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override;
  arrow::Result<int64_t> Read(int64_t size, void* out) override;
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 protected:
  int64_t bytes_left() const { return end_ - position_; }

 private:
  void fill(int64_t size);

  InputFile& file_;
  int64_t position_;
  int64_t end_;
  std::shared_ptr<arrow::Buffer> buffer_;
  int64_t buffer_start_ = 0;
  int64_t buffer_end_ = 0;
  bool discards_ = false;
};

}  // namespace bergy::data
