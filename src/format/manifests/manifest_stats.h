// Decodes the column statistics of a manifest entry, skipping the columns that no one wants.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "bergy/data_file.h"
#include "format/avro/binary.h"

namespace bergy {

/// Turns a manifest entry's six maps of statistics into a FileStats, keeping only the wanted columns.
/// Most of a manifest's bytes pass through here, so it allocates nothing per entry.
class StatsDecoder {
 public:
  using Count = int64_t ColumnStats::*;
  using Bound = std::optional<std::string_view> ColumnStats::*;

  /// All columns, if `wanted` is absent.
  explicit StatsDecoder(const std::optional<std::vector<int32_t>>& wanted);

  /// `map` is the writer's schema for it, an array of pairs.
  void read(avro::Decoder& in, const avro::Node& map, Count member);
  void read(avro::Decoder& in, const avro::Node& map, Bound member);

  /// Replaces `out` with what was read since the last call.
  void finish(FileStats& out);

 private:
  static constexpr int32_t kUnwanted = -1;

  template <typename Member, typename ReadValue>
  void read_map(avro::Decoder& in, const avro::Node& map, Member member, const ReadValue& read_value);
  int32_t slot_of(int64_t field_id);
  int32_t slot_of_rare(int64_t field_id);
  int32_t add_slot(int32_t field_id);

  bool wants_all_;
  std::vector<ColumnStats> slots_;
  std::vector<int32_t> slot_by_small_id_;
  std::unordered_map<int64_t, int32_t> slot_by_large_id_;
};

}  // namespace bergy
