#include "catalog/ownership/written_files.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/files/paths.h"
#include "base/text.h"
#include "base/text_patterns.h"
#include "bergy/spec/name_mapping.h"
#include "catalog/metadata_files.h"
#include "table/locations.h"

namespace bergy::catalog {
namespace {

/// In a shape, `9` is any digit.
bool starts_with_shape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::ranges::equal(text.substr(0, shape.size()), shape, [](char c, char wanted) {
           return wanted == '9' ? c >= '0' && c <= '9' : c == wanted;
         });
}

/// What comes before the UUID in a name such as `00000-<uuid>-deletes.parquet`. Nothing for another name.
std::optional<std::string_view> text_before_uuid(std::string_view name) {
  constexpr auto kExtensions =
      std::to_array<std::string_view>({".parquet", ".orc", ".avro", ".puffin", ".stats", ".metadata.json"});
  const bool is_plain = name.find_first_of(" ()") == std::string_view::npos;
  if (!is_plain || std::ranges::none_of(kExtensions, [&](auto end) { return name.ends_with(end); }))
    return std::nullopt;
  const std::optional<size_t> start = find_uuid(name);
  return start ? std::optional(name.substr(0, *start)) : std::nullopt;
}

/// Java, PyIceberg and bergy put a task's number before the UUID, and Trino a query's id. A hash may come
/// first. Spark's `part-00000-<uuid>` is a plain Parquet file, and so is a bare UUID.
bool is_data_file_name(std::string_view name) {
  const std::vector<std::string> parts = split(text_before_uuid(name).value_or(""), '-');
  const auto is_query = [](const std::string& part) { return starts_with_shape(part, "99999999_999999_9"); };
  const auto is_task = [](const std::string& part) {
    return part.size() == 5 && starts_with_shape(part, "99999");
  };
  const auto is_number = [](const std::string& part) {
    return part.find_first_not_of("0123456789abcdef") == std::string::npos;
  };
  return std::ranges::any_of(parts, is_query) ||
         (std::ranges::any_of(parts, is_task) && std::ranges::all_of(parts, is_number));
}

bool is_metadata_name(std::string_view name) {
  const std::optional<MetadataFileName> file = parse_metadata_file_name(name);
  return (file && file->version) || name == kVersionHintFile || text_before_uuid(name);
}

bool lies_in(std::string_view location, const std::string& folder) {
  const Location file(location);
  return Location(folder).contains(file) || Location::real(folder).contains(file);
}

}  // namespace

bool has_imported_files(const TableMetadata& table) {
  // Imported files have no field ids, so every engine stores a mapping of their names.
  return table.properties.contains(std::string(kNameMappingProperty));
}

bool was_written_for(const TableMetadata& table, std::string_view location) {
  const std::string_view name = file_name_of(location);
  if (!has_imported_files(table)) return true;
  if (is_data_file_name(name) &&
      (lies_in(location, table::data_folder(table)) || lies_in(location, table.location + "/data")))
    return true;
  const Location folder(parent_of(location));
  return is_metadata_name(name) && (folder == Location(table::metadata_folder(table)) ||
                                    folder == Location(table.location) / "metadata");
}

bool looks_written(const Location& folder, std::string_view name, const Location& metadata_folder,
                   const Location& data_folder) {
  return (data_folder.contains(folder) && is_data_file_name(name)) ||
         (metadata_folder.contains(folder) && is_metadata_name(name));
}

}  // namespace bergy::catalog
