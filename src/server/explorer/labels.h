// Spells values and partitions so that no two read alike. All the text is UTF-8, and of a length to show.
#pragma once

#include <string>
#include <vector>

#include "bergy/spec/manifests.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::server {

std::string showable(std::string text);

/// A string is in SQL's quotes unless it is one plain word.
std::string value_label(const Value& value, const Type& type);
/// `1 to 5`, or `1` if both are alike.
std::string span_label(const std::string& lower, const std::string& upper);

/// Both are empty if the file is not partitioned.
struct PartitionLabel {
  /// Such as `region=eu, id_bucket=3`.
  std::string named;
  /// Such as `eu, 3`.
  std::string values;
};
PartitionLabel partition_label(const TableMetadata& metadata, int32_t spec_id, std::span<const Value> values);

/// Such as `placed_at_day 2026-03-01 to 2026-03-04, region eu or NULL`.
std::string ranges_label(const TableMetadata& metadata, const ManifestFile& manifest);

}  // namespace bergy::server
