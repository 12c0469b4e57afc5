#include "data/read/parquet/pages/decrypted_chunk.h"

#include <arrow/buffer.h>
#include <parquet/types.h>

#include <cstring>

#include "base/bytes/byte_order.h"
#include "base/bytes/compression.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "format/avro/binary.h"
#include "format/encryption/file_key.h"

namespace bergy::data {
namespace {

/// In Thrift's compact protocol: the field with the next id follows, and is an i32. Its numbers are spelt as
/// Avro's.
constexpr char kNextNumberField = 0x15;

int32_t read_number_field(avro::Decoder& in) {
  if (in.read_fixed(1).front() != kNextNumberField) throw CorruptFileError("a page's header lacks a field");
  return in.read_int();
}

/// The buffer is the stream's own, which never gives the same bytes twice.
std::span<char> writable(const arrow::Buffer& bytes) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  return {const_cast<char*>(bytes.data_as<char>()), static_cast<size_t>(bytes.size())};
}

}  // namespace

arrow::Result<std::string_view> DecryptedChunk::Peek(int64_t /*size*/) {
  if (header_.empty()) ARROW_RETURN_NOT_OK(as_status([&] { read_header(); }));
  return std::string_view(header_);
}

arrow::Result<std::shared_ptr<arrow::Buffer>> DecryptedChunk::Read(int64_t /*size*/) {
  if (!header_.empty()) return arrow::Buffer::FromString(std::exchange(header_, {}));
  std::shared_ptr<arrow::Buffer> page;
  ARROW_RETURN_NOT_OK(as_status([&] { page = read_page(); }));
  if (!std::exchange(is_at_dictionary_, false)) ++page_;
  return page;
}

Module DecryptedChunk::module(Module::Kind of_dictionary, Module::Kind of_data) const {
  return {is_at_dictionary_ ? of_dictionary : of_data, row_group_, column_, page_};
}

std::shared_ptr<arrow::Buffer> DecryptedChunk::read_stored(int64_t size) {
  if (size > bytes_left()) throw_not_authentic("a page");
  return unwrap(ChunkStream::Read(size));
}

void DecryptedChunk::read_header() {
  if (bytes_left() < kModuleOverhead) return;
  const int64_t size = read_little_endian<uint32_t>(unwrap(ChunkStream::Peek(kModuleLengthBytes)));
  const std::shared_ptr<arrow::Buffer> stored = read_stored(kModuleLengthBytes + size);
  const std::string_view header = cipher_.open(
      module(Module::Kind::kDictionaryPageHeader, Module::Kind::kDataPageHeader), writable(*stored));

  // A header starts with the page's type, its size before compression, and its stored size.
  avro::Decoder in(header);
  const int32_t type = read_number_field(in);
  read_number_field(in);
  std::string plain(header.substr(0, header.size() - in.remaining()));
  stored_page_bytes_ = read_number_field(in);
  avro::Encoder(plain += kNextNumberField).write_long(stored_page_bytes_ - kModuleOverhead);
  plain += in.rest();

  checksum_ =
      in.rest().starts_with(kNextNumberField) ? std::optional<uint32_t>(read_number_field(in)) : std::nullopt;
  level_bytes_ = 0;
  if (type == parquet::PageType::DATA_PAGE_V2) {
    in.read_fixed(1);  // Its own header begins, with three counts and the encoding.
    for (int field = 0; field < 4; ++field) read_number_field(in);
    level_bytes_ = read_number_field(in);
    level_bytes_ += read_number_field(in);
  }
  if (level_bytes_ < 0 || stored_page_bytes_ < level_bytes_ + kModuleOverhead)
    throw CorruptFileError("a page is too short to be encrypted");
  header_ = std::move(plain);
}

std::shared_ptr<arrow::Buffer> DecryptedChunk::read_page() {
  std::shared_ptr<arrow::Buffer> stored = read_stored(stored_page_bytes_);
  if (stored->size() == 0) return stored;  // It was skipped.
  const std::span<char> bytes = writable(*stored);
  // Java leaves the levels of such a page plain, in front of the module; Arrow encrypts them with the values.
  const auto starts_with_module = [&] {
    return read_little_endian<uint32_t>(std::string_view(*stored)) == stored->size() - kModuleLengthBytes;
  };
  const int64_t plain_levels = level_bytes_ > 0 && !starts_with_module() ? level_bytes_ : 0;
  if (plain_levels > 0) {
    // All that vouches for them is the checksum in the header.
    if (!checksum_) throw UnsupportedError("its pages have levels that are not authenticated");
    if (crc32(std::string_view(*stored)) != checksum_) throw_not_authentic("a page");
  }
  const std::string_view plain = cipher_.open(module(Module::Kind::kDictionaryPage, Module::Kind::kDataPage),
                                              bytes.subspan(plain_levels));
  constexpr int64_t kStart = kModuleLengthBytes + kNonceBytes;
  std::memmove(bytes.data() + kStart, bytes.data(), plain_levels);
  return arrow::SliceBuffer(stored, kStart, plain_levels + std::ssize(plain));
}

}  // namespace bergy::data
