#include "maintain/erase.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/plural.h"
#include "base/random.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "bergy/engine/pruning.h"
#include "bergy/engine/schemas.h"
#include "bergy/engine/value_text.h"
#include "catalog/metadata_files.h"
#include "catalog/ownership/written_files.h"
#include "maintain/cleanup/deletion.h"
#include "maintain/cleanup/orphans.h"
#include "maintain/restate.h"
#include "maintain/rewrite/rewrite_rows.h"
#include "table/commit/owned_files.h"
#include "table/erasures.h"
#include "table/locations.h"
#include "table/progress/upkeep.h"
#include "table/scan/delete_index.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

/// Names the files to delete, so that a run that dies after its commit can be finished by the next.
constexpr std::string_view kListPrefix = "_erase-";

void for_each_entry_of_table(const Job& job, const TableState& table, const Filter& filter,
                             const std::function<void(const ManifestEntry&)>& visit) {
  std::set<std::string> seen;
  for (const auto& snapshot : table.metadata->snapshots) {
    for (const ManifestFile& manifest : table::load_manifests(table, *snapshot)) {
      job.check_cancelled();
      if (seen.insert(manifest.path).second)
        table::for_each_entry(table, manifest, {referenced_fields(filter)}, visit);
    }
  }
}

/// Every data file of every snapshot, with its counts.
std::vector<std::pair<DataFile, StoredMatches>> read_everything(const Job& job, const TableState& table,
                                                                const StoredRowTest& test) {
  std::set<std::string> seen;
  std::vector<std::pair<DataFile, StoredMatches>> files;
  for_each_entry_of_table(job, table, test.filter(), [&](const ManifestEntry& entry) {
    if (entry.is_live() && entry.file.is_data() && seen.insert(entry.file.path).second)
      files.emplace_back(entry.file, StoredMatches());
  });
  const data::ScanContext context(table);
  for_each_in_stage(job, table, "reading every file", files.size(),
                    [&](size_t i) { files[i].second = test.count(context, files[i].first); });
  return files;
}

/// A property, since a snapshot's summary expires. It names the columns, but never a value.
table::update::SetProperties record_of_erasure(const Schema& schema, const Filter& filter, int64_t rows) {
  std::vector<std::string> columns;
  for (const int32_t id : referenced_fields(filter)) columns.push_back(full_name(schema, id));
  const int64_t now = now_ms();
  return {{{formatted("{}{}", table::kErasurePrefix, now),
            formatted("{}: {}, chosen by {}", describe_time(now), count_of(rows, "stored row"),
                      join(columns, ", "))}}};
}

/// Hive's files often have no extension.
bool may_hold_rows_of(const TableMetadata& table, std::string_view file) {
  return file.ends_with(".parquet") || file.ends_with(".orc") || file.ends_with(".avro") ||
         (catalog::has_imported_files(table) && file_name_of(file).find('.') == std::string_view::npos);
}

/// So that no crash brings the files back.
void delete_for_good(const Job& job, const TableState& table, const std::vector<NamedFile>& files) {
  delete_files(job, table, files);
  std::set<std::string> folders;
  for (const NamedFile& file : files) folders.insert(formatted("{}/", parent_of(file.location)));
  table.io->sync(std::vector(folders.begin(), folders.end()), table.metadata->location);
}

/// All at once, since the next run must be able to read it.
void write_list(const TableState& table, const std::string& list, const std::vector<std::string>& files) {
  try {
    table.io->publish_if_absent(list, JsonWriter().strings(files).finish());
  } catch (const CommitUnknownError& error) {
    throw IoError(error.what());  // Nothing is committed yet.
  }
}

/// Another run may not yet have confirmed the newest version, and would withdraw it once its base is gone.
void add_version(const Job& job, const TableState& table) {
  try {
    job.catalog->replace_metadata(job.name, table, *table.metadata);
  } catch (const StaleBaseError&) {  // NOLINT(bugprone-empty-catch): another writer has added one.
  }
}

