// Chooses, for each damaged branch or tag, the fix that costs the fewest rows.
#include "maintain/check/check.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/plural.h"
#include "base/text.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/schemas.h"
#include "catalog/metadata_files.h"
#include "format/manifests/counts.h"
#include "maintain/fresh_snapshot.h"
#include "maintain/rewrite/rewrite_rows.h"
#include "table/commit/operation.h"
#include "table/commit/snapshots/snapshot_writer.h"
#include "table/progress/upkeep.h"
#include "table/properties.h"
#include "table/scan/live_files.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

using Change = std::function<void(table::Transaction&)>;

struct Option {
  std::string step;
  int64_t lost_rows = 0;
  Change change;
};

struct ChangedRows {
  int64_t added = 0;
  int64_t deleted = 0;

  void count(bool are_data, bool are_added, int64_t rows) {
    int64_t& sum = are_data && are_added ? added : deleted;
    if (are_data || are_added) sum = checked_sum(sum, std::max<int64_t>(rows, 0), "row counts");
  }
};

/// Calls `read`, and says whether the file that it reads was there and whole.
bool can_read(const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const NotFoundError&) {
    return false;
  } catch (const CorruptFileError&) {
    return false;
  }
}

/// What undoing the snapshot costs. A writer's own figures may be too low, which would make a good commit
/// seem cheap to undo, so they stand in only for what cannot be read.
ChangedRows rows_changed_by(const TableState& table, const Snapshot& snapshot) {
  ChangedRows rows;
  table::Manifests manifests;
  if (!can_read([&] { manifests = table::load_stored_manifests(table, snapshot); })) {
    const auto stated = [&](std::string_view key) {
      return parse_integer(string_property(snapshot.summary, key, "")).value_or(0);
    };
    rows.count(true, true, stated("added-records"));
    for (const char* key : {"deleted-records", "added-position-deletes", "added-equality-deletes"})
      rows.count(true, false, stated(key));
  }
  for (const ManifestFile& manifest : manifests) {
    if (manifest.added_snapshot_id.value_or(snapshot.snapshot_id) != snapshot.snapshot_id) continue;
    const bool are_data = manifest.content == ManifestContent::kData;
    const ChangedRows before = rows;
    const auto count_entry = [&](const ManifestEntry& entry) {
      if (entry.snapshot_id == snapshot.snapshot_id && entry.status != EntryStatus::kExisting)
        rows.count(are_data, entry.is_live(), entry.file.record_count);
    };
    if (can_read([&] { for_each_entry(table, manifest, {std::vector<int32_t>()}, count_entry); })) continue;
    rows = before;
    rows.count(are_data, true, manifest.added_rows_count.value_or(0));
    rows.count(are_data, false, manifest.deleted_rows_count.value_or(0));
  }
  return rows;
}

/// Chooses how to make one snapshot's refs whole.
class HeadRepair {
 public:
  HeadRepair(const Job& job, const CheckReport& report, const Snapshot& head, std::vector<std::string> refs)
      : job_(job),
        report_(report),
        table_(report.table),
        head_(head),
        refs_(std::move(refs)),
        names_(join(refs_, " and ")) {
    for (const Finding& finding : report.findings) {
      if (finding.is_error && finding.snapshots.contains(head.snapshot_id))
        codes_[finding.file].insert(finding.code);
    }
  }

  Option best() const {
    std::optional<Option> best = without_damaged_files();
    // At the same cost, going back keeps more history.
    if (std::optional<Option> back = rolled_back(); back && (!best || back->lost_rows < best->lost_rows))
      best = back;
    if (best) return *best;
    return {formatted("Remove {}: nothing of it can be read. That costs all its rows.", names_), 0,
            [refs = refs_](table::Transaction& transaction) {
              for (const std::string& ref : refs)
                transaction.edit("the repair", [ref](const TableState&) {
                  return table::MetadataUpdates{table::update::RemoveSnapshotRef{ref}};
                });
            }};
  }

