#include "maintain/check/check.h"

#include <algorithm>
#include <unordered_set>

#include "base/formatted.h"
#include "base/plural.h"
#include "base/text.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "format/metadata/snapshot_index.h"
#include "maintain/check/file_checks.h"
#include "maintain/check/statistics_checks.h"
#include "table/as_stored.h"
#include "table/commit/snapshots/removals.h"
#include "table/encryption/table_keys.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

struct CheckedManifest {
  ManifestFile listed;
  std::set<int64_t> snapshots;
  bool is_read = false;
  std::vector<DataFile> live;
};

class TableCheck {
 public:
  TableCheck(const Job& job, TableState table, bool is_deep)
      : job_(job),
        report_{std::move(table)},
        table_(table::as_stored(report_.table)),
        metadata_(*table_.metadata),
        is_deep_(is_deep) {}

  CheckReport run() {
    if (metadata_.snapshots.empty()) table::require_key_to_read(table_);  // No file would show a wrong one.
    check_metadata();
    for_each_in_stage(job_, table_, "checking manifest lists", metadata_.snapshots.size(),
                      [&](size_t i) { read_list(*metadata_.snapshots[i]); });
    std::vector<CheckedManifest*> manifests;
    for (auto& [path, manifest] : manifests_) manifests.push_back(&manifest);
    report_.manifests = std::ssize(manifests);
    for_each_in_stage(job_, table_, "checking manifests", manifests.size(),
                      [&](size_t i) { read_manifest(*manifests[i]); });
    check_files();
    std::set<int64_t> heads;
    for (const auto& [name, ref] : metadata_.refs) heads.insert(ref.snapshot_id);
    for (const auto& snapshot : metadata_.snapshots) {
      if (!std::ranges::all_of(lists_[snapshot->snapshot_id], &CheckedManifest::is_read) ||
          !report_.is_whole(snapshot->snapshot_id))
        continue;
      compare_summary(*snapshot);
      // For every snapshot this takes time by the square of the table's age.
      if (is_deep_ || heads.contains(snapshot->snapshot_id)) find_duplicates(*snapshot);
    }
    for (Finding& finding : report_.findings) excuse_if_past(finding, heads);
    std::ranges::sort(report_.findings, {}, [](const Finding& finding) {
      return std::tuple(!finding.is_error, finding.file, finding.code);
    });
    return report_;
  }

 private:
  void add(Finding finding, std::set<int64_t> snapshots = {}) {
    if (!snapshots.empty()) finding.snapshots = std::move(snapshots);
    const std::scoped_lock lock(mutex_);
    report_.findings.push_back(std::move(finding));
  }

  static void excuse_if_past(Finding& finding, const std::set<int64_t>& heads) {
    if (!finding.is_error || finding.snapshots.empty() ||
        std::ranges::any_of(heads, [&](int64_t id) { return finding.snapshots.contains(id); }))
      return;
    finding.is_error = false;
    finding.damages_history = true;
    finding.message += "; that affects no branch or tag, only past snapshots";
  }

  void check_metadata() {
    const auto require = [&](bool is_right, std::string code, std::string message) {
      if (!is_right) add({true, std::move(code), table_.metadata_location, std::move(message)});
    };
    for (const Schema& schema : metadata_.schemas) {
      require(
          highest_field_id(schema.fields) <= metadata_.last_column_id, "wrong-counter",
          formatted(
              "schema {} has a field id above last-column-id, so a new column would show an old one's values",
              schema.schema_id));
    }
    const SnapshotIndex index(metadata_);
    std::set<int64_t> ids;
    for (const auto& snapshot : metadata_.snapshots) {
      const int64_t id = snapshot->snapshot_id;
      require(ids.insert(id).second, "duplicate-snapshot", formatted("snapshot {} is listed twice", id));
      require(snapshot->sequence_number <= metadata_.last_sequence_number, "wrong-counter",
              formatted("snapshot {} has a sequence number above last-sequence-number", id));
      require(!snapshot->first_row_id ||
                  Int128{*snapshot->first_row_id} + snapshot->added_rows.value_or(0) <= metadata_.next_row_id,
              "wrong-counter", formatted("snapshot {} has row ids above next-row-id", id));
      require(!snapshot->schema_id ||
                  std::ranges::count(metadata_.schemas, *snapshot->schema_id, &Schema::schema_id) > 0,
              "missing-schema", formatted("the schema of snapshot {} is not listed", id));
      const Snapshot* parent = index.find(snapshot->parent_snapshot_id.value_or(id));
      require(parent == nullptr || parent == snapshot.get() || snapshot->sequence_number == 0 ||
                  parent->sequence_number < snapshot->sequence_number,
              "wrong-sequence-number", formatted("snapshot {} is not numbered after its parent", id));
    }
    for (Finding& finding : check_statistics_files(table_, is_deep_)) add(std::move(finding));
  }

