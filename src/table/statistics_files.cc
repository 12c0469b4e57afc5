// Edits the entries of a table's statistics, and keeps the members that bergy does not know.
#include "table/statistics_files.h"

#include "base/json.h"

namespace bergy::table {
namespace {

std::string with_member(const std::string& entry, std::string_view name, const std::string& json) {
  JsonWriter out;
  out.begin_object();
  JsonDocument(entry).root().for_each_member(
      [&](std::string_view key, Json value) { out.key(key).raw(key == name ? json : value.to_text()); });
  return out.end_object().finish();
}

}  // namespace

StatisticsFile with_path(const StatisticsFile& file, const std::string& path) {
  return {file.snapshot_id, path, with_member(file.json, "statistics-path", json_string(path))};
}

std::string with_file_size(const std::string& entry, int64_t bytes) {
  return with_member(entry, "file-size-in-bytes", std::to_string(bytes));
}

}  // namespace bergy::table