 private:
  std::optional<Option> rolled_back() const {
    const Snapshot* whole = report_.newest_whole(head_.snapshot_id);
    if (whole == nullptr) return std::nullopt;
    int64_t commits = 0;
    int64_t added = 0;
    int64_t deleted = 0;
    for (const Snapshot* snapshot : table_.metadata->ancestry(head_.snapshot_id)) {
      if (snapshot == whole) break;
      ++commits;
      if (snapshot->operation == "replace") continue;
      const ChangedRows rows = rows_changed_by(table_, *snapshot);
      added += rows.added;
      deleted += rows.deleted;
    }
    return Option{formatted("Move {} back to {}. That undoes {}, which added {} and deleted {}.", names_,
                            describe_snapshot(*table_.metadata, whole->snapshot_id),
                            count_of(commits, "commit"), count_of(added, "row"), deleted),
                  added + deleted, [refs = refs_, id = whole->snapshot_id](table::Transaction& transaction) {
                    for (const std::string& ref : refs)
                      transaction.edit("the repair", [=](const TableState& table) {
                        return table::MetadataUpdates{table::move_branch(*table.metadata, ref, id)};
                      });
                  }};
  }

  bool is_lost(const std::string& path) const {
    return codes_.contains(path) && std::ranges::any_of(codes_.at(path), [](const std::string& code) {
             return code != "wrong-bounds" && code != "wrong-partition" && code != "wrong-partition-range";
           });
  }

  std::string describe_loss(const DataFile& file) const {
    const PartitionSpec& spec = table_.metadata->spec(file.spec_id);
    const std::string partition =
        partition_path(spec, table_.metadata->partition_fields(spec), file.partition);
    return formatted("{} of {}{}", count_of(file.record_count, "row"), file_name_of(file.path),
                     partition.empty() ? "" : " in " + partition);
  }

  /// Nothing if it cannot be known which rows were deleted.
  std::optional<Option> without_damaged_files() const {
    if (codes_.contains(head_.manifest_list)) return std::nullopt;
    Option option;
    std::vector<std::string> losses;
    table::Manifests manifests;
    for (const ManifestFile& manifest : table::load_stored_manifests(table_, head_)) {
      if (!is_lost(manifest.path)) {
        manifests.push_back(manifest);
        continue;
      }
      if (manifest.content == ManifestContent::kDeletes) return std::nullopt;
      const int64_t rows = checked_sum(manifest.added_rows_count.value_or(0),
                                       manifest.existing_rows_count.value_or(0), "row counts");
      option.lost_rows = checked_sum(option.lost_rows, rows, "row counts");
      losses.push_back(
          formatted("{} of the files in {}", count_of(rows, "row"), file_name_of(manifest.path)));
    }
    const table::LiveFiles live(table_, table::oldest_first(manifests), {}, [&](ManifestEntry& entry) {
      if (codes_.contains(entry.file.path)) entry.file.stats.clear();  // They may be what is wrong.
      return entry.is_live();
    });
    std::vector<table::LiveFile> files = live.read_data_files();
    for (const auto& entry : live.delete_entries()) files.push_back({*entry});
    FreshSnapshot fresh{.refs = refs_,
                        .schema_id = head_.schema_id.value_or(table_.metadata->current_schema_id),
                        .description = "the repair"};
    std::vector<ScanTask> misfiled;
    for (const auto& [entry, applying] : files) {
      const DataFile& file = entry.file;
      // Without its delete file, a data file would show rows that were deleted.
      if (is_lost(file.path) ||
          std::ranges::any_of(applying, [&](const auto& other) { return is_lost(other->path); })) {
        option.lost_rows += file.is_data() ? file.record_count : 0;
        if (file.is_data()) losses.push_back(describe_loss(file));
      } else if (codes_.contains(file.path) && codes_.at(file.path).contains("wrong-partition")) {
        misfiled.push_back({file, applying});
      } else {
        fresh.kept.push_back(entry);
      }
    }
    constexpr size_t kMostListed = 20;
    if (losses.size() > kMostListed)
      losses.insert(losses.erase(losses.begin() + kMostListed, losses.end()), "and more");
    option.step = losses.empty()
                      ? formatted("Record the files of {} afresh. That costs no row.", names_)
                      : formatted("Go on with {} without the damaged files. That costs up to {}: {}.", names_,
                                  count_of(option.lost_rows, "row"), join(losses, "; "));
    option.change = [job = job_, table = table_, fresh, misfiled](table::Transaction& transaction) mutable {
      fresh.added = rewrite_in_schema(job, table, fresh.schema_id, misfiled);
      stage_fresh_snapshot(transaction, fresh);
    };
    return option;
  }

