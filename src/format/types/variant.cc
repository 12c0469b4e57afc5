#include "bergy/spec/variant.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy::variant {
namespace {

// The low two bits of a value's first byte.
constexpr size_t kShortString = 1;
constexpr size_t kObject = 2;
constexpr size_t kArray = 3;

constexpr size_t kVersion = 1;
constexpr size_t kLongestShortString = 63;
constexpr size_t kMostSmallItems = 255;
constexpr size_t kMostSharing = 16;
constexpr uint8_t kLargestScale = 38;

[[noreturn, gnu::noinline]] void throw_cut_short() { throw CorruptFileError("a variant is cut short"); }

std::string_view take(std::string_view& bytes, size_t size) {
  if (size > bytes.size()) throw_cut_short();
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

[[gnu::always_inline]] inline size_t take_number(std::string_view& bytes, size_t width) {
  if (width == 1) return static_cast<uint8_t>(take(bytes, 1)[0]);
  size_t number = 0;
  std::memcpy(&number, take(bytes, width).data(), width);
  return number;
}

void put_number(std::string& out, size_t number, size_t width) {
  if (width == 1) return out.push_back(static_cast<char>(number));
  out.append(reinterpret_cast<const char*>(&number), width);
}

/// Keys and most strings are too short to repay a call.
bool is_variant_text(std::string_view text) {
  constexpr size_t kShortText = 32;
  const auto is_ascii = [](uint8_t byte) { return byte < 0x80; };
  return (text.size() <= kShortText && std::ranges::all_of(text, is_ascii)) || is_valid_utf8(text);
}

size_t width_of(size_t number) { return std::max<size_t>((std::bit_width(number) + 7) / 8, 1); }

/// Lists the object's members, and returns the bytes that their offsets point into.
std::string_view read_object(std::string_view bytes, const Dictionary& dictionary, std::vector<Slot>& slots) {
  const size_t header = take_number(bytes, 1);
  if ((header & 3) != kObject) throw CorruptFileError("a variant has shredded fields, but is not an object");
  const size_t offset_width = ((header >> 2) & 3) + 1;
  const size_t id_width = ((header >> 4) & 3) + 1;
  const size_t count = take_number(bytes, (header & 0x40) != 0 ? 4 : 1);
  std::string_view ids = take(bytes, count * id_width);
  slots.reserve(slots.size() + count);
  for (size_t member = 0; member < count; ++member) {
    const size_t id = take_number(ids, id_width);
    slots.push_back({dictionary.key(id), id, take_number(bytes, offset_width)});
  }
  const size_t size = take_number(bytes, offset_width);
  return take(bytes, size);
}

std::string_view read_array(std::string_view bytes, std::vector<Slot>& slots) {
  const size_t header = take_number(bytes, 1);
  const size_t width = ((header >> 2) & 3) + 1;
  const size_t count = take_number(bytes, (header & 0x10) != 0 ? 4 : 1);
  for (size_t item = 0; item < count; ++item) slots.push_back({.offset = take_number(bytes, width)});
  const size_t size = take_number(bytes, width);
  return take(bytes, size);
}

Node read_primitive(std::string_view bytes) {
  constexpr size_t kCounted = SIZE_MAX;
  constexpr std::array<size_t, 21> kSizes = {0, 0, 0, 1, 2,        4,        8, 8, 5, 9, 17,
                                             4, 8, 8, 4, kCounted, kCounted, 8, 8, 8, 16};
  const size_t header = take_number(bytes, 1);
  const size_t detail = header >> 2;
  const bool is_short = (header & 3) == kShortString;
  if (!is_short && detail >= kSizes.size()) throw CorruptFileError("a variant has a value of no known type");
  const size_t size = is_short ? detail : kSizes[detail];
  const std::string_view payload = take(bytes, size == kCounted ? take_number(bytes, 4) : size);
  return {.type = is_short ? Primitive::kString : static_cast<Primitive>(detail), .payload = payload};
}

void check_primitive(Primitive type, std::string_view payload) {
  if (type == Primitive::kString && !is_variant_text(payload))
    throw CorruptFileError("a variant has a string that is not valid UTF-8");
  if (is_decimal(type) && static_cast<uint8_t>(payload[0]) > kLargestScale)
    throw CorruptFileError("a variant has a decimal whose scale is out of range");
}

/// Offsets that share a value could describe far more than the bytes hold.
void spend(size_t& bytes_left, size_t size) {
  if (size > bytes_left) throw CorruptFileError("a variant's values overlap");
  bytes_left -= size;
}

void check_value(std::string_view bytes, const Dictionary& dictionary, int depth, size_t& bytes_left) {
  if (depth > kDeepest)
    throw CorruptFileError(formatted("a variant is nested too deeply: more than {} levels", kDeepest));
  const Node node = parse(bytes, dictionary);
  if (node.kind == Node::Kind::kPrimitive) {
    check_primitive(node.type, node.payload);
    return spend(bytes_left, node.payload.size());
  }
  spend(bytes_left, node.slots.size());
  for (const Slot& slot : node.slots) check_value(node.item(slot), dictionary, depth + 1, bytes_left);
}

}  // namespace

Node parse(std::string_view value, const Dictionary& dictionary) {
  if (value.empty()) throw_cut_short();
  const size_t basic_type = static_cast<uint8_t>(value[0]) & 3U;
  if (basic_type <= kShortString) return read_primitive(value);
  Node node{.kind = basic_type == kObject ? Node::Kind::kObject : Node::Kind::kArray};
  node.payload =
      basic_type == kObject ? read_object(value, dictionary, node.slots) : read_array(value, node.slots);
  return node;
}

bool is_decimal(Primitive type) { return type >= Primitive::kDecimal4 && type <= Primitive::kDecimal16; }

bool is_primitive(std::string_view value) { return (static_cast<uint8_t>(value[0]) & 3U) <= kShortString; }

std::string_view own_bytes(std::string_view value, const Node& node) {
  return value.substr(0, node.payload.data() + node.payload.size() - value.data());
}

void validate(std::string_view value, const Dictionary& dictionary) {
  size_t bytes_left = value.size() * kMostSharing;
  check_value(value, dictionary, 0, bytes_left);
}

Dictionary::Dictionary(std::string_view metadata) : metadata_(metadata) {
  const size_t header = take_number(metadata, 1);
  if ((header & 0x0f) != kVersion) throw CorruptFileError("a variant's metadata is not of version 1");
  const size_t width = (header >> 6) + 1;
  const size_t count = take_number(metadata, width);
  if (count == 0) return;
  std::string_view offsets = take(metadata, (count + 1) * width);
  size_t start = take_number(offsets, width);
  take(metadata, start);
  keys_.reserve(count);
  for (uint32_t id = 0; id < count; ++id) {
    const size_t end = take_number(offsets, width);
    keys_.push_back(take(metadata, end - start));
    if (!is_variant_text(keys_.back())) throw CorruptFileError("a variant has a key that is not valid UTF-8");
    start = end;
  }
}

std::string_view Dictionary::key(uint32_t id) const {
  if (id >= keys_.size()) throw CorruptFileError("a variant has a key that its metadata lacks");
  return keys_[id];
}

uint32_t Dictionary::id_of(std::string_view key) {
  // A few keys are looked through sooner than they are hashed.
  constexpr size_t kMostKeysSearched = 48;
  if (keys_.size() < kMostKeysSearched) {
    const auto id = static_cast<uint32_t>(std::ranges::find(keys_, key) - keys_.begin());
    if (id < keys_.size()) return id;
    keys_.push_back(key);
    grown_ = true;
    return id;
  }
  if (ids_.empty()) {
    for (uint32_t id = 0; id < keys_.size(); ++id) ids_.emplace(keys_[id], id);
  }
  const auto [entry, is_new] = ids_.try_emplace(key, keys_.size());
  if (is_new) keys_.push_back(key);
  grown_ |= is_new;
  return entry->second;
}

std::string Dictionary::encode() const {
  if (!grown_) return std::string(metadata_);
  std::string text;
  for (const std::string_view key : keys_) text += key;
  const size_t width = width_of(std::max(text.size(), keys_.size()));
  std::string out;
  out.reserve(1 + ((keys_.size() + 2) * width) + text.size());
  put_number(out, kVersion | ((width - 1) << 6), 1);
  put_number(out, keys_.size(), width);
  size_t offset = 0;
  put_number(out, offset, width);
  for (const std::string_view key : keys_) put_number(out, offset += key.size(), width);
  out += text;
  return out;
}

std::string encode_primitive(Primitive type, std::string_view payload) {
  std::string out;
  if (type == Primitive::kString && payload.size() <= kLongestShortString) {
    put_number(out, kShortString | (payload.size() << 2), 1);
  } else {
    put_number(out, static_cast<size_t>(type) << 2, 1);
    if (type == Primitive::kString || type == Primitive::kBinary) put_number(out, payload.size(), 4);
  }
  out += payload;
  return out;
}

std::string encode_object_header(std::span<const Slot> slots, size_t size) {
  const size_t id_width = width_of(slots.empty() ? 0 : std::ranges::max(slots, {}, &Slot::id).id);
  const size_t offset_width = width_of(size);
  const bool is_large = slots.size() > kMostSmallItems;
  std::string out;
  // With room for the items too.
  out.reserve(5 + (slots.size() * (id_width + offset_width)) + offset_width + std::min<size_t>(size, 256));
  put_number(out, kObject | ((offset_width - 1) << 2) | ((id_width - 1) << 4) | (is_large ? 0x40 : 0), 1);
  put_number(out, slots.size(), is_large ? 4 : 1);
  for (const Slot& slot : slots) put_number(out, slot.id, id_width);
  for (const Slot& slot : slots) put_number(out, slot.offset, offset_width);
  put_number(out, size, offset_width);
  return out;
}

std::string encode_array_header(std::span<const Slot> slots, size_t size) {
  const size_t width = width_of(size);
  const bool is_large = slots.size() > kMostSmallItems;
  std::string out;
  put_number(out, kArray | ((width - 1) << 2) | (is_large ? 0x10 : 0), 1);
  put_number(out, slots.size(), is_large ? 4 : 1);
  for (const Slot& slot : slots) put_number(out, slot.offset, width);
  put_number(out, size, width);
  return out;
}

std::string encode_array(std::span<const std::string> elements) {
  std::vector<Slot> slots;
  std::string values;
  for (const std::string& element : elements) {
    slots.push_back({.offset = values.size()});
    values += element;
  }
  return encode_array_header(slots, values.size()) + values;
}

std::string encode_object(std::span<const Member> members, std::string_view others, Dictionary& dictionary) {
  // Members are in the order of their keys, but their values may lie in any, so those of `others` stay put.
  std::vector<Slot> slots;
  slots.reserve(members.size() + 4);
  std::string values(others.empty() ? others : read_object(others, dictionary, slots));
  const bool are_sorted = !slots.empty() && std::ranges::is_sorted(members, {}, &Member::key);
  std::erase_if(slots, [&](const Slot& slot) {
    if (are_sorted) return std::ranges::binary_search(members, slot.key, {}, &Member::key);
    return std::ranges::find(members, slot.key, &Member::key) != members.end();
  });
  for (const Member& member : members) {
    if (member.value.empty()) continue;
    slots.push_back({member.key, dictionary.id_of(member.key), values.size()});
    values += member.value;
  }
  std::ranges::sort(slots, {}, &Slot::key);
  return encode_object_header(slots, values.size()) + values;
}

}  // namespace bergy::variant