std::vector<std::string> read_list(const TableState& table, const std::string& list) {
  const JsonDocument document(table.io->read_all(list));
  std::vector<std::string> files;
  for (const Json item : document.root().items()) files.push_back(item.as_string());
  return files;
}

}  // namespace

Erasure::Erasure(const Job& job, const Expression& where)
    : job_(job),
      table_(job.load()),
      test_(table_, where),
      ownership_(require_may_delete(job_, table_, "erase rows")),
      hidden_(catalog::hidden_versions(*job_.catalog, job_.name, table_)) {
  if (test_.filter().is_always())
    throw InvalidInputError("the filter matches every row; for that, use DROP TABLE ... PURGE");
  if (const auto hidden = std::ranges::find(hidden_, true, &catalog::HiddenVersion::is_certain);
      hidden != hidden_.end()) {
    throw InvalidInputError(formatted(
        "cannot erase rows: {} has commits that the catalog does not know, in {} (see `bergy check`)",
        table_.name, hidden->state.metadata_location));
  }
  survey();
}

std::vector<std::string> Erasure::unconfirmed_versions() const {
  std::vector<std::string> files;
  for (const catalog::HiddenVersion& version : hidden_) files.push_back(version.state.metadata_location);
  return files;
}

void Erasure::require_own(const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    if (ownership_.owns_named(file) && ownership_.holds(Location::real(file).text())) continue;
    throw InvalidInputError(formatted(
        "{} holds matching rows, but {} only borrows it, and so cannot delete it. Compact the table with "
        "rewrite-all, expire its snapshots, delete that file yourself, and erase again",
        file, table_.name));
  }
  const auto used = ownership_.users_of(files, catalog::Ownership::Hidden::kCertain);
  if (used.empty()) return;
  throw InvalidInputError(formatted("{} holds matching rows, but cannot be deleted, since {} uses it too",
                                    used.begin()->first, used.begin()->second));
}

/// To remove such rows from a branch or tag would be to remove rows that the filter does not show there.
void Erasure::require_in_no_ref(const std::set<std::string>& files) const {
  if (files.empty()) return;
  for (const auto& [name, ref] : table_.metadata->refs) {
    for (const ManifestEntry& entry : table::live_entries(
             table_, table::load_manifests(table_, *table_.metadata->snapshot_of_ref(name)))) {
      if (!files.contains(entry.file.path)) continue;
      throw InvalidInputError(
          formatted("{} has rows that match in an earlier column of the same name, and {} still has that "
                    "file. Erase them "
                    "by another column",
                    entry.file.path, name));
    }
  }
}

void Erasure::survey() {
  std::set<std::string> clean;
  std::set<std::string> matching_earlier;
  for (const auto& [file, counts] : read_everything(job_, table_, test_)) {
    const int64_t rows = std::max(counts.matching, counts.matching_earlier);
    (rows > 0 ? tainted_ : clean).insert(file.path);
    if (counts.matching_earlier > 0) matching_earlier.insert(file.path);
    matching_rows_ += rows;
  }
  require_in_no_ref(matching_earlier);
  require_own({tainted_.begin(), tainted_.end()});
  has_traces_ = !tainted_.empty();
  Pruners pruners(test_.filter(), *table_.metadata);
  // An equality delete may be the key of a row that is gone, and a removed file's entry still has its bounds.
  for_each_entry_of_table(job_, table_, test_.filter(), [&](const ManifestEntry& entry) {
    const DataFile& file = entry.file;
    const bool is_cleared =
        clean.contains(std::string(file.is_data() ? file.path : referenced_data_file(file)));
    has_traces_ |= file.content == FileContent::kEqualityDeletes ||
                   (!is_cleared && (!file.is_data() || test_.has_earlier_columns() ||
                                    pruners.of(file.spec_id).may_match(file)));
  });
}