  void read_list(const Snapshot& snapshot) {
    try {
      for (const ManifestFile& listed : table::load_stored_manifests(table_, snapshot)) {
        if (listed.sequence_number > snapshot.sequence_number)
          add({true, "wrong-sequence-number", snapshot.manifest_list,
               formatted("it numbers {} after its own snapshot", listed.path)},
              {snapshot.snapshot_id});
        const std::scoped_lock lock(mutex_);
        CheckedManifest& manifest = manifests_.try_emplace(listed.path, listed).first->second;
        manifest.snapshots.insert(snapshot.snapshot_id);
        lists_[snapshot.snapshot_id].push_back(&manifest);
      }
    } catch (const std::exception&) {
      add(damage_of(snapshot.manifest_list), {snapshot.snapshot_id});
    }
  }

  void read_manifest(CheckedManifest& manifest) {
    const ManifestFile& listed = manifest.listed;
    std::map<std::string, Finding> findings;
    const auto note = [&](bool is_error, const std::string& code, std::string message) {
      findings.try_emplace(code, Finding{is_error, code, listed.path, std::move(message)});
    };
    try {
      const std::vector<Field> fields = metadata_.partition_fields(metadata_.spec(listed.spec_id));
      table::for_each_stored_entry(
          table_, listed, is_deep_ ? ManifestReadOptions() : ManifestReadOptions{std::vector<int32_t>()},
          [&](ManifestEntry& entry) {
            if (!entry.is_live()) return;
            const DataFile& file = manifest.live.emplace_back(entry.file);
            if (file.data_sequence_number > listed.sequence_number)
              note(true, "wrong-sequence-number", formatted("it numbers {} after itself", file.path));
            if (!is_within_summaries(listed, fields, file))
              note(true, "wrong-partition-range",
                   formatted("its manifest list leaves out the partition of {}", file.path));
          });
      manifest.is_read = true;
      if (const int64_t size = table_.io->open(listed.path, listed.length)->size(); size != listed.length)
        note(false, "wrong-size",
             formatted("it has {} bytes, and its manifest list says {}", size, listed.length));
      if (listed.added_files_count && listed.existing_files_count &&
          int64_t{*listed.added_files_count} + *listed.existing_files_count != std::ssize(manifest.live))
        note(false, "wrong-count",
             formatted("it has {}, and its manifest list says otherwise",
                       count_of(std::ssize(manifest.live), "live file")));
    } catch (const std::exception&) {
      findings = {{"", damage_of(listed.path)}};
    }
    for (auto& [code, finding] : findings) add(std::move(finding), manifest.snapshots);
  }

  static bool is_within_summaries(const ManifestFile& manifest, const std::vector<Field>& fields,
                                  const DataFile& file) {
    for (size_t i = 0; manifest.partitions.size() == fields.size() && i < fields.size(); ++i) {
      const PartitionSummary& summary = manifest.partitions[i];
      const Value& value = file.partition[i];
      if (fields[i].type.kind() == TypeKind::kUnknown || is_nan(value)) continue;
      if (value.is_null() && !summary.contains_null) return false;
      const auto bound = [&](const std::optional<std::string>& bytes) {
        return bytes ? from_bytes(*bytes, fields[i].type) : Value();
      };
      const Value lower = bound(summary.lower_bound);
      const Value upper = bound(summary.upper_bound);
      if (value.is_null() || lower.is_null() || upper.is_null() || is_nan(lower)) continue;
      if (compare(value, lower) < 0 || compare(value, upper) > 0) return false;
    }
    return true;
  }

  /// Each live file, with the manifests that list it.
  using FilesByKey = std::map<std::string, std::pair<const DataFile*, std::vector<const CheckedManifest*>>>;

  static void narrow_to_data_files(Finding& finding, const FilesByKey& by_key) {
    std::set<int64_t> affected;
    for (const std::string& path : finding.data_files) {
      const auto listed = by_key.find(path);
      if (listed == by_key.end()) continue;
      for (const CheckedManifest* manifest : listed->second.second)
        std::ranges::set_intersection(manifest->snapshots, finding.snapshots,
                                      std::inserter(affected, affected.end()));
    }
    finding.is_error = !affected.empty();
    finding.snapshots = std::move(affected);
  }

