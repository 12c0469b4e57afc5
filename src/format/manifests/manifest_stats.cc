#include "format/manifests/manifest_stats.h"

#include "format/avro/record_plan.h"

namespace bergy {
namespace {

using avro::Kind;

constexpr int32_t kLargeId = 1 << 16;

// As the specification has it. A few writers make the pairs or their members optional.
bool has_plain_pairs(const avro::Node& map) {
  const avro::Node& pair = map.children[0];
  const auto is_plain = [](const avro::Node& node) {
    return node.kind != Kind::kUnion && node.kind != Kind::kNull;
  };
  return is_plain(pair) && is_plain(pair.children[0]) && is_plain(pair.children[1]);
}

void skip_bounds(avro::Decoder& in, int64_t count) {
  while (count > 0) {
    // Nearly every id and length takes one byte. An odd length is negative, and is left to the decoder.
    const std::string_view bytes = in.rest();
    size_t at = 0;
    for (; count > 0 && at + 2 <= bytes.size(); --count) {
      const auto length = static_cast<uint8_t>(bytes[at + 1]);
      if (((bytes[at] & 0x80) | (length & 0x81)) != 0) break;
      at += 2 + (length / 2);
    }
    in.read_fixed(at);
    if (count-- == 0) return;
    in.read_long();
    in.read_bytes();
  }
}

}  // namespace

StatsDecoder::StatsDecoder(const std::optional<std::vector<int32_t>>& wanted) : wants_all_(!wanted) {
  if (!wanted) return;
  for (const int32_t field_id : *wanted) {
    if (slot_of(field_id) == kUnwanted) add_slot(field_id);
  }
}

int32_t StatsDecoder::add_slot(int32_t field_id) {
  const auto slot = static_cast<int32_t>(slots_.size());
  slots_.push_back({field_id});
  if (field_id < 0 || field_id >= kLargeId) return slot_by_large_id_[field_id] = slot;
  if (field_id >= std::ssize(slot_by_small_id_)) slot_by_small_id_.resize(field_id + 1, kUnwanted);
  return slot_by_small_id_[field_id] = slot;
}

inline int32_t StatsDecoder::slot_of(int64_t field_id) {
  const int32_t slot =
      static_cast<uint64_t>(field_id) < slot_by_small_id_.size() ? slot_by_small_id_[field_id] : kUnwanted;
  if (slot != kUnwanted || (!wants_all_ && static_cast<uint64_t>(field_id) < kLargeId)) return slot;
  return slot_of_rare(field_id);
}

int32_t StatsDecoder::slot_of_rare(int64_t field_id) {
  if (const auto found = slot_by_large_id_.find(field_id); found != slot_by_large_id_.end())
    return found->second;
  return wants_all_ && field_id == static_cast<int32_t>(field_id) ? add_slot(static_cast<int32_t>(field_id))
                                                                  : kUnwanted;
}

template <typename Member, typename ReadValue>
void StatsDecoder::read_map(avro::Decoder& in, const avro::Node& map, Member member,
                            const ReadValue& read_value) {
  if (has_plain_pairs(map)) {
    size_t missing = wants_all_ ? SIZE_MAX : slots_.size();
    // Sizes are for people, so only a reader of everything gets them.
    if constexpr (std::is_same_v<Member, Count>) {
      if (!wants_all_ && member == &ColumnStats::size_in_bytes) missing = 0;
    }
    while (int64_t count = in.read_item_count()) {
      for (; count > 0 && missing > 0; --count) {
        const int32_t slot = slot_of(in.read_long());
        const auto value = read_value();
        if (slot == kUnwanted) continue;
        slots_[slot].*member = value;
        --missing;
      }
      if constexpr (std::is_same_v<Member, Count>) {
        in.skip_longs(2 * count);
      } else {
        skip_bounds(in, count);
      }
    }
    return;
  }
  avro::for_each_item(in, map, [&](const avro::Node& pair) {
    const int32_t slot =
        in.read_branch(pair.children[0]).kind == Kind::kNull ? kUnwanted : slot_of(in.read_long());
    if (in.read_branch(pair.children[1]).kind == Kind::kNull) return;
    const auto value = read_value();
    if (slot != kUnwanted) slots_[slot].*member = value;
  });
}

void StatsDecoder::read(avro::Decoder& in, const avro::Node& map, Count member) {
  read_map(in, map, member, [&] { return in.read_long(); });
}

void StatsDecoder::read(avro::Decoder& in, const avro::Node& map, Bound member) {
  read_map(in, map, member, [&] { return in.read_bytes(); });
}

void StatsDecoder::finish(FileStats& out) {
  out.clear();
  for (ColumnStats& slot : slots_) {
    const bool has_count =
        slot.size_in_bytes >= 0 || slot.value_count >= 0 || slot.null_count >= 0 || slot.nan_count >= 0;
    if (has_count || slot.lower_bound || slot.upper_bound) out.add(slot);
    slot = {slot.field_id};
  }
}

}  // namespace bergy
