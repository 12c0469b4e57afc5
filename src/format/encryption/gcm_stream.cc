#include "format/encryption/gcm_stream.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "base/bytes/byte_order.h"
#include "base/bytes/ciphers.h"
#include "base/bytes/fingerprint.h"
#include "base/formatted.h"
#include "bergy/error.h"

namespace bergy {
namespace {

/// The only size that Java reads. Nothing authenticates the header, so bergy takes no other either.
constexpr int64_t kPlainBlockBytes = 1 << 20;
constexpr int64_t kOverheadBytes = kSealBytes;
constexpr int64_t kStoredBlockBytes = kPlainBlockBytes + kOverheadBytes;
constexpr std::string_view kStreamHeader("AGS1\0\0\x10\0", 8);
constexpr int64_t kHeaderBytes = kStreamHeader.size();

std::string block_context(const FileKey& key, int64_t index) {
  return key.aad_prefix + little_endian(static_cast<int32_t>(index));
}

/// Where the blocks of a stream lie.
class StreamLayout {
 public:
  StreamLayout(const FileKey& key, int64_t stored_size) : stored_size_(stored_size) {
    if (key.file_length != stored_size) {
      throw CorruptFileError(formatted("it has {} bytes, and was written with {}; it was changed or replaced",
                                       stored_size, key.file_length.value_or(0)));
    }
    if (stored_size < kHeaderBytes + kOverheadBytes || block(block_count() - 1).size < kOverheadBytes)
      throw CorruptFileError("no AES-GCM stream has its size");
  }

  int64_t block_count() const {
    return (stored_size_ - kHeaderBytes + kStoredBlockBytes - 1) / kStoredBlockBytes;
  }
  int64_t plain_size() const { return stored_size_ - kHeaderBytes - (block_count() * kOverheadBytes); }
  ByteRange block(int64_t index) const {
    const int64_t offset = kHeaderBytes + (index * kStoredBlockBytes);
    return {offset, std::min(kStoredBlockBytes, stored_size_ - offset)};
  }

 private:
  int64_t stored_size_;
};

void check_stream_header(std::string_view start) {
  if (!start.starts_with(kStreamHeader))
    throw CorruptFileError("it does not start as an AES-GCM stream does; it was changed or replaced");
}

std::string_view open_stream_block(const FileKey& key, int64_t index, std::span<char> stored) {
  const auto plain = unseal_in_place(key.key, stored, block_context(key, index));
  if (!plain) throw_not_authentic(formatted("its block {}", index));
  return {plain->data(), plain->size()};
}

class GcmOutput final : public OutputFile {
 public:
  GcmOutput(FileKey key, std::unique_ptr<OutputFile> file) : key_(std::move(key)), file_(std::move(file)) {
    file_->write(kStreamHeader);
  }

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, kPlainBlockBytes - block_.size());
      bytes.remove_prefix(part.size());
      if (block_.append(part).size() == kPlainBlockBytes) end_block();
    }
  }
  void close() override {
    if (!block_.empty() || count_ == 0) end_block();
    file_->close();
  }

 private:
  void end_block() {
    file_->write(seal(key_.key, block_, block_context(key_, count_++)));
    block_.clear();
  }

  FileKey key_;
  std::unique_ptr<OutputFile> file_;
  std::string block_;
  int64_t count_ = 0;
};

class GcmInput final : public InputFile {
 public:
  GcmInput(FileKey key, std::shared_ptr<InputFile> file, int64_t trailer_bytes)
      : key_(std::move(key)), file_(std::move(file)), layout_(key_, file_->size() - trailer_bytes) {}

  int64_t size() override { return layout_.plain_size(); }
  bool is_remote() const override { return file_->is_remote(); }
  std::string version() override { return version_under(key_, *file_); }

