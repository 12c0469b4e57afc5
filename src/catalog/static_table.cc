#include "catalog/static_table.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "catalog/metadata_files.h"
#include "catalog/moved.h"
#include "format/text.h"
#include "storage/paths.h"

namespace bergy::catalog {
namespace {

using Files = std::vector<MetadataFileName>;

/// Finds the current metadata file among those of one folder.
class NewestFinder {
 public:
  NewestFinder(std::shared_ptr<storage::FileIO> io, std::string folder, Files files)
      : io_(std::move(io)), folder_(std::move(folder)), files_(std::move(files)) {}

  std::string find() const {
    std::set<std::string> names = hinted();
    if (names.empty()) names = without_ancestors(highest_of_each_kind());
    if (names.size() == 1) return path_of(*names.begin());
    throw InvalidInputError(std::format(
        "cannot tell which metadata file in {} is the current one; give the path of one of these: {}",
        folder_, format::join(std::vector(names.begin(), names.end()), ", ")));
  }

 private:
  std::string path_of(std::string_view name) const { return std::format("{}/{}", folder_, name); }
  std::shared_ptr<const format::TableMetadata> read(const std::string& name) const {
    return read_table("", path_of(name), io_).metadata;
  }

  template <typename Test>
  Files select(Test test) const {
    Files chosen;
    std::ranges::copy_if(files_, std::back_inserter(chosen), test);
    return chosen;
  }

  static std::set<std::string> highest(const Files& files) {
    std::set<std::string> names;
    for (const MetadataFileName& file : files) {
      if (file.version == files.back().version) names.insert(file.name);
    }
    return names;
  }

  /// A hint holds a version, which may be behind, or a file's name without its extension.
  std::set<std::string> hinted() const {
    if (!io_->exists(path_of(kVersionHintFile))) return {};
    const std::string hint(format::trim(io_->read_all(path_of(kVersionHintFile))));
    const std::optional<int64_t> version =
        format::parse_integer(hint.starts_with('v') ? hint.substr(1) : hint);
    const Files sequential = select([](const MetadataFileName& file) { return file.is_sequential; });
    if (version && !sequential.empty()) {
      if (sequential.back().version >= version) return highest(sequential);
      throw NotFoundError(std::format("{} names version {}, but the newest metadata file there is {}",
                                      path_of(kVersionHintFile), *version, sequential.back().name));
    }
    return highest(select([&](const MetadataFileName& file) {
      return version ? file.version == version : file.name == hint || file.name.starts_with(hint + ".");
    }));
  }

  std::set<std::string> highest_of_each_kind() const {
    std::set<std::string> names =
        highest(select([](const MetadataFileName& file) { return file.is_sequential; }));
    names.merge(highest(select([](const MetadataFileName& file) { return !file.version; })));
    const Files numbered =
        select([](const MetadataFileName& file) { return file.version && !file.is_sequential; });
    // Two first versions mean that a table was dropped, and another made in its folder.
    const bool several_tables = numbered.size() > 1 && numbered[0].version == numbered[1].version;
    std::map<std::string, Files> by_table;
    for (const MetadataFileName& file : numbered) {
      by_table[several_tables ? read(file.name)->table_uuid : ""].push_back(file);
    }
    for (const auto& [uuid, files] : by_table) names.merge(highest(files));
    return names;
  }

  std::set<std::string> without_ancestors(const std::set<std::string>& names) const {
    if (names.size() == 1) return names;
    std::set<std::string> heads = names;
    for (const std::string& name : names) {
      try {
        const auto metadata = read(name);
        for (const format::MetadataLogEntry& entry : metadata->metadata_log) {
          heads.erase(std::string(storage::file_name_of(entry.metadata_file)));
        }
      } catch (const CorruptFileError&) {
        // It stays a candidate, for the user to judge.
      }
    }
    return heads.empty() ? names : heads;
  }

  std::shared_ptr<storage::FileIO> io_;
  std::string folder_;
  Files files_;
};

std::string find_metadata_file(const std::shared_ptr<storage::FileIO>& io, const std::string& path) {
  if (!storage::is_local(path) && parse_metadata_file_name(storage::file_name_of(path))) return path;
  if (!io->exists(path)) throw NotFoundError(std::format("there is no table at {}: it does not exist", path));
  if (!io->exists(path + "/")) return path;
  for (const std::string& folder : {path + "/metadata", path}) {
    Files files = list_metadata_files(*io, folder);
    if (!files.empty()) return NewestFinder(io, folder, std::move(files)).find();
  }
  throw NotFoundError(std::format("there is no table at {}: it has no metadata/*.metadata.json", path));
}

}  // namespace

table::TableState load_static_table(const std::string& location, bool allow_moved_paths,
                                    std::shared_ptr<storage::FileIO> io) {
  // A local copy is read as that, and never from the bucket that it came from.
  if (allow_moved_paths && storage::is_local(location)) io = storage::local_file_io();
  const std::string file = find_metadata_file(io, storage::absolute_location(location));
  table::TableState table = read_table(location, file, io);
  if (allow_moved_paths) table.io = moved_file_io(table, "");
  return table;
}

}  // namespace bergy::catalog
