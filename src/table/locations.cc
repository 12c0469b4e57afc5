#include "table/locations.h"

#include <format>

#include "format/manifest.h"
#include "format/random.h"
#include "format/text.h"
#include "format/transforms.h"
#include "storage/paths.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

std::string folder_from(const format::TableMetadata& metadata, std::initializer_list<std::string_view> keys,
                        std::string_view usual_name) {
  for (const std::string_view key : keys) {
    const std::string folder = string_property(metadata.properties, key, "");
    if (!folder.empty()) return std::string(storage::without_trailing_slashes(folder));
  }
  return std::format("{}/{}", storage::without_trailing_slashes(metadata.location), usual_name);
}

/// Twenty bits of the name's hash as `0101/0110/1001/10110010`, which spreads keys over a store's shards.
std::string entropy_folders(std::string_view file_name) {
  const auto hash = static_cast<uint32_t>(format::hash_bytes(file_name));
  return std::format("{:04b}/{:04b}/{:04b}/{:08b}", (hash >> 16) & 15, (hash >> 12) & 15, (hash >> 8) & 15,
                     hash & 255);
}

}  // namespace

DataLocations::DataLocations(const format::TableMetadata& metadata)
    : folder_(data_folder(metadata)),
      write_id_(format::random_uuid()),
      hashed_(bool_property(metadata.properties, "write.object-storage.enabled", false)),
      partitioned_paths_(!hashed_ ||
                         bool_property(metadata.properties, "write.object-storage.partitioned-paths", true)) {
}

std::string DataLocations::next(std::string_view partition_path, FileFormat format, FileContent content) {
  const std::string name =
      std::format("{:05}-{}{}.{}", count_++, write_id_, content == FileContent::kData ? "" : "-deletes",
                  format::to_lower(format::to_string(format)));
  const std::string folder = hashed_ ? std::format("{}/{}", folder_, entropy_folders(name)) : folder_;
  if (!partitioned_paths_) return std::format("{}-{}", folder, name);
  if (partition_path.empty()) return std::format("{}/{}", folder, name);
  return std::format("{}/{}/{}", folder, partition_path, name);
}

std::string data_folder(const format::TableMetadata& metadata) {
  return folder_from(metadata, {"write.data.path", "write.object-storage.path", "write.folder-storage.path"},
                     "data");
}

std::string metadata_folder(const format::TableMetadata& metadata) {
  return folder_from(metadata, {"write.metadata.path"}, "metadata");
}

}  // namespace bergy::table
