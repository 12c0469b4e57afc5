#include "data/read/parquet/pages/chunk_stream.h"

#include <arrow/buffer.h>
#include <parquet/column_reader.h>

#include <algorithm>
#include <utility>

#include "bergy/arrow/status.h"

namespace bergy::data {

arrow::Result<std::string_view> ChunkStream::Peek(int64_t size) {
  size = std::min(size, end_ - position_);
  if (size <= 0) return std::string_view();
  if (position_ + size > buffer_end_) ARROW_RETURN_NOT_OK(as_status([&] { fill(size); }));
  return std::string_view(*buffer_).substr(position_ - buffer_start_, size);
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ChunkStream::Read(int64_t size) {
  size = std::clamp<int64_t>(size, 0, end_ - position_);
  auto bytes = std::make_shared<arrow::Buffer>(std::string_view(""));
  if (!std::exchange(discards_, false) && size > 0) {
    ARROW_RETURN_NOT_OK(ChunkStream::Peek(size));
    bytes = arrow::SliceBuffer(buffer_, position_ - buffer_start_, size);
  }
  position_ += size;
  return bytes;
}

arrow::Result<int64_t> ChunkStream::Read(int64_t size, void* out) {
  ARROW_ASSIGN_OR_RAISE(const std::string_view bytes, Peek(size));
  position_ += std::ssize(bytes);
  return static_cast<int64_t>(bytes.copy(static_cast<char*>(out), bytes.size()));
}

void ChunkStream::fill(int64_t size) {
  // Reads end where the blocks that checksums cover do, so that each block is read once.
  const int64_t step = file_.is_remote() ? 1 << 20 : 64 << 10;
  const int64_t wanted_end = position_ + size + parquet::kDefaultPageHeaderSize;
  const int64_t end = std::min(end_, (wanted_end + step - 1) / step * step);
  std::shared_ptr<arrow::Buffer> buffer = unwrap(arrow::AllocateBuffer(end - position_));
  const std::span<char> out(buffer->mutable_data_as<char>(), end - position_);
  const size_t kept = position_ < buffer_end_
                          ? std::string_view(*buffer_).copy(out.data(), out.size(), position_ - buffer_start_)
                          : 0;
  file_.read_at(position_ + static_cast<int64_t>(kept), out.subspan(kept));
  buffer_ = std::move(buffer);
  buffer_start_ = position_;
  buffer_end_ = end;
}

}  // namespace bergy::data
