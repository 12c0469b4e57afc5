#include "table/locations.h"

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/random.h"
#include "base/text.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/transforms.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

std::string folder_from(const TableMetadata& metadata, std::initializer_list<std::string_view> keys,
                        std::string_view usual_name) {
  for (const std::string_view key : keys) {
    const std::string folder = string_property(metadata.properties, key, "");
    if (!folder.empty()) return std::string(without_trailing_slashes(folder));
  }
  return formatted("{}/{}", without_trailing_slashes(metadata.location), usual_name);
}

/// Twenty bits of the name's hash as `0101/0110/1001/10110010`, which spreads keys over a store's shards.
std::string entropy_folders(std::string_view file_name) {
  const auto hash = static_cast<uint32_t>(hash_bytes(file_name));
  return formatted("{:04b}/{:04b}/{:04b}/{:08b}", (hash >> 16) & 15, (hash >> 12) & 15, (hash >> 8) & 15,
                   hash & 255);
}

}  // namespace

DataLocations::DataLocations(const TableMetadata& metadata)
    : folder_(data_folder(metadata)),
      write_id_(random_uuid()),
      hashed_(bool_property(metadata.properties, "write.object-storage.enabled", false)),
      partitioned_paths_(!hashed_ ||
                         bool_property(metadata.properties, "write.object-storage.partitioned-paths", true)) {
}

std::string DataLocations::next(std::string_view partition_path, FileFormat format, FileContent content) {
  const std::string name =
      formatted("{:05}-{}{}.{}", count_++, write_id_, content == FileContent::kData ? "" : "-deletes",
                to_lower(to_string(format)));
  const std::string folder = hashed_ ? formatted("{}/{}", folder_, entropy_folders(name)) : folder_;
  if (!partitioned_paths_) return formatted("{}-{}", folder, name);
  if (partition_path.empty()) return formatted("{}/{}", folder, name);
  return formatted("{}/{}/{}", folder, partition_path, name);
}

std::string data_folder(const TableMetadata& metadata) {
  return folder_from(metadata, {"write.data.path", "write.object-storage.path", "write.folder-storage.path"},
                     "data");
}

std::string metadata_folder(const TableMetadata& metadata) {
  return folder_from(metadata, {"write.metadata.path"}, "metadata");
}

}  // namespace bergy::table
