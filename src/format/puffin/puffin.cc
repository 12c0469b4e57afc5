#include "format/puffin/puffin.h"

#include "base/bytes/byte_order.h"
#include "base/json.h"
#include "bergy/error.h"

namespace bergy {
namespace {

constexpr std::string_view kPuffinMagic = "PFA1";

void append_footer(std::string& file, const std::string& json) {
  file.append(kPuffinMagic).append(json);
  append_little_endian(file, static_cast<uint32_t>(json.size()));
  file.append(4, '\0').append(kPuffinMagic);  // No flag is set: the footer is not compressed.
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

PuffinWriter::PuffinWriter() : bytes_(kPuffinMagic) {}

const PuffinBlob& PuffinWriter::add(PuffinBlob blob, std::string_view bytes) {
  blob.offset = std::ssize(bytes_);
  blob.size = std::ssize(bytes);
  bytes_ += bytes;
  return blobs_.emplace_back(std::move(blob));
}

std::string PuffinWriter::finish() {
  JsonWriter out;
  out.begin_object().key("blobs").begin_array();
  for (const PuffinBlob& blob : blobs_) {
    write_blob_members(out.begin_object(), blob);
    out.key("offset").integer(blob.offset).key("length").integer(blob.size).end_object();
  }
  out.end_array().key("properties").properties({{"created-by", "bergy " BERGY_VERSION}}).end_object();
  const int64_t blobs_end = std::ssize(bytes_);
  append_footer(bytes_, out.finish());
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

std::string with_moved_references(std::string_view file,
                                  const std::function<std::string(const std::string&)>& move) {
  constexpr size_t kEnding = 12;
  constexpr size_t kFrame = kEnding + (2 * kPuffinMagic.size());
  uint32_t size = 0;
  if (file.size() >= kFrame) size = read_little_endian<uint32_t>(file.substr(file.size() - kEnding));
  if (!file.ends_with(kPuffinMagic) || file.size() < kFrame + size)
    throw CorruptFileError("it has no Puffin footer");
  if ((file[file.size() - 8] & 1) != 0) throw UnsupportedError("its Puffin footer is compressed");
  const size_t start = file.size() - kEnding - size;
  const JsonDocument footer(file.substr(start, size));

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
  std::string moved(file.substr(0, start - kPuffinMagic.size()));
  append_footer(moved, out.end_array().end_object().finish());
  return moved;
}

}  // namespace bergy
