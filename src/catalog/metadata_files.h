// What the catalogs that write metadata files themselves have in common.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/catalog.h"

namespace bergy::catalog {

inline constexpr std::string_view kVersionHintFile = "version-hint.text";

/// The name of a metadata file, taken apart.
struct MetadataFileName {
  std::string name;
  /// From `v7.metadata.json` or `00007-<uuid>.metadata.json`; nothing for another name.
  std::optional<int64_t> version;
  /// The first form, which only a commit can have made.
  bool is_sequential = false;
};

/// Nothing unless it ends in `.metadata.json` or `.metadata.json.gz`, and is not hidden.
std::optional<MetadataFileName> parse_metadata_file_name(std::string_view name);
/// 0 if the file's name has none.
int64_t metadata_version(std::string_view location);
/// In order of version.
std::vector<MetadataFileName> list_metadata_files(FileIO& io, const std::string& folder);

/// The N of `vN.metadata.json`, and nothing for any other file.
std::optional<int64_t> sequential_version(std::string_view location);

/// `.metadata.json` or `.gz.metadata.json`, by `write.metadata.compression-codec`.
std::string_view metadata_extension(const Properties& properties);
/// A new name in `folder` for the version after `current`, which is empty for a new table or view.
std::string next_metadata_location(const std::string& current, const std::string& folder,
                                   const Properties& properties);
/// The same for metadata that is put in the place of `current`: after every version in its own log too.
std::string replacement_location(const std::string& current, const std::string& folder,
                                 const TableMetadata& next);
/// Compressed if the name says so.
std::string encode_metadata(std::string json, std::string_view location);

/// A table's current metadata file is missing or damaged.
class UnreadableMetadataError : public CorruptFileError {
 public:
  UnreadableMetadataError(const std::string& message, std::string file)
      : CorruptFileError(message), location(std::move(file)) {}
  std::string location;
};

TableState read_table(std::string name, const std::string& metadata_location, std::shared_ptr<FileIO> io);

/// Nothing if the file is gone or damaged, as one may be that is not current.
std::optional<TableState> read_table_if_whole(std::string name, const std::string& metadata_location,
                                              std::shared_ptr<FileIO> io);

/// A commit's result, before it is stored.
struct NextMetadata {
  std::shared_ptr<const TableMetadata> metadata;
  /// To delete once the commit has landed, oldest first.
  std::vector<std::string> expired_files;
};

/// Checks the commit's base and requirements against `current`, applies its updates, and extends the
/// metadata log. Throws StaleBaseError.
NextMetadata apply_commit(const table::TableCommit& commit, const std::optional<TableState>& current);

}  // namespace bergy::catalog