void Erasure::restate_head(table::Transaction& transaction, const std::vector<std::string>& refs,
                           int32_t schema_id) {
  const TableMetadata& metadata = *table_.metadata;
  std::vector<ManifestEntry> entries =
      table::live_entries(table_, table::load_manifests(table_, *metadata.snapshot_of_ref(refs.front())));
  table::DeleteFiles deletes;
  for (const ManifestEntry& entry : entries) {
    if (!entry.file.is_data()) deletes.push_back(std::make_shared<const DataFile>(entry.file));
  }
  const table::DeleteIndex index(metadata, deletes);
  // A delete file can hold keys, whole rows, or a path with a partition value. So none is kept, and every
  // data file that one applies to is rewritten.
  Restatement restatement{.refs = refs, .schema_id = schema_id, .description = "the erasure"};
  std::vector<ScanTask> rewritten;
  for (ManifestEntry& entry : entries) {
    if (!entry.file.is_data()) continue;
    table::DeleteFiles applying = index.deletes_for(entry.file);
    if (tainted_.contains(entry.file.path) || !applying.empty()) {
      rewritten.push_back({std::move(entry.file), std::move(applying)});
    } else {
      restatement.kept.push_back(std::move(entry));
    }
  }
  restatement.added =
      rewrite_in_schema(job_, table_, schema_id, std::move(rewritten), complement(test_.filter()));
  restate(transaction, std::move(restatement));
}

void Erasure::commit() {
  const TableMetadata& metadata = *table_.metadata;
  // A tag keeps the columns that it had.
  std::map<std::pair<int64_t, int32_t>, std::vector<std::string>> heads;
  for (const auto& [name, ref] : metadata.refs) {
    const std::optional<int32_t> own_schema =
        ref.is_tag ? metadata.find_snapshot(ref.snapshot_id)->schema_id : std::nullopt;
    heads[{ref.snapshot_id, own_schema.value_or(metadata.current_schema_id)}].push_back(name);
  }
  table::Transaction transaction = job_.begin(table_);
  require_same_history(transaction, table_);
  for (const auto& [head, refs] : heads) restate_head(transaction, refs, head.second);
  table::update::RemoveSnapshots history;
  for (const auto& snapshot : metadata.snapshots) history.snapshot_ids.push_back(snapshot->snapshot_id);
  const table::MetadataUpdates updates{history,
                                       record_of_erasure(metadata.schema(), test_.filter(), matching_rows_)};
  table::progress::edit_history(transaction, "the erasure",
                                [&](const TableState&) { return table::MetadataUpdates(updates); });

  std::vector<std::string> old_files;
  for (const auto& [key, file] : Inventory(job_).all_files(table_)) old_files.push_back(file.location);
  const std::string list = formatted("{}/{}{}", table::metadata_folder(metadata), kListPrefix, random_uuid());
  try {
    write_list(table_, list, old_files);
    job_.check_cancelled();
    transaction.commit();
    committed_version_ = transaction.state().metadata_location;
  } catch (const CommitUnknownError&) {
    throw;
  } catch (const Error&) {
    table::remove_files(table_, {&list, 1});
    throw;
  }
}

