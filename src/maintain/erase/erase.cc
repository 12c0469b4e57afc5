#include "maintain/erase/erase.h"

#include <algorithm>

#include "base/errors.h"
#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/plural.h"
#include "base/runtime/cache.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "catalog/ownership/hidden_versions.h"
#include "catalog/ownership/written_files.h"
#include "maintain/cleanup/deletion.h"
#include "maintain/cleanup/orphans.h"
#include "maintain/erase/deletion_lists.h"
#include "maintain/fresh_snapshot.h"
#include "maintain/rewrite/rewrite_rows.h"
#include "table/as_stored.h"
#include "table/commit/owned_files.h"
#include "table/dropped_tables.h"
#include "table/erasures.h"
#include "table/progress/upkeep.h"
#include "table/scan/live_files.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

void for_each_entry_of_table(const Job& job, const TableState& table, const Filter& filter,
                             const std::function<void(const ManifestEntry&)>& visit) {
  const TableState stored = table::as_stored(table);
  table::for_each_manifest(stored, [&](const ManifestFile& manifest) {
    job.check_cancelled();
    for_each_entry(stored, manifest, {referenced_fields(filter)}, visit);
  });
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
  const ScanContext context(table::as_stored(table));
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

}  // namespace

Erasure::Erasure(const Job& job, const Expression& where)
    : job_(job),
      table_(job_.load()),
      test_(table_, where),
      ownership_(require_may_delete(job_, table_, "erase rows")) {
  if (test_.filter().is_always())
    throw InvalidInputError("the filter matches every row; for that, use DROP TABLE ... PURGE");
  for (const catalog::HiddenVersion& hidden : catalog::hidden_versions(*job_.catalog, job_.name, table_)) {
    plan_.unconfirmed_versions.push_back(hidden.state.metadata_location);
    if (!hidden.is_certain) continue;
    throw InvalidInputError(formatted(
        "cannot erase rows: {} has commits that the catalog does not know, in {} (see `tools.check_table`)",
        table_.name, hidden.state.metadata_location));
  }
  find_matches();
}

void Erasure::require_still_allowed() const { require_may_delete(job_, job_.load(), "erase rows"); }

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
    for (const ManifestEntry& entry :
         table::live_entries(table_, load_manifests(table_, *table_.metadata->snapshot_of_ref(name)))) {
      if (!files.contains(entry.file.path)) continue;
      throw InvalidInputError(
          formatted("{} has rows that match in an earlier column of the same name, and {} still has that "
                    "file. Erase them by another column",
                    entry.file.path, name));
    }
  }
}

void Erasure::find_matches() {
  std::set<std::string> clean;
  std::set<std::string> matching_earlier;
  for (const auto& [file, counts] : read_everything(job_, table_, test_)) {
    const int64_t rows = std::max(counts.matching, counts.matching_earlier);
    (rows > 0 ? matching_files_ : clean).insert(file.path);
    if (counts.matching_earlier > 0) matching_earlier.insert(file.path);
    plan_.matching_rows += rows;
  }
  require_in_no_ref(matching_earlier);
  require_own({matching_files_.begin(), matching_files_.end()});
  plan_.matching_files = std::ssize(matching_files_);
  plan_.drops_history = !matching_files_.empty();
  Pruners pruners(test_.filter(), *table_.metadata);
  // An equality delete may be the key of a row that is gone, and a removed file's entry still has its bounds.
  for_each_entry_of_table(job_, table_, test_.filter(), [&](const ManifestEntry& entry) {
    const DataFile& file = entry.file;
    const bool is_cleared =
        clean.contains(std::string(file.is_data() ? file.path : referenced_data_file(file)));
    plan_.drops_history |= file.content == FileContent::kEqualityDeletes ||
                           (!is_cleared && (!file.is_data() || test_.has_earlier_columns() ||
                                            pruners.of(file.spec_id).may_match(file)));
  });
}