  const Job& job_;
  const CheckReport& report_;
  const TableState& table_;
  const Snapshot& head_;
  std::vector<std::string> refs_;
  std::string names_;
  std::map<std::string, std::set<std::string>> codes_;
};

Repair plan_counters(const Job& job, const TableState& table) {
  return {
      {"Raise the counters in the metadata above all ids that are in use. That costs no row."}, [job, table] {
        TableMetadata next = *table.metadata;
        for (const Schema& schema : next.schemas)
          next.last_column_id = std::max(next.last_column_id, highest_field_id(schema.fields));
        for (const auto& snapshot : next.snapshots) {
          next.last_sequence_number = std::max(next.last_sequence_number, snapshot->sequence_number);
          next.next_row_id = std::max(
              next.next_row_id,
              checked_sum(snapshot->first_row_id.value_or(0), snapshot->added_rows.value_or(0), "row ids"));
        }
        job.catalog->replace_metadata(job.name, table, next);
      }};
}

}  // namespace

Repair plan_repair(const Job& job, const CheckReport& report) {
  if (!report.needs_repair()) return {};
  const TableState& table = report.table;
  if (!table.metadata) return plan_earlier_metadata(job, report.findings.front().file);
  // This comes first, since files that seem to be missing may only have expired in the newer versions.
  if (const auto behind = std::ranges::find(report.findings, kCatalogBehind, &Finding::code);
      behind != report.findings.end())
    return plan_catching_up(job, table.metadata_location,
                            catalog::read_table(table.name, behind->file, table.io));
  if (std::ranges::count(report.findings, "wrong-counter", &Finding::code) > 0)
    return plan_counters(job, table);
  const TableMetadata& metadata = *table.metadata;
  std::map<int64_t, std::vector<std::string>> damaged_heads;
  for (const auto& [name, ref] : metadata.refs) {
    if (!report.is_whole(ref.snapshot_id)) damaged_heads[ref.snapshot_id].push_back(name);
  }
  Repair repair;
  std::vector<Change> changes;
  for (const auto& [id, refs] : damaged_heads) {
    Option option = HeadRepair(job, report, *metadata.find_snapshot(id), refs).best();
    repair.steps.push_back(std::move(option.step));
    changes.push_back(std::move(option.change));
  }
  table::update::RemoveSnapshots damaged;
  for (const auto& snapshot : metadata.snapshots) {
    if (!report.is_whole(snapshot->snapshot_id)) damaged.snapshot_ids.push_back(snapshot->snapshot_id);
  }
  if (damaged.snapshot_ids.empty()) return {};
  repair.steps.push_back(formatted("Remove {} from the history.",
                                   count_of(std::ssize(damaged.snapshot_ids), "damaged snapshot")));
  repair.apply = [job, table, changes, damaged] {
    table::Transaction transaction = job.begin(table);
    require_same_history(transaction, table);
    for (const Change& change : changes) change(transaction);
    table::progress::edit_history(transaction, "the repair",
                                  [&](const TableState&) { return table::MetadataUpdates{damaged}; });
    transaction.commit();
  };
  return repair;
}

}  // namespace bergy::maintain
