// Translates between the statistics that list a record of progress and the properties that stand in for them.
#include "catalog/rest/progress_in_properties.h"

#include <algorithm>
#include <map>

#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "format/metadata/metadata_json.h"
#include "table/commit/owned_files.h"
#include "table/locations.h"
#include "table/progress/listing.h"
#include "table/statistics_files.h"

namespace bergy::catalog {
namespace {

constexpr std::string_view kProgressFileProperty = "bergy.progress.file.";

std::string progress_property_of(int64_t listed_id) {
  return formatted("{}{}", kProgressFileProperty, -listed_id);
}

bool has_progress_in_properties(const table::TableCommit& commit) {
  return commit.base && std::ranges::any_of(commit.base->metadata->statistics, [](const auto& file) {
           return table::progress::is_hidden_record_name(file_name_of(file.path));
         });
}

bool changes_progress(const table::TableCommit& commit) {
  return std::ranges::any_of(commit.updates, table::progress::changes_listing);
}

/// Other engines see no name for the file now. Their removal of orphans spares one that starts with `_`.
std::string entry_of_hidden_copy(FileIO& io, const StatisticsFile& file) {
  const std::string copy = formatted("{}/_{}", parent_of(file.path), file_name_of(file.path));
  io.replace(copy, io.read_all(file.path));  // An earlier attempt may have made it.
  io.sync({&copy, 1}, std::string(parent_of(copy)));
  return table::with_path(file, copy).json;
}

/// Nothing for a property that a user wrote, or that came with another table's properties.
std::optional<StatisticsFile> own_entry(const std::string& json, const TableMetadata& metadata) {
  try {
    StatisticsFile file = statistics_from_json(JsonDocument(json).root());
    const Location path(file.path);
    const bool is_inside = Location(table::metadata_folder(metadata)).contains(path) ||
                           Location(metadata.location).contains(path);
    return is_inside && table::progress::is_record_file(file) ? std::optional(std::move(file)) : std::nullopt;
  } catch (const CorruptFileError&) {
    return std::nullopt;
  }
}

std::vector<TableState> commit_in_properties(std::span<const table::TableCommit> commits,
                                             const SendCommits& send) {
  std::vector<table::TableCommit> translated(commits.begin(), commits.end());
  std::vector<std::vector<std::string>> originals;
  for (table::TableCommit& commit : translated) {
    std::vector<std::string>& copied = originals.emplace_back();
    table::MetadataUpdates updates;
    for (table::MetadataUpdate& change : commit.updates) {
      const auto* set = std::get_if<table::update::SetStatistics>(&change);
      if (table::progress::changes_listing(change) && set != nullptr) {
        updates.emplace_back(table::update::SetProperties{
            {{progress_property_of(set->file.snapshot_id), entry_of_hidden_copy(*commit.io, set->file)}}});
        copied.push_back(set->file.path);
        continue;
      }
      if (table::progress::changes_listing(change)) {
        updates.emplace_back(table::update::RemoveProperties{
            {progress_property_of(std::get<table::update::RemoveStatistics>(change).snapshot_id)}});
      }
      updates.push_back(std::move(change));
    }
    commit.updates = std::move(updates);
  }
  std::vector<TableState> states = send(translated);
  for (size_t i = 0; i < states.size(); ++i) table::remove_files(states[i], originals[i]);
  return states;
}

/// The files that the commit listed, and that the table does not.
table::MetadataUpdates dropped_entries(const table::TableCommit& commit, const TableState& landed) {
  std::map<int64_t, table::MetadataUpdate> listed;
  for (const table::MetadataUpdate& change : commit.updates) {
    if (!table::progress::changes_listing(change)) continue;
    if (const auto* set = std::get_if<table::update::SetStatistics>(&change)) {
      listed.insert_or_assign(set->file.snapshot_id, change);
    } else {
      listed.erase(std::get<table::update::RemoveStatistics>(change).snapshot_id);
    }
  }
  for (const StatisticsFile& file : landed.metadata->statistics) listed.erase(file.snapshot_id);
  table::MetadataUpdates dropped;
  for (auto& [id, change] : listed) dropped.push_back(std::move(change));
  return dropped;
}

/// The commit has landed, so this only warns. If the record stays unlisted, the commit's snapshot still names
/// it, and so the next write that depends on it is refused instead of repeated.
void restore_dropped_entries(const table::TableCommit& commit, TableState& landed, const SendCommits* send) {
  table::TableCommit again{.name = commit.name,
                           .base = landed,
                           .requirements = table::requirements_for(landed.metadata.get(), {}),
                           .updates = dropped_entries(commit, landed),
                           .io = commit.io};
  if (again.updates.empty()) return;
  std::string cause = "the catalog keeps it neither in the table's statistics nor in its properties";
  try {
    const FinishScope finish;
    if (send != nullptr) landed = commit_in_properties({&again, 1}, *send).front();
    if (dropped_entries(commit, landed).empty()) return;
  } catch (const Error& error) {
    cause = error.what();
  }
  warn(
      formatted("the commit to {} has landed, but its record of progress is lost: {}. Do not rely on "
                "idempotency keys or "
                "on skipping loaded files there",
                landed.name, cause));
}

/// Nothing if the server has refused the statistics.
std::optional<std::vector<TableState>> commit_in_statistics(std::span<const table::TableCommit> commits,
                                                            const SendCommits& send) {
  try {
    return send(commits);
  } catch (const InvalidInputError&) {
    return std::nullopt;  // If the record was not the cause, this comes again.
  } catch (const Error& error) {
    // The second request has the same requirements, so at most one of the two can land.
    if (to_lower(error.what()).find("table_statistics") == std::string::npos) throw;
    return std::nullopt;
  }
}

}  // namespace

TableMetadata with_progress_as_statistics(TableMetadata metadata) {
  Properties& properties = metadata.properties;
  for (auto it = properties.lower_bound(kProgressFileProperty);
       it != properties.end() && it->first.starts_with(kProgressFileProperty);) {
    std::optional<StatisticsFile> file = own_entry(it->second, metadata);
    if (file) metadata.statistics.push_back(std::move(*file));
    it = file ? properties.erase(it) : std::next(it);
  }
  return metadata;
}

std::vector<TableState> commit_with_progress(std::span<const table::TableCommit> commits,
                                             bool checks_statistics, const SendCommits& send) {
  if (std::ranges::none_of(commits, changes_progress)) return send(commits);
  std::optional<std::vector<TableState>> in_statistics;
  if (!checks_statistics && std::ranges::none_of(commits, has_progress_in_properties))
    in_statistics = commit_in_statistics(commits, send);
  std::vector<TableState> states = in_statistics ? *in_statistics : commit_in_properties(commits, send);
  for (size_t i = 0; i < states.size(); ++i)
    restore_dropped_entries(commits[i], states[i], in_statistics ? &send : nullptr);
  return states;
}

}  // namespace bergy::catalog
