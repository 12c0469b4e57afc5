#include "format/avro/container.h"

#include <array>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/bytes/byte_order.h"
#include "base/formatted.h"
#include "base/random.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy::avro {
namespace {

constexpr std::string_view kMagic = "Obj\x01";
constexpr size_t kSyncSize = 16;
// Avro has no checksum for the header, nor for deflated blocks. But the sync marker may be any 16 bytes, so
// ours are these, random ones, and the header's CRC-32. They also say that a CRC-32 follows each deflate
// stream. Readers ignore bytes there: Avro's own Python library leaves some of zlib's.
constexpr std::string_view kChecksummedSync = "bergy\x01";
constexpr size_t kCrcSize = 4;
constexpr size_t kBlockSize = size_t{256} * 1024;
constexpr size_t kMaxCachedSchemas = 64;
constexpr size_t kMaxCachedFields = 50'000;
// The size of a block does not bound the number of its values that take no bytes.
constexpr size_t kMaxEmptyValues = size_t{1} << 20;
// Few enough for a reader to take, however many such values each has.
constexpr int64_t kEmptyRecordsInABlock = 32;

struct CodecName {
  Codec codec;
  std::string_view in_file;
  std::string_view in_properties;
};

constexpr auto kCodecNames = std::to_array<CodecName>({{Codec::kNone, "null", "uncompressed"},
                                                       {Codec::kDeflate, "deflate", "gzip"},
                                                       {Codec::kSnappy, "snappy", "snappy"},
                                                       {Codec::kZstd, "zstandard", "zstd"}});

std::optional<Codec> find_codec(std::string_view name) {
  for (const CodecName& known : kCodecNames) {
    if (equals_ignoring_case(name, known.in_file) || equals_ignoring_case(name, known.in_properties)) {
      return known.codec;
    }
  }
  return std::nullopt;
}

size_t count_fields(const Node& node) {
  size_t count = node.children.size();
  for (const Node& child : node.children) count += count_fields(child);
  return count;
}

// A table's manifests nearly all have one schema, and parsing it costs more than decoding a small one.
std::shared_ptr<const Node> cached_schema(const std::string& json) {
  static std::mutex mutex;
  static std::unordered_map<std::string, std::shared_ptr<const Node>> schemas;
  const std::scoped_lock lock(mutex);
  if (const auto found = schemas.find(json); found != schemas.end()) return found->second;
  auto schema = std::make_shared<const Node>(parse_schema(json));
  if (count_fields(*schema) > kMaxCachedFields) return schema;
  if (schemas.size() >= kMaxCachedSchemas) schemas.clear();
  return schemas[json] = std::move(schema);
}

std::string_view decompress_block(Codec codec, std::string_view sync, std::string_view bytes,
                                  std::string& buffer) {
  const bool has_crc =
      codec == Codec::kSnappy || (codec == Codec::kDeflate && sync.starts_with(kChecksummedSync));
  if (!has_crc) return decompress(codec, bytes, buffer);
  if (bytes.size() < kCrcSize) Decoder::fail("an Avro block is damaged");
  const uint32_t checksum = read_big_endian(bytes.substr(bytes.size() - kCrcSize));
  bytes = decompress(codec, bytes.substr(0, bytes.size() - kCrcSize), buffer);
  if (crc32(bytes) != checksum) Decoder::fail("an Avro block does not match its checksum");
  return bytes;
}

}  // namespace

ContainerReader::ContainerReader(std::string_view bytes) : file_(bytes) {
  if (!bytes.starts_with(kMagic)) Decoder::fail(bytes.empty() ? "it is empty" : "it is not an Avro file");
  file_.read_fixed(kMagic.size());
  while (int64_t count = file_.read_item_count()) {
    while (count-- > 0) {
      std::string key(file_.read_bytes());
      metadata_[std::move(key)] = file_.read_bytes();
    }
  }
  const std::string_view header = bytes.substr(0, bytes.size() - file_.remaining());
  sync_ = file_.read_fixed(kSyncSize);
  if (sync_.starts_with(kChecksummedSync) &&
      crc32(header) != read_big_endian(sync_.substr(kSyncSize - kCrcSize)))
    Decoder::fail("its Avro header does not match its checksum");

  const auto schema = metadata_.find("avro.schema");
  if (schema == metadata_.end()) Decoder::fail("its Avro header has no schema");
  schema_ = cached_schema(schema->second);
  if (const auto name = metadata_.find("avro.codec"); name != metadata_.end()) {
    const std::optional<Codec> codec = find_codec(name->second);
    if (!codec) throw UnsupportedError(formatted("bergy cannot read the Avro codec '{}'", name->second));
    codec_ = *codec;
  }
}