int64_t Erasure::delete_what_is_listed() {
  const std::string folder = table::metadata_folder(*table_.metadata);
  const std::vector<DirectoryEntry> entries = table_.io->list(folder);
  // Loaded after the listing, or another erasure's list could name files that are newer than this version.
  const TableState table = job_.load();
  Inventory inventory(job_);
  FileSet needed = inventory.all_files(table);
  // Earlier metadata files may have partition values in their summaries.
  for (const MetadataLogEntry& entry : table.metadata->metadata_log)
    needed.erase(inventory.locate(entry.metadata_file));
  std::set<std::string> locations;
  std::vector<NamedFile> lists;
  for (const DirectoryEntry& entry : entries) {
    if (!entry.name.starts_with(kListPrefix)) continue;
    const std::string list = formatted("{}/{}", folder, entry.name);
    const std::vector<std::string> listed = read_list(table, list);
    const bool awaits_its_commit = std::ranges::count(listed, table.metadata_location) > 0;
    if (awaits_its_commit) continue;
    lists.push_back({list});
    for (const std::string& location : listed) {
      if (!needed.contains(inventory.locate(location)) && ownership_.owns_named(location))
        locations.insert(location);
    }
  }
  if (lists.empty()) return 0;
  // Versions must go oldest first, so those that have left the log cannot wait to go as orphans. Those since
  // the erasure stay: a writer who finds its base gone takes the table for dropped, and withdraws its commit.
  std::optional<int64_t> last_version;
  for (const std::string& location : locations)
    last_version = std::max(last_version, catalog::sequential_version(location));
  const std::optional<int64_t> newest = catalog::sequential_version(table.metadata_location);
  last_version = std::min(last_version, newest);
  if (newest && last_version >= *newest - 1 && table.metadata_location != committed_version_)
    add_version(job_, table);
  for (const DirectoryEntry& entry : entries) {
    if (const auto version = catalog::sequential_version(entry.name); version && version < last_version)
      locations.insert(formatted("{}/{}", folder, entry.name));
  }
  std::vector<NamedFile> files;
  for (const std::string& location : locations) files.push_back({location});
  spare_used(files, ownership_, catalog::Ownership::Hidden::kCertain);
  delete_for_good(job_, table, files);
  delete_for_good(job_, table, lists);
  return std::ssize(files);
}

Erasure::Proof Erasure::run(bool has_no_writers) {
  if (has_traces_) commit();
  try {
    return delete_and_prove(has_no_writers);
  } catch (const Error&) {
    rethrow_with_context(
        formatted("the erasure from {} is not finished, and must be run again", table_.name));
  }
}

std::vector<NamedFile> Erasure::sort_out_strays(bool has_no_writers, Proof& proof) {
  const TableState table = job_.load();
  for (const catalog::HiddenVersion& version : catalog::hidden_versions(*job_.catalog, job_.name, table)) {
    // While it is there, its files are no strays.
    const std::string& file = version.state.metadata_location;
    if (has_no_writers && !version.is_certain && ownership_.owns_listed(file)) {
      delete_for_good(job_, table, {{file}});
    } else {
      proof.recent_strays.push_back(file);
    }
  }
  std::vector<NamedFile> strays;
  for (const ListedFile& file : unreferenced_files(job_, {})) {
    const bool is_old_metadata =
        file.location.ends_with(".metadata.json") && file.modified_ms < table.metadata->last_updated_ms;
    if (!ownership_.owns_listed(file.location)) {
      if (may_hold_rows_of(*table.metadata, file.location)) proof.foreign_files.push_back(file.location);
    } else if (has_no_writers || is_old_metadata || file.modified_ms < now_ms() - kOrphanAgeMs) {
      strays.push_back({file.location});
    } else {
      proof.recent_strays.push_back(file.location);
    }
  }
  return strays;
}

Erasure::Proof Erasure::delete_and_prove(bool has_no_writers) {
  Proof proof{.deleted_files = delete_what_is_listed()};
  std::vector<NamedFile> strays = sort_out_strays(has_no_writers, proof);
  spare_used(strays, ownership_, catalog::Ownership::Hidden::kCertain);
  delete_for_good(job_, job_.load(), strays);
  proof.deleted_files += std::ssize(strays);

  for (const auto& [file, counts] : read_everything(job_, job_.load(), test_)) {
    if (counts.matching + counts.matching_earlier > 0)
      throw ConflictError(
          formatted("{} has matching rows, which another writer has added meanwhile", file.path));
    ++proof.read_files;
    proof.read_rows += counts.all;
  }
  return proof;
}

}  // namespace bergy::maintain