  void read_at(int64_t offset, std::span<char> out) override {
    if (offset < 0 || std::ssize(out) > size() - offset) throw CorruptFileError("the file ends too soon");
    while (!out.empty()) {
      const std::shared_ptr<const Block> found = block(offset / kPlainBlockBytes);
      const size_t count = found->plain.copy(out.data(), out.size(), offset % kPlainBlockBytes);
      offset += static_cast<int64_t>(count);
      out = out.subspan(count);
    }
  }

  Prefetched prefetch(std::span<const ByteRange> ranges) override {
    std::vector<ByteRange> stored;
    for (const ByteRange range : ranges) {
      if (range.offset < 0 || range.size <= 0 || range.size > size() - range.offset) continue;
      const int64_t start = start_of_read(range.offset / kPlainBlockBytes);
      stored.push_back({start, layout_.block((range.end() - 1) / kPlainBlockBytes).end() - start});
    }
    return file_->prefetch(stored);
  }

 private:
  struct Block {
    int64_t index = 0;
    std::string bytes;
    std::string_view plain;
  };

  /// The header is read with the first block, since each read may be a request.
  int64_t start_of_read(int64_t index) const { return index == 0 ? 0 : layout_.block(index).offset; }

  std::shared_ptr<const Block> block(int64_t index) {
    // A few, since several threads may each be reading their own part.
    constexpr size_t kBlocksKept = 4;
    std::unique_lock lock(mutex_);
    for (const auto& kept : recent_) {
      if (kept->index == index) return kept;
    }
    lock.unlock();
    const ByteRange range = layout_.block(index);
    const auto read = std::make_shared<Block>();
    read->index = index;
    read->bytes.resize(range.end() - start_of_read(index));
    file_->read_at(start_of_read(index), read->bytes);
    if (index == 0) check_stream_header(read->bytes);
    read->plain = open_stream_block(key_, index, std::span(read->bytes).last(range.size));
    lock.lock();
    if (recent_.size() == kBlocksKept) recent_.pop_front();
    return recent_.emplace_back(read);
  }

  FileKey key_;
  std::shared_ptr<InputFile> file_;
  StreamLayout layout_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<const Block>> recent_;
};

}  // namespace

int64_t gcm_stream_size(int64_t plain_size) {
  const int64_t blocks = std::max<int64_t>(1, (plain_size + kPlainBlockBytes - 1) / kPlainBlockBytes);
  return kHeaderBytes + plain_size + (blocks * kOverheadBytes);
}

std::string encrypt_stream(const FileKey& key, std::string_view plain) {
  std::string stored(kStreamHeader);
  const int64_t size = gcm_stream_size(std::ssize(plain));
  stored.reserve(size);
  for (int64_t index = 0; std::ssize(stored) < size; ++index)
    append_sealed(stored, key.key, plain.substr(index * kPlainBlockBytes, kPlainBlockBytes),
                  block_context(key, index));
  return stored;
}

std::string decrypt_stream(const FileKey& key, std::string stored) {
  const StreamLayout layout(key, std::ssize(stored));
  check_stream_header(stored);
  for (int64_t index = 0; index < layout.block_count(); ++index) {
    const ByteRange block = layout.block(index);
    std::ranges::copy(open_stream_block(key, index, std::span(stored).subspan(block.offset, block.size)),
                      stored.begin() + (index * kPlainBlockBytes));
  }
  stored.resize(layout.plain_size());
  return stored;
}

std::unique_ptr<OutputFile> encrypting_stream(FileKey key, std::unique_ptr<OutputFile> file) {
  return std::make_unique<GcmOutput>(std::move(key), std::move(file));
}

std::unique_ptr<InputFile> decrypting_stream(FileKey key, std::shared_ptr<InputFile> file,
                                             int64_t trailer_bytes) {
  return std::make_unique<GcmInput>(std::move(key), std::move(file), trailer_bytes);
}

std::string version_under(const FileKey& key, InputFile& file) {
  const std::string version = file.version();
  const Fingerprint print = fingerprint(key.key + key.aad_prefix);
  return version.empty() ? "" : formatted("{} key {:016x}{:016x}", version, print.high, print.low);
}

}  // namespace bergy
