#include "format/puffin/deletion_vector.h"

#include "base/bytes/byte_order.h"
#include "base/bytes/compression.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"

namespace bergy {
namespace {

constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";

[[noreturn]] void fail(const std::string& reason) { throw CorruptFileError("the deletion vector " + reason); }

template <typename Number>
Number take_number(std::string_view& bytes) {
  if (bytes.size() < sizeof(Number)) fail("is cut short");
  const auto number = read_little_endian<Number>(bytes);
  bytes.remove_prefix(sizeof number);
  return number;
}

// Roaring's readers check lengths but trust the containers, and using a malformed one is undefined.
void validate_bitmaps(std::string_view bytes) {
  int64_t previous_key = -1;
  for (auto count = take_number<uint64_t>(bytes); count > 0; --count) {
    // Of two bitmaps with one key Roaring keeps the last, which would bring deleted rows back.
    const int64_t key = take_number<uint32_t>(bytes);
    if (key <= previous_key) fail("is malformed");
    previous_key = key;
    const size_t size = roaring::api::roaring_bitmap_portable_deserialize_size(bytes.data(), bytes.size());
    if (size == 0) fail("is cut short");
    const roaring::Roaring bitmap = roaring::Roaring::readSafe(bytes.data(), size);
    if (!roaring::api::roaring_bitmap_internal_validate(&bitmap.roaring, nullptr)) fail("is malformed");
    bytes.remove_prefix(size);
  }
}

}  // namespace

void for_each_position(const PositionSet& positions, uint64_t begin, uint64_t end,
                       const std::function<void(std::span<const uint64_t>)>& visit) {
  // A copy of a range costs far less than Roaring's iterator does for each of its values.
  constexpr uint64_t kSpan = 1 << 16;
  std::vector<uint64_t> run;
  for (auto next = positions.begin(); begin < end && next.move_equalorlarger(begin) && *next < end;
       begin += kSpan) {
    begin = *next;
    PositionSet part;
    part.addRange(begin, std::min(begin + kSpan, end));
    part &= positions;
    run.resize(part.cardinality());
    part.toUint64Array(run.data());
    visit(run);
  }
}

PositionSet decode_deletion_vector(std::string_view blob) {
  if (blob.size() < 12 || read_big_endian(blob) != blob.size() - 8) fail("does not have the recorded length");
  const std::string_view body = blob.substr(4, blob.size() - 8);
  if (!body.starts_with(kVectorMagic)) fail("does not start with its magic bytes");
  if (crc32(body) != read_big_endian(blob.substr(blob.size() - 4))) fail("does not match its checksum");
  const std::string_view bitmaps = body.substr(kVectorMagic.size());
  try {
    validate_bitmaps(bitmaps);
    return PositionSet::readSafe(bitmaps.data(), bitmaps.size());
  } catch (const std::runtime_error&) {
    fail("is malformed");
  }
}

std::string encode_deletion_vector(PositionSet positions) {
  positions.runOptimize();
  positions.shrinkToFit();
  std::string body(kVectorMagic);
  body.resize(body.size() + positions.getSizeInBytes());
  positions.write(body.data() + kVectorMagic.size());

  std::string blob;
  append_big_endian(blob, static_cast<uint32_t>(body.size()));
  blob += body;
  append_big_endian(blob, crc32(body));
  return blob;
}

DeletionVectorFile::Range DeletionVectorFile::add(std::string referenced_data_file,
                                                  const PositionSet& positions) {
  const PuffinBlob& blob =
      puffin_.add({.type = "deletion-vector-v1",
                   .fields = {field_ids::kPos},
                   .properties = {{"referenced-data-file", std::move(referenced_data_file)},
                                  {"cardinality", std::to_string(positions.cardinality())}}},
                  encode_deletion_vector(positions));
  return {blob.offset, blob.size};
}

}  // namespace bergy
