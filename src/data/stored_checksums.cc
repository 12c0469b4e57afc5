#include "data/stored_checksums.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "base/bytes/byte_order.h"
#include "base/bytes/compression.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "data/protobuf.h"

namespace bergy::data {
namespace {

constexpr int64_t kBlockBytes = 64 << 10;
constexpr int64_t kChecksumBytes = sizeof(uint32_t);
/// Not UTF-8, so that no text at the end of another writer's file can be taken for it.
constexpr std::string_view kChecksumMagic = "\377bergy\301\001";
/// The number of bytes in the blocks, and the magic.
constexpr int64_t kLocatorBytes = sizeof(int64_t) + kChecksumMagic.size();
/// Has ORC's postscript, whose length is one byte, and that byte.
constexpr int64_t kEndBytes = 256;
constexpr int64_t kLargestCopy = 128 * kBlockBytes;

int64_t blocks_in(int64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

/// How many bytes the format's readers take from the end of a file whose last bytes are `end`.
std::optional<int64_t> footer_size(std::string_view end, FileFormat format) {
  if (format == FileFormat::kParquet && end.size() >= 8 && (end.ends_with("PAR1") || end.ends_with("PARE")))
    return int64_t{8} + read_little_endian<uint32_t>(end.substr(end.size() - 8));
  if (format != FileFormat::kOrc || end.empty()) return std::nullopt;
  const size_t length = static_cast<uint8_t>(end.back());
  if (length >= end.size()) return std::nullopt;
  constexpr uint64_t kFooterLength = 1;
  constexpr uint64_t kMetadataLength = 5;
  const std::string_view postscript = end.substr(end.size() - 1 - length, length);
  const uint64_t footer = protobuf_number(postscript, kFooterLength);
  const uint64_t metadata = protobuf_number(postscript, kMetadataLength);
  if (footer > UINT32_MAX || metadata > UINT32_MAX) return std::nullopt;
  return static_cast<int64_t>(metadata + footer + length + 1);
}

std::string read_range(InputFile& file, int64_t begin, int64_t end) {
  std::string bytes(end - begin, '\0');
  if (!bytes.empty()) file.read_at(begin, bytes);
  return bytes;
}

[[noreturn]] void throw_footer_mismatch() {
  throw CorruptFileError("its footer does not match its checksum; the file is damaged");
}

/// Verifies each block when it is first read. What follows the blocks is in memory, and verified already.
class BlockVerifier final : public VerifiedInput {
 public:
  BlockVerifier(std::shared_ptr<InputFile> file, int64_t body_size, std::string tail)
      : file_(std::move(file)),
        body_size_(body_size),
        tail_(std::move(tail)),
        is_verified_(blocks_in(body_size)) {}

  int64_t size() override { return body_size_ + std::ssize(tail_); }
  bool is_remote() const override { return file_->is_remote(); }

  void read_at(int64_t offset, std::span<char> out) override {
    if (offset < 0 || std::ssize(out) > size() - offset) throw CorruptFileError("the file ends too soon");
    while (!out.empty() && offset < body_size_) {
      const int64_t count = std::min({std::ssize(out), body_size_ - offset, kLargestCopy});
      read_body(offset, out.first(count));
      offset += count;
      out = out.subspan(count);
    }
    if (!out.empty()) tail_.copy(out.data(), out.size(), offset - body_size_);
  }

  Prefetched prefetch(std::span<const ByteRange> ranges) override {
    std::vector<ByteRange> blocks;
    for (const ByteRange range : ranges) {
      if (range.offset < 0 || range.size <= 0 || range.size > body_size_ - range.offset) continue;
      blocks.push_back({block_start(range.offset), block_end(range.end() - 1) - block_start(range.offset)});
    }
    return file_->prefetch(blocks);
  }

  void verify_all() override {
    for (int64_t offset = 0; offset < body_size_; offset += kLargestCopy)
      read_range(*this, offset, std::min(offset + kLargestCopy, body_size_));
  }

 private:
  static int64_t block_start(int64_t offset) { return offset - (offset % kBlockBytes); }
  int64_t block_end(int64_t offset) const { return std::min(block_start(offset) + kBlockBytes, body_size_); }
  std::atomic<bool>& is_verified(int64_t offset) { return is_verified_[offset / kBlockBytes]; }

  /// With one read of the file, since each may be a request.
  void read_body(int64_t offset, std::span<char> out) {
    const int64_t last = offset + std::ssize(out) - 1;
    const int64_t begin = is_verified(offset) ? offset : block_start(offset);
    const int64_t end = is_verified(last) ? last + 1 : block_end(last);
    if (end - begin == std::ssize(out)) return read_and_verify(begin, out);
    const auto blocks = std::make_unique_for_overwrite<char[]>(end - begin);
    read_and_verify(begin, {blocks.get(), static_cast<size_t>(end - begin)});
    std::copy_n(blocks.get() + (offset - begin), out.size(), out.begin());
  }

  /// The range has the whole of each block that it touches, unless that is verified.
  void read_and_verify(int64_t begin, std::span<char> out) {
    file_->read_at(begin, out);
    for (int64_t start = block_start(begin); start < begin + std::ssize(out); start += kBlockBytes) {
      if (is_verified(start)) continue;
      const std::string_view block(out.data() + (start - begin), block_end(start) - start);
      const std::string_view stored =
          std::string_view(tail_).substr(kChecksumBytes * (1 + (start / kBlockBytes)));
      if (crc32(block) != read_little_endian<uint32_t>(stored)) {
        throw CorruptFileError(formatted("bytes {} to {} do not match their checksum; the file is damaged",
                                         start, block_end(start) - 1));
      }
      is_verified(start) = true;
    }
  }

  std::shared_ptr<InputFile> file_;
  int64_t body_size_;
  std::string tail_;
  std::vector<std::atomic<bool>> is_verified_;
};

}  // namespace

void ChecksumBuilder::add(std::string_view bytes) {
  size_ += std::ssize(bytes);
  while (!bytes.empty()) {
    std::string_view block = bytes.substr(0, kBlockBytes - open_block_.size());
    bytes.remove_prefix(block.size());
    if (block.size() < kBlockBytes) block = open_block_.append(block);
    if (block.size() < kBlockBytes) return;
    append_little_endian(checksums_, crc32(block));
    open_block_.clear();
  }
}

std::string ChecksumBuilder::finish(std::string rest, FileFormat format) {
  const size_t footer = rest.size() - footer_size(rest, format).value();
  add(std::string_view(rest).substr(0, footer));
  std::string tail = std::move(checksums_);
  if (!open_block_.empty()) append_little_endian(tail, crc32(open_block_));
  append_little_endian(tail, size_);
  tail.append(kChecksumMagic).append(rest, footer);
  rest.resize(footer);
  append_little_endian(rest, crc32(tail));
  rest += tail;
  return rest;
}

std::shared_ptr<VerifiedInput> open_verified(const std::shared_ptr<InputFile>& file, FileFormat format) {
  if (auto verified = std::dynamic_pointer_cast<VerifiedInput>(file)) return verified;
  if (format == FileFormat::kAvro) return nullptr;
  const int64_t size = file->size();
  const std::optional<int64_t> footer =
      footer_size(read_range(*file, std::max<int64_t>(0, size - kEndBytes), size), format);
  if (!footer || *footer > size - kLocatorBytes) return nullptr;
  const int64_t locator_start = size - *footer - kLocatorBytes;
  const std::string locator = read_range(*file, locator_start, locator_start + kLocatorBytes);
  if (!locator.ends_with(kChecksumMagic)) return nullptr;

  const auto body_size = read_little_endian<int64_t>(locator);
  if (body_size < 0 || body_size > locator_start ||
      body_size + (kChecksumBytes * (1 + blocks_in(body_size))) != locator_start)
    throw_footer_mismatch();
  std::string tail = read_range(*file, body_size, size);
  if (crc32(std::string_view(tail).substr(kChecksumBytes)) != read_little_endian<uint32_t>(tail))
    throw_footer_mismatch();
  return std::make_shared<BlockVerifier>(file, body_size, std::move(tail));
}

std::shared_ptr<InputFile> verified_if_possible(std::shared_ptr<InputFile> file, FileFormat format) {
  if (auto verified = open_verified(file, format)) return verified;
  return file;
}

}  // namespace bergy::data
