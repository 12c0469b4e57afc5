// Turns a stored variant into DuckDB's VARIANT, keeping the type of each value.
#pragma once

#include <duckdb.hpp>
#include <duckdb/common/types/variant.hpp>
#include <duckdb/function/scalar/variant_utils.hpp>

#include <optional>
#include <string_view>
#include <unordered_set>

namespace bergy::sql {

/// Sets a row of a flat VARIANT vector from Parquet's encoding, which must have passed `variant::validate`.
/// Each value keeps its type, so that VariantEncoder gives it back; DuckDB's own decoder turns binary and
/// decimals into other types. Throws UnsupportedError for a value that DuckDB would take for another.
///
/// DuckDB has no nanoseconds with a zone. They become TIMESTAMP_NS in UTC, with a copy that nothing refers
/// to: a TIMESTAMPTZ at the same offset, by which HiddenZones knows them.
void decode_variant(std::string_view metadata, std::string_view value, duckdb::Vector& out,
                    duckdb::idx_t row);

/// Tells which nanoseconds of a row have a zone.
class HiddenZones {
 public:
  HiddenZones(const duckdb::UnifiedVariantVectorData& source, duckdb::idx_t row)
      : source_(source), row_(row) {}

  bool has_zone(uint32_t value) const;
  /// The same, for the value or any inside it.
  bool has_zone_within(uint32_t value) const;

 private:
  const duckdb::UnifiedVariantVectorData& source_;
  duckdb::idx_t row_;
  mutable std::optional<std::unordered_set<uint32_t>> offsets_;
};

}  // namespace bergy::sql
