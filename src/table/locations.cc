#include "table/locations.h"

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/random.h"
#include "base/runtime/warnings.h"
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

/// `namespace/table`, by which a policy or a catalog's signer tells whose file it is in a folder that is not
/// the table's. Empty if `folder` starts with the table's location, which is Java's test too.
std::string table_context(std::string_view table_location, std::string_view folder) {
  const std::string_view location = without_trailing_slashes(table_location);
  if (folder.starts_with(location)) return "";
  const std::vector<std::string> names =
      split(is_local(location) ? local_path(location) : object_path(location).key, '/');
  std::vector<std::string> last(names.end() - std::min<ptrdiff_t>(2, std::ssize(names)), names.end());
  std::erase(last, "");
  return join(last, "/");
}

}  // namespace

DataLocations::DataLocations(const TableMetadata& metadata)
    : folder_(data_folder(metadata)),
      write_id_(random_uuid()),
      hashed_(bool_property(metadata.properties, "write.object-storage.enabled", false)),
      // A partition's folder would show values of an encrypted table's rows.
      partitioned_paths_(
          !metadata.is_encrypted() &&
          (!hashed_ || bool_property(metadata.properties, "write.object-storage.partitioned-paths", true))) {
  if (hashed_) context_ = table_context(metadata.location, folder_);
  for (const std::string_view key : {"write.location-provider.impl", "write.py-location-provider.impl"}) {
    if (first_property(metadata.properties, {key}))
      warn(formatted("bergy cannot run the class in the table property {}, so new files go below {}", key,
                     folder_));
  }
}

std::string DataLocations::next(std::string_view partition_path, FileFormat format, FileContent content) {
  const std::string name =
      formatted("{:05}-{}{}.{}", count_++, write_id_, content == FileContent::kData ? "" : "-deletes",
                to_lower(to_string(format)));
  const std::string path =
      partitioned_paths_ && !partition_path.empty() ? formatted("{}/{}", partition_path, name) : name;
  if (!hashed_) return formatted("{}/{}", folder_, path);
  const std::string folder = formatted("{}/{}", folder_, entropy_folders(path));
  if (!context_.empty()) return formatted("{}/{}/{}", folder, context_, path);
  return formatted("{}{}{}", folder, partitioned_paths_ ? "/" : "-", path);
}

std::string data_folder(const TableMetadata& metadata) {
  return folder_from(metadata, {"write.data.path", "write.object-storage.path", "write.folder-storage.path"},
                     "data");
}

std::string metadata_folder(const TableMetadata& metadata) {
  return folder_from(metadata, {"write.metadata.path"}, "metadata");
}

}  // namespace bergy::table
