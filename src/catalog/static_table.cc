#include "catalog/static_table.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/text.h"
#include "catalog/metadata_files.h"
#include "catalog/moved.h"

namespace bergy::catalog {
namespace {

using Files = std::vector<MetadataFileName>;

/// Finds the current metadata file among those of one folder.
class NewestFinder {
 public:
  NewestFinder(std::shared_ptr<FileIO> io, std::string folder, Files files)
      : io_(std::move(io)), folder_(std::move(folder)), files_(std::move(files)) {}

  std::string find() const {
    std::set<std::string> names = hinted();
    if (names.empty()) names = without_ancestors(highest_of_each_kind());
    if (names.size() == 1) return path_of(*names.begin());
    throw InvalidInputError(formatted(
        "cannot tell which metadata file in {} is the current one; give the path of one of these: {}",
        folder_, join(std::vector(names.begin(), names.end()), ", ")));
  }

 private:
  std::string path_of(std::string_view name) const { return formatted("{}/{}", folder_, name); }
  std::shared_ptr<const TableMetadata> read(const std::string& name) const {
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
    const std::string hint(trim(io_->read_all(path_of(kVersionHintFile))));
    const std::optional<int64_t> version = parse_integer(hint.starts_with('v') ? hint.substr(1) : hint);
    const Files sequential = select([](const MetadataFileName& file) { return file.is_sequential; });
    if (version && !sequential.empty()) {
      if (sequential.back().version >= version) return highest(sequential);
      throw NotFoundError(formatted("{} names version {}, but the newest metadata file there is {}",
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
        for (const MetadataLogEntry& entry : metadata->metadata_log) {
          heads.erase(std::string(file_name_of(entry.metadata_file)));
        }
      } catch (const CorruptFileError&) {
        // It stays a candidate, for the user to judge.
      }
    }
    return heads.empty() ? names : heads;
  }

  std::shared_ptr<FileIO> io_;
  std::string folder_;
  Files files_;
};

std::string find_metadata_file(const std::shared_ptr<FileIO>& io, const std::string& path) {
  if (!is_local(path) && parse_metadata_file_name(file_name_of(path))) return path;
  if (!io->exists(path)) throw NotFoundError(formatted("there is no table at {}: it does not exist", path));
  if (!io->exists(path + "/")) return path;
  for (const std::string& folder : {path + "/metadata", path}) {
    Files files = list_metadata_files(*io, folder);
    if (!files.empty()) return NewestFinder(io, folder, std::move(files)).find();
  }
  throw NotFoundError(formatted("there is no table at {}: it has no metadata/*.metadata.json", path));
}

}  // namespace

TableState load_static_table(const std::string& location, bool allow_moved_paths,
                             std::shared_ptr<FileIO> io) {
  const std::string file = find_metadata_file(io, absolute_location(location));
  TableState table = read_table(location, file, io);
  if (allow_moved_paths) table.io = moved_file_io(table);
  return table;
}

}  // namespace bergy::catalog
