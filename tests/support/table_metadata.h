#pragma once

#include <string>
#include <vector>

#include "bergy/spec/partition_spec.h"
#include "bergy/spec/table_metadata.h"
#include "bergy/spec/values.h"

namespace bergy::test {

/// The metadata of an empty table with one partition spec for each list of terms; the last is the default.
inline TableMetadata metadata_of(const std::vector<Field>& fields,
                                 const std::vector<std::vector<std::string>>& specs = {{}},
                                 int format_version = 2) {
  TableMetadata metadata{.format_version = format_version, .schemas = {{fields}}, .sort_orders = {{}}};
  for (const std::vector<std::string>& terms : specs) {
    metadata.default_spec_id = static_cast<int32_t>(metadata.specs.size());
    PartitionSpec& spec = metadata.specs.emplace_back(metadata.default_spec_id);
    for (const std::string& term : terms) {
      spec.fields.push_back(bind_partition_term(PartitionTerm::parse(term), metadata.schema()));
      spec.fields.back().field_id = ++metadata.last_partition_id;
    }
  }
  return metadata;
}

/// Adds statistics to a file whose `record_count` is set. A NULL bound, or a count of -1, is left out.
inline void add_stats(DataFile& file, const Field& field, const Value& lower, const Value& upper,
                      int64_t null_count = 0, int64_t nan_count = -1) {
  const std::string low = lower.is_null() ? "" : to_bytes(lower, field.type);
  const std::string high = upper.is_null() ? "" : to_bytes(upper, field.type);
  ColumnStats stats{field.id, -1, file.record_count, null_count, nan_count};
  if (!lower.is_null()) stats.lower_bound = low;
  if (!upper.is_null()) stats.upper_bound = high;
  file.stats.add(stats);
}

}  // namespace bergy::test
