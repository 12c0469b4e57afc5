// Edits the entries of a table's statistics, and keeps the members that bergy does not know.
#include "table/statistics_files.h"

#include "base/json.h"

namespace bergy::table {

StatisticsFile with_path(const StatisticsFile& file, const std::string& path) {
  JsonWriter out;
  out.begin_object();
  JsonDocument(file.json).root().for_each_member([&](std::string_view key, Json value) {
    key == "statistics-path" ? out.key(key).string(path) : out.key(key).raw(value.to_text());
  });
  return {file.snapshot_id, path, out.end_object().finish()};
}

}  // namespace bergy::table
