#include "catalog/metadata_files.h"

#include <algorithm>

#include "base/bytes/compression.h"
#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/random.h"
#include "base/text.h"
#include "table/properties.h"
#include "table/protection.h"

namespace bergy::catalog {
namespace {

constexpr std::string_view kPlainExtension = ".metadata.json";
constexpr std::string_view kGzipExtension = ".gz.metadata.json";
constexpr std::string_view kOldGzipExtension = ".metadata.json.gz";

/// Gives the files that drop out of the log and may be deleted.
std::vector<std::string> extend_log(TableMetadata& next, const TableState& current) {
  auto& log = next.metadata_log;
  const int64_t time = std::max(current.metadata->last_updated_ms, log.empty() ? 0 : log.back().timestamp_ms);
  log.push_back({.timestamp_ms = time, .metadata_file = current.metadata_location});
  const int64_t limit =
      std::max<int64_t>(1, integer_property(next.properties, "write.metadata.previous-versions-max", 100));
  const auto kept = log.end() - std::min(limit, std::ssize(log));
  std::vector<std::string> expired;
  // Under `gc.enabled=false` another catalog may have the table too, and point to an older version.
  if (bool_property(next.properties, "write.metadata.delete-after-commit.enabled", false) &&
      bool_property(next.properties, "gc.enabled", true)) {
    for (auto entry = log.begin(); entry != kept; ++entry) {
      const std::string& file = entry->metadata_file;
      const bool is_ours = parse_metadata_file_name(file_name_of(file)) &&
                           Location(parent_of(file)) == Location(parent_of(current.metadata_location));
      if (is_ours) expired.push_back(file);
    }
  }
  log.erase(log.begin(), kept);
  return expired;
}

/// It is how every engine begins to replace a table.
bool removes_main(const table::MetadataUpdate& change) {
  const auto* removal = std::get_if<table::update::RemoveSnapshotRef>(&change);
  return removal != nullptr && removal->name == kMainBranch;
}

}  // namespace

std::optional<MetadataFileName> parse_metadata_file_name(std::string_view name) {
  for (const std::string_view extension : {kGzipExtension, kOldGzipExtension, kPlainExtension}) {
    if (!name.ends_with(extension) || name.starts_with('.')) continue;
    const std::string_view stem = name.substr(0, name.size() - extension.size());
    const bool has_v = stem.starts_with('v');
    const auto version = parse_integer(has_v ? stem.substr(1) : stem.substr(0, stem.find('-')));
    // Eight digits are the start of a UUID rather than a version.
    const bool is_version = version >= 0 && (has_v || stem.find('-') != 8);
    return MetadataFileName{.name = std::string(name),
                            .version = is_version ? version : std::nullopt,
                            .is_sequential = has_v && is_version};
  }
  return std::nullopt;
}

int64_t metadata_version(std::string_view location) {
  const std::optional<MetadataFileName> file = parse_metadata_file_name(file_name_of(location));
  return file ? file->version.value_or(0) : 0;
}

std::vector<MetadataFileName> list_metadata_files(FileIO& io, const std::string& folder) {
  std::vector<MetadataFileName> files;
  for (const DirectoryEntry& entry : io.list(folder)) {
    if (entry.is_directory) continue;
    if (auto file = parse_metadata_file_name(entry.name)) files.push_back(std::move(*file));
  }
  std::ranges::sort(files, {},
                    [](const MetadataFileName& file) { return std::tie(file.version, file.name); });
  return files;
}

std::optional<int64_t> sequential_version(std::string_view location) {
  const auto file = parse_metadata_file_name(file_name_of(location));
  return file && file->is_sequential ? file->version : std::nullopt;
}

std::string_view metadata_extension(const Properties& properties) {
  const std::string codec = string_property(properties, "write.metadata.compression-codec", "none");
  return equals_ignoring_case(codec, "gzip") ? kGzipExtension : kPlainExtension;
}

std::string next_metadata_location(const std::string& current, const std::string& folder,
                                   const Properties& properties) {
  return formatted("{}/{:05}-{}{}", folder, current.empty() ? 0 : metadata_version(current) + 1,
                   random_uuid(), metadata_extension(properties));
}

std::string replacement_location(const std::string& current, const std::string& folder,
                                 const TableMetadata& next) {
  const std::string& last = next.metadata_log.empty() ? current : next.metadata_log.back().metadata_file;
  return next_metadata_location(metadata_version(last) > metadata_version(current) ? last : current, folder,
                                next.properties);
}

std::string encode_metadata(std::string json, std::string_view location) {
  if (location.ends_with(kGzipExtension)) return compress(Codec::kGzip, json);
  return json;
}

TableState read_table(std::string name, const std::string& metadata_location, std::shared_ptr<FileIO> io) {
  std::shared_ptr<const TableMetadata> metadata;
  try {
    metadata = std::make_shared<TableMetadata>(
        parse_table_metadata(io->read_all(metadata_location), metadata_location));
  } catch (const CorruptFileError& error) {
    throw UnreadableMetadataError(error.what(), metadata_location);
  }
  return {.name = std::move(name),
          .metadata_location = metadata_location,
          .metadata = std::move(metadata),
          .io = std::move(io)};
}

std::optional<TableState> read_table_if_whole(std::string name, const std::string& metadata_location,
                                              std::shared_ptr<FileIO> io) {
  try {
    return read_table(std::move(name), metadata_location, std::move(io));
  } catch (const CorruptFileError&) {
    return std::nullopt;
  } catch (const NotFoundError&) {
    return std::nullopt;
  }
}

NextMetadata apply_commit(const table::TableCommit& commit, const std::optional<TableState>& current) {
  if (commit.base && (!current || current->metadata_location != commit.base->metadata_location)) {
    throw StaleBaseError(formatted("another writer changed {}", commit.name.to_string()));
  }
  const TableMetadata* base = current ? current->metadata.get() : nullptr;
  for (const table::Requirement& requirement : commit.requirements)
    table::check_requirement(requirement, base);
  if (current && std::ranges::any_of(commit.updates, removes_main))
    table::require_unprotected(*current, "replace");
  auto next = std::make_shared<TableMetadata>(table::apply_updates(base, commit.updates));
  std::vector<std::string> expired = current ? extend_log(*next, *current) : std::vector<std::string>();
  return {.metadata = std::move(next), .expired_files = std::move(expired)};
}

}  // namespace bergy::catalog