int64_t ContainerReader::skip_blocks(int64_t most_records) {
  int64_t skipped = 0;
  while (file_.remaining() > 0) {
    Decoder rest = file_;
    const int64_t count = rest.read_long();
    rest.read_bytes();
    if (count < 0 || rest.read_fixed(kSyncSize) != sync_) Decoder::fail("an Avro block is damaged");
    if (count > most_records - skipped) break;
    skipped += count;
    file_ = rest;
  }
  return skipped;
}

std::optional<Block> ContainerReader::next_block() {
  if (file_.remaining() == 0) return std::nullopt;
  const int64_t count = file_.read_long();
  std::string_view bytes = file_.read_bytes();
  if (count < 0 || file_.read_fixed(kSyncSize) != sync_) Decoder::fail("an Avro block is damaged");
  bytes = decompress_block(codec_, sync_, bytes, buffer_);
  const size_t empty_items = schema_->empty_types == 0 ? 0 : kMaxEmptyValues / schema_->empty_types;
  if (static_cast<size_t>(count) > bytes.size() + empty_items)
    Decoder::fail("an Avro block counts more records than its data can hold");
  return Block{count, Decoder(bytes, empty_items)};
}

Compression Compression::from_properties(const Properties& properties, const std::string& prefix) {
  Compression compression;
  if (const auto name = properties.find(prefix + "compression-codec"); name != properties.end()) {
    const std::optional<Codec> codec = find_codec(name->second);
    if (!codec) {
      throw InvalidInputError(
          formatted("the table property {} is '{}'; use gzip, zstd, snappy or uncompressed", name->first,
                    name->second));
    }
    compression.codec = *codec;
  }
  if (const auto level = properties.find(prefix + "compression-level"); level != properties.end()) {
    const std::optional<int64_t> number = parse_integer(level->second);
    if (!number || *number != static_cast<int>(*number)) {
      throw InvalidInputError(
          formatted("the table property {} is '{}', which is not a level", level->first, level->second));
    }
    compression.level = static_cast<int>(*number);
  }
  return compression;
}

ContainerWriter::ContainerWriter(const std::string& schema_json, const Properties& metadata,
                                 Compression compression)
    : compression_(compression), sync_(kChecksummedSync), output_(kMagic) {
  Properties header = metadata;
  header["avro.schema"] = schema_json;
  for (const CodecName& known : kCodecNames) {
    if (known.codec == compression.codec) header["avro.codec"] = known.in_file;
  }
  Encoder out(output_);
  out.write_long(std::ssize(header));
  for (const auto& [key, value] : header) {
    out.write_bytes(key);
    out.write_bytes(value);
  }
  out.write_long(0);
  sync_ += random_bytes(kSyncSize - sync_.size() - kCrcSize);
  append_big_endian(sync_, crc32(output_));
  out.write_fixed(sync_);
}

void ContainerWriter::end_record() {
  ++block_records_;
  if (block_.size() >= kBlockSize || (block_.empty() && block_records_ == kEmptyRecordsInABlock)) end_block();
}

void ContainerWriter::end_block() {
  if (block_records_ == 0) return;
  std::string bytes = compress(compression_.codec, block_, compression_.level);
  if (compression_.codec == Codec::kSnappy || compression_.codec == Codec::kDeflate)
    append_big_endian(bytes, crc32(block_));
  Encoder out(output_);
  out.write_long(std::exchange(block_records_, 0));
  out.write_bytes(bytes);
  out.write_fixed(sync_);
  block_.clear();
}

std::string ContainerWriter::take_output() {
  taken_ += output_.size();
  return std::exchange(output_, {});
}

std::string ContainerWriter::finish() {
  end_block();
  return take_output();
}

}  // namespace bergy::avro