void Erasure::rewrite_head(table::Transaction& transaction, const std::vector<std::string>& refs,
                           int32_t schema_id) {
  // A delete file can hold keys, whole rows, or a path with a partition value. So none is kept, and every
  // data file that one applies to is rewritten.
  FreshSnapshot fresh{.refs = refs, .schema_id = schema_id, .description = "the erasure"};
  std::vector<ScanTask> rewritten;
  const table::LiveFiles live(table_, table_.metadata->snapshot_of_ref(refs.front()));
  for (auto& [entry, applying] : live.read_data_files()) {
    if (matching_files_.contains(entry.file.path) || !applying.empty()) {
      rewritten.push_back({std::move(entry.file), std::move(applying)});
    } else {
      fresh.kept.push_back(std::move(entry));
    }
  }
  fresh.added = rewrite_in_schema(job_, table_, schema_id, std::move(rewritten), complement(test_.filter()));
  stage_fresh_snapshot(transaction, std::move(fresh));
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
  for (const auto& [head, refs] : heads) rewrite_head(transaction, refs, head.second);
  table::update::RemoveSnapshots history;
  for (const auto& snapshot : metadata.snapshots) history.snapshot_ids.push_back(snapshot->snapshot_id);
  const table::MetadataUpdates updates{
      history, record_of_erasure(metadata.schema(), test_.filter(), plan_.matching_rows)};
  table::progress::edit_history(transaction, "the erasure",
                                [&](const TableState&) { return table::MetadataUpdates(updates); });

  const std::string list = new_deletion_list_location(metadata);
  try {
    write_deletion_list(job_, table_, list);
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

ErasureProof Erasure::run(bool has_no_writers) {
  if (plan_.drops_history) commit();
  cache::clear();
  try {
    ErasureProof proof = delete_and_prove(has_no_writers);
    cache::clear();  // Of what other threads have read meanwhile.
    return proof;
  } catch (const Error&) {
    rethrow_with_context(
        formatted("the erasure from {} is not finished, and must be run again", table_.name));
  }
}

std::vector<NamedFile> Erasure::sort_out_orphans(bool has_no_writers, ErasureProof& proof) {
  const TableState table = job_.load();
  for (const catalog::HiddenVersion& version : catalog::hidden_versions(*job_.catalog, job_.name, table)) {
    // While it is there, its files are no orphans.
    const std::string& file = version.state.metadata_location;
    if (has_no_writers && !version.is_certain && ownership_.owns_listed(file)) {
      delete_for_good(job_, table, {{file}});
    } else {
      proof.recent_orphans.push_back(file);
    }
  }
  std::vector<NamedFile> orphans;
  for (const ListedFile& file : unreferenced_files(job_, {})) {
    const bool is_old_metadata =
        file.location.ends_with(".metadata.json") && file.modified_ms < table.metadata->last_updated_ms;
    if (!ownership_.owns_listed(file.location)) {
      if (may_hold_rows_of(*table.metadata, file.location)) proof.foreign_files.push_back(file.location);
    } else if (has_no_writers || is_old_metadata || file.modified_ms < now_ms() - kOrphanAgeMs) {
      orphans.push_back({file.location});
    } else {
      proof.recent_orphans.push_back(file.location);
    }
  }
  return orphans;
}

ErasureProof Erasure::delete_and_prove(bool has_no_writers) {
  ErasureProof proof{.deleted_files = delete_listed_files(job_, table_, ownership_, committed_version_)};
  std::vector<NamedFile> orphans = sort_out_orphans(has_no_writers, proof);
  spare_used(orphans, ownership_, catalog::Ownership::Hidden::kCertain);
  delete_for_good(job_, job_.load(), orphans);
  proof.deleted_files += std::ssize(orphans);
  // It may also have copies of files that others have deleted.
  clear_disk_caches();

  for (const auto& [file, counts] : read_everything(job_, job_.load(), test_)) {
    if (counts.matching + counts.matching_earlier > 0)
      throw ConflictError(
          formatted("{} has matching rows, which another writer has added meanwhile", file.path));
    ++proof.read_files;
    proof.read_rows += counts.all;
  }
  const auto [owner, inner] = job_.catalog->route(job_.name);
  if (table::DroppedTables* dropped = table::DroppedTables::of(owner)) {
    for (const DroppedTable& table : dropped->list_dropped(inner))
      proof.dropped_tables.push_back(table.metadata_location);
  }
  return proof;
}

}  // namespace bergy::maintain