  void check_files() {
    FilesByKey by_key;
    for (const auto& [path, manifest] : manifests_) {
      for (const DataFile& file : manifest.live)
        by_key.try_emplace(table::file_key(file), &file, 0).first->second.second.push_back(&manifest);
    }
    std::vector<const FilesByKey::mapped_type*> files;
    for (const auto& [key, file] : by_key) files.push_back(&file);
    report_.files = std::ssize(files);
    const ScanContext context(table_);
    for_each_in_stage(job_, table_, "checking files", files.size(), [&](size_t i) {
      for (Finding& finding : check_file(context, *files[i]->first, is_deep_)) {
        for (const CheckedManifest* manifest : files[i]->second)
          finding.snapshots.insert(manifest->snapshots.begin(), manifest->snapshots.end());
        if (!finding.data_files.empty()) narrow_to_data_files(finding, by_key);
        add(std::move(finding));
      }
    });
  }

  void compare_summary(const Snapshot& snapshot) {
    std::map<std::string, int64_t> totals{
        {"total-data-files", 0}, {"total-delete-files", 0}, {"total-records", 0}};
    for (const CheckedManifest* manifest : lists_[snapshot.snapshot_id]) {
      const bool is_data = manifest->listed.content == ManifestContent::kData;
      totals[is_data ? "total-data-files" : "total-delete-files"] += std::ssize(manifest->live);
      int64_t rows = 0;
      for (const DataFile& file : manifest->live) rows += is_data ? file.record_count : 0;
      totals["total-records"] += rows;
    }
    for (const auto& [key, total] : totals) {
      if (const auto stated = find_property(snapshot.summary, key);
          stated && parse_integer(*stated) != total) {
        add({false, "wrong-summary", table_.metadata_location,
             formatted("snapshot {} says that {} is {}, and it is {}", snapshot.snapshot_id, key, *stated,
                       total)},
            {snapshot.snapshot_id});
      }
    }
  }

  void find_duplicates(const Snapshot& snapshot) {
    std::unordered_set<std::string_view> paths;
    std::unordered_set<std::string_view> with_vector;
    for (const CheckedManifest* manifest : lists_[snapshot.snapshot_id]) {
      for (const DataFile& file : manifest->live) {
        if (file.is_data() && !paths.insert(file.path).second) {
          add({false, "duplicate-file", file.path,
               formatted("snapshot {} lists it twice, so its rows count twice", snapshot.snapshot_id)},
              {snapshot.snapshot_id});
        } else if (file.is_deletion_vector() && !with_vector.insert(file.referenced_data_file).second) {
          add({true, "duplicate-vector", file.referenced_data_file, "it has two deletion vectors"},
              {snapshot.snapshot_id});
        }
      }
    }
  }

  const Job& job_;
  CheckReport report_;
  const TableState table_;
  const TableMetadata& metadata_;
  bool is_deep_;
  std::mutex mutex_;
  std::map<std::string, CheckedManifest> manifests_;
  std::map<int64_t, std::vector<const CheckedManifest*>> lists_;
};

}  // namespace

CheckReport check_table(const Job& job, TableState table, bool is_deep) {
  return TableCheck(job, std::move(table), is_deep).run();
}

}  // namespace bergy::maintain

namespace bergy {

bool CheckReport::has_errors() const { return std::ranges::any_of(findings, &Finding::is_error); }

bool CheckReport::has_damaged_history() const {
  return std::ranges::any_of(findings, &Finding::damages_history);
}

bool CheckReport::needs_repair() const {
  return has_errors() || has_damaged_history() ||
         std::ranges::count(findings, maintain::kCatalogBehind, &Finding::code) > 0;
}

bool CheckReport::is_whole(int64_t snapshot_id) const {
  return std::ranges::none_of(findings, [&](const Finding& finding) {
    return (finding.is_error || finding.damages_history) && finding.snapshots.contains(snapshot_id);
  });
}

const Snapshot* CheckReport::newest_whole(int64_t snapshot_id) const {
  for (const Snapshot* snapshot : table.metadata->ancestry(snapshot_id)) {
    if (is_whole(snapshot->snapshot_id)) return snapshot;
  }
  return nullptr;
}

const Snapshot* CheckReport::newest_whole() const {
  const Snapshot* current = table.metadata ? table.metadata->current_snapshot() : nullptr;
  return current != nullptr ? newest_whole(current->snapshot_id) : nullptr;
}

}  // namespace bergy
