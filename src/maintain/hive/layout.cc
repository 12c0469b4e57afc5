#include "maintain/hive/layout.h"

#include <algorithm>
#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "base/text.h"
#include "bergy/spec/schemas.h"
#include "bergy/storage/hive_paths.h"
#include "catalog/metadata_files.h"

namespace bergy::maintain {
namespace {

/// Whether a folder of this name is the work of Delta Lake, Hudi or Hive's transactional tables.
bool shows_transactions(const std::string& name) {
  const bool is_hives =
      name.starts_with("delta_") || name.starts_with("delete_delta_") || name.starts_with("base_");
  return name == "_delta_log" || name == ".hoodie" ||
         (is_hives && name.find('=') == std::string::npos && name.back() >= '0' && name.back() <= '9');
}

/// The data files below a folder, each with the folders between, in order of name.
std::vector<std::pair<SourceFile, std::vector<std::string>>> data_files_in(FileIO& io,
                                                                           const std::string& folder) {
  std::vector<ListedFile> listed = io.list_tree(folder);
  std::ranges::sort(listed, {}, &ListedFile::location);
  std::vector<std::pair<SourceFile, std::vector<std::string>>> files;
  for (const ListedFile& file : listed) {
    std::vector<std::string> parts = split(file.location.substr(folder.size() + 1), '/');
    const auto is_hidden = [](const std::string& part) {
      return part.starts_with('.') || (part.starts_with('_') && part.find('=') == std::string::npos);
    };
    if (const auto log = std::ranges::find_if(parts.begin(), parts.end() - 1, shows_transactions);
        log != parts.end() - 1)
      throw UnsupportedError(formatted("{} holds {}, so its files are not its rows", folder, *log));
    // An earlier try may have left a metadata folder.
    if (file.size == 0 || std::ranges::any_of(parts, is_hidden) ||
        (parts.size() > 1 && parts.front() == "metadata"))
      continue;
    parts.pop_back();
    files.emplace_back(SourceFile{file.location, file.size}, std::move(parts));
  }
  return files;
}

/// `unknown` for a type that the files describe better.
Type type_from_hive(const std::string& name) {
  static const std::map<std::string, std::string> kNames{{"tinyint", "int"}, {"smallint", "int"},
                                                         {"bigint", "long"}, {"varchar", "string"},
                                                         {"char", "string"}, {"timestamp", "timestamptz"}};
  const std::string word = name.substr(0, name.find('('));
  try {
    return parse_type(kNames.contains(word) ? kNames.at(word) : name);
  } catch (const Error&) {
    return types::unknown();
  }
}

void refuse_iceberg_table(FileIO& io, const std::string& folder) {
  const std::vector<catalog::MetadataFileName> files = catalog::list_metadata_files(io, folder + "/metadata");
  if (files.empty()) return;
  std::string message = formatted(
      "{} is an Iceberg table already, and its files are not its rows; use register_table or bergy copy",
      folder);
  // Only the user can tell what a migration left before its commit from a new table of another catalog.
  if (std::ranges::all_of(files, [](const catalog::MetadataFileName& file) { return file.version == 0; })) {
    message += formatted(
        ". If a migration of it was interrupted, and no catalog has the table, remove "
        "{}/metadata/*.metadata.json",
        folder);
  }
  throw InvalidInputError(message);
}

}  // namespace

HiveSource list_hive_folder(FileIO& io, const std::string& folder) {
  HiveSource source{absolute_location(folder)};
  if (!io.exists(source.location + '/'))
    throw NotFoundError(formatted("there is no folder {}", source.location));
  refuse_iceberg_table(io, source.location);
  for (auto& [file, folders] : data_files_in(io, source.location)) {
    std::vector<Field> keys;
    for (auto& [key, value] : folder_values(folders)) {
      keys.push_back({.name = std::move(key)});
      file.values.push_back(std::move(value));
    }
    if (source.files.empty()) source.partition_keys = keys;
    if (keys != source.partition_keys)
      throw InvalidInputError(formatted("{} and {} lie under different partition keys",
                                        source.files.front().location, file.location));
    source.files.push_back(std::move(file));
  }
  return source;
}

HiveSource list_hive_table(FileIO& io, const table::HiveTable& table) {
  HiveSource source{absolute_location(table.location)};
  for (const auto& [name, type] : table.partition_keys)
    source.partition_keys.push_back({.name = name, .type = type_from_hive(type)});
  for (const auto& [name, type] : table.columns)
    source.columns.push_back({.name = name, .type = type_from_hive(type)});
  const auto partitions = table.partition_keys.empty()
                              ? std::vector{table::HiveTable::Partition{{}, table.location}}
                              : table.partitions;
  std::vector<std::vector<SourceFile>> found(partitions.size());
  parallel_for_files(source.location, partitions.size(), [&](size_t i) {
    for (auto& [file, folders] : data_files_in(io, absolute_location(partitions[i].location))) {
      std::ranges::transform(partitions[i].values, std::back_inserter(file.values), hive_partition_value);
      found[i].push_back(std::move(file));
    }
  });
  for (auto& files : found) std::ranges::move(files, std::back_inserter(source.files));
  return source;
}

Type infer_partition_type(const HiveSource& source, size_t key) {
  std::set<std::string> values;
  for (const SourceFile& file : source.files) {
    if (file.values[key]) values.insert(*file.values[key]);
  }
  return bergy::infer_partition_type(values);
}

}  // namespace bergy::maintain
