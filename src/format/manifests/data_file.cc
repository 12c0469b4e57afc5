// Stores a data file's column statistics, names its format, and tells which file a delete is for.
#include "bergy/data_file.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/schemas.h"

namespace bergy {

ColumnStats FileStats::operator[](size_t index) const {
  const Column& column = columns_[index];
  ColumnStats stats{column.field_id, column.size_in_bytes, column.value_count, column.null_count,
                    column.nan_count};
  const char* bounds = bounds_.data() + column.bounds_offset;
  if (column.lower_size >= 0) stats.lower_bound.emplace(bounds, column.lower_size);
  if (column.upper_size >= 0)
    stats.upper_bound.emplace(bounds + std::max(column.lower_size, 0), column.upper_size);
  return stats;
}

std::optional<ColumnStats> FileStats::find(int32_t field_id) const {
  const auto column = std::ranges::find(columns_, field_id, &Column::field_id);
  if (column == columns_.end()) return std::nullopt;
  return (*this)[column - columns_.begin()];
}

void FileStats::add(const ColumnStats& column) {
  const auto append = [&](std::optional<std::string_view> bound) {
    // Bounds are optional, so one too large to address is left out.
    if (!bound || bounds_.size() + bound->size() > INT32_MAX) return -1;
    bounds_ += *bound;
    return static_cast<int32_t>(bound->size());
  };
  columns_.push_back({column.field_id, static_cast<uint32_t>(bounds_.size()), append(column.lower_bound),
                      append(column.upper_bound), column.size_in_bytes, column.value_count, column.null_count,
                      column.nan_count});
}

void FileStats::clear() {
  columns_.clear();
  bounds_.clear();
}

namespace {

// In the order of FileFormat.
constexpr auto kFormatNames = std::to_array<std::string_view>({"PARQUET", "ORC", "AVRO", "PUFFIN"});

bool has_data_extension(std::string_view path) {
  return path.ends_with(".parquet") || path.ends_with(".orc") || path.ends_with(".avro");
}

}  // namespace

std::string_view to_string(FileFormat format) { return kFormatNames[static_cast<size_t>(format)]; }

FileFormat parse_file_format(std::string_view name) {
  for (size_t i = 0; i < kFormatNames.size(); ++i) {
    if (name == kFormatNames[i] || equals_ignoring_case(name, kFormatNames[i]))
      return static_cast<FileFormat>(i);
  }
  throw UnsupportedError(formatted("unknown file format '{}': bergy knows Parquet, ORC and Avro", name));
}

std::string_view referenced_data_file(const DataFile& deletes) {
  if (deletes.content != FileContent::kPositionDeletes) return {};
  if (!deletes.referenced_data_file.empty()) return deletes.referenced_data_file;
  const std::optional<ColumnStats> paths = deletes.stats.find(field_ids::kDeleteFilePath);
  if (!paths || !paths->lower_bound || paths->lower_bound != paths->upper_bound) return {};
  // Bounds that were cut short without being rounded up are equal too.
  return has_data_extension(*paths->lower_bound) ? *paths->lower_bound : std::string_view();
}

}  // namespace bergy
