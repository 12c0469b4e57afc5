#include "format/puffin/puffin.h"

#include "base/bytes/byte_order.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy {
namespace {

constexpr std::string_view kPuffinMagic = "PFA1";

constexpr uint32_t kFooterIsCompressed = 1;

void append_footer(std::string& file, const std::string& json, bool is_compressed = false) {
  const std::string payload = compress(is_compressed ? Codec::kLz4Frame : Codec::kNone, json);
  file.append(kPuffinMagic).append(payload);
  append_little_endian(file, static_cast<uint32_t>(payload.size()));
  append_little_endian<uint32_t>(file, is_compressed ? kFooterIsCompressed : 0);
  file.append(kPuffinMagic);
}

struct Footer {
  /// The file up to the footer.
  std::string_view blobs;
  std::string json;
};

Footer read_footer(std::string_view file) {
  constexpr size_t kEnding = 12;
  constexpr size_t kFrame = kEnding + (2 * kPuffinMagic.size());
  uint32_t size = 0;
  if (file.size() >= kFrame) size = read_little_endian<uint32_t>(file.substr(file.size() - kEnding));
  if (!file.ends_with(kPuffinMagic) || file.size() < kFrame + size)
    throw CorruptFileError("it has no Puffin footer");
  const auto flags = read_little_endian<uint32_t>(file.substr(file.size() - 8));
  if ((flags & ~kFooterIsCompressed) != 0)
    throw UnsupportedError(
        formatted("its Puffin footer has flags that the specification reserves: {:#x}", flags));
  const size_t start = file.size() - kEnding - size;
  std::string buffer;
  return {file.substr(0, start - kPuffinMagic.size()),
          std::string(
              decompress(flags == 0 ? Codec::kNone : Codec::kLz4Frame, file.substr(start, size), buffer))};
}

std::optional<Codec> blob_codec_named(std::string_view name) {
  if (name == "lz4") return Codec::kLz4Frame;
  return name == "zstd" ? std::optional(Codec::kZstd) : std::nullopt;
}

void write_blob_members(JsonWriter& out, const PuffinBlob& blob) {
  out.key("type").string(blob.type).key("fields").begin_array();
  for (const int32_t id : blob.fields) out.integer(id);
  out.end_array()
      .key("snapshot-id")
      .integer(blob.snapshot_id)
      .key("sequence-number")
      .integer(blob.sequence_number);
  out.key("properties").properties(blob.properties);
}

}  // namespace

PuffinCompression PuffinCompression::of_statistics(const Properties& table_properties) {
  const std::string key = "write.statistics.compression-codec";
  const std::string name = to_lower(string_property(table_properties, key, "none"));
  const std::optional<Codec> codec = name == "none" ? Codec::kNone : blob_codec_named(name);
  if (!codec)
    throw InvalidInputError(formatted("table property {} is '{}'; it must be none, zstd or lz4", key, name));
  // Whoever can read such blobs can read such a footer.
  return {*codec, codec == Codec::kLz4Frame};
}

PuffinWriter::PuffinWriter(PuffinCompression compression) : compression_(compression), bytes_(kPuffinMagic) {}

const PuffinBlob& PuffinWriter::add(PuffinBlob blob, std::string_view bytes) {
  blob.offset = std::ssize(bytes_);
  if (compression_.blobs == Codec::kNone) {
    bytes_ += bytes;
  } else {
    bytes_ += compress(compression_.blobs, bytes);
  }
  blob.size = std::ssize(bytes_) - blob.offset;
  return blobs_.emplace_back(std::move(blob));
}

std::string PuffinWriter::finish() {
  JsonWriter out;
  out.begin_object().key("blobs").begin_array();
  for (const PuffinBlob& blob : blobs_) {
    write_blob_members(out.begin_object(), blob);
    if (compression_.blobs != Codec::kNone)
      out.key("compression-codec").string(compression_.blobs == Codec::kZstd ? "zstd" : "lz4");
    out.key("offset").integer(blob.offset).key("length").integer(blob.size).end_object();
  }
  out.end_array().key("properties").properties({{"created-by", "bergy " BERGY_VERSION}}).end_object();
  const int64_t blobs_end = std::ssize(bytes_);
  append_footer(bytes_, out.finish(), compression_.compresses_footer);
  file_size_ = std::ssize(bytes_);
  footer_size_ = file_size_ - blobs_end;
  return std::move(bytes_);
}

std::string PuffinWriter::statistics_json(int64_t snapshot_id, const std::string& location) const {
  JsonWriter out;
  out.begin_object().key("snapshot-id").integer(snapshot_id).key("statistics-path").string(location);
  out.key("file-size-in-bytes")
      .integer(file_size_)
      .key("file-footer-size-in-bytes")
      .integer(footer_size_)
      .key("blob-metadata")
      .begin_array();
  for (const PuffinBlob& blob : blobs_) {
    write_blob_members(out.begin_object(), blob);
    out.end_object();
  }
  return out.end_array().end_object().finish();
}

void for_each_puffin_blob(std::string_view file, const std::function<void(std::string_view)>& visit) {
  const auto [blobs, json] = read_footer(file);
  const JsonDocument footer(json);
  std::string buffer;
  for (const Json blob : footer.root()["blobs"].items()) {
    const int64_t offset = blob["offset"].as_int64();
    const int64_t size = blob["length"].as_int64();
    if (offset < 0 || size < 0 || offset > std::ssize(blobs) - size)
      throw CorruptFileError("its Puffin footer names a blob that lies outside it");
    const std::string name = string_or_empty(blob, "compression-codec");
    const std::optional<Codec> codec = name.empty() ? Codec::kNone : blob_codec_named(name);
    if (!codec) throw UnsupportedError(formatted("it has a blob whose codec is '{}', not lz4 or zstd", name));
    visit(decompress(*codec, blobs.substr(offset, size), buffer));
  }
}

std::string with_moved_references(std::string_view file,
                                  const std::function<std::string(const std::string&)>& move) {
  const auto [blobs, json] = read_footer(file);
  const JsonDocument footer(json);

  JsonWriter out;
  out.begin_object()
      .key("properties")
      .properties(properties_of(footer.root(), "properties"))
      .key("blobs")
      .begin_array();
  for (const Json blob : footer.root()["blobs"].items()) {
    out.begin_object();
    blob.for_each_member([&](std::string_view key, Json value) {
      if (key != "properties") out.key(key).raw(value.to_text());
    });
    Properties properties = properties_of(blob, "properties");
    if (const auto target = properties.find("referenced-data-file"); target != properties.end())
      target->second = move(target->second);
    out.key("properties").properties(properties).end_object();
  }
  std::string moved(blobs);
  append_footer(moved, out.end_array().end_object().finish());
  return moved;
}

}  // namespace bergy
