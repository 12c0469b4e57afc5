#include "table/scan/cut_lists.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "format/manifests/manifest_list.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

/// The summary's keys for one kind of file.
struct SummaryKeys {
  ManifestContent content;
  std::string_view total;
  std::string_view removed;
};

constexpr auto kSummaryKeys =
    std::to_array<SummaryKeys>({{ManifestContent::kData, "total-data-files", "deleted-data-files"},
                                {ManifestContent::kDeletes, "total-delete-files", "removed-delete-files"}});

/// Deletes for one data file go by its name, since newer ones may take their place.
std::string trace_of(const DataFile& file) {
  if (file.is_data()) return file.path;
  const std::string_view target = referenced_data_file(file);
  return formatted("deletes {}", target.empty() ? file.path : target);
}

class CutSearch {
 public:
  CutSearch(const TableState& table, const Snapshot& snapshot, const std::vector<ManifestFile>& listed)
      : table_(table), snapshot_(snapshot), listed_(listed) {}

  /// What shows that the list is cut, if anything does.
  std::optional<std::string> find_evidence() {
    const auto is_short = [&](const SummaryKeys& keys) { return falls_short(keys); };
    const bool lacks_files = std::ranges::any_of(kSummaryKeys, is_short);
    if (!lacks_files && !(listed_.empty() && snapshot_.operation == "append")) return std::nullopt;
    for (const ManifestFile& manifest : listed_) names_.insert(file_name_of(manifest.path));
    const Snapshot* parent = snapshot_.parent_snapshot_id
                                 ? table_.metadata->find_snapshot(*snapshot_.parent_snapshot_id)
                                 : nullptr;
    if (auto evidence = from_readable_files([&] { return lost_from_own_manifests(parent != nullptr); }))
      return evidence;
    if (parent != nullptr) {
      if (auto evidence = from_readable_files([&] { return lost_from_parent(*parent); })) return evidence;
    }
    if (!lacks_files) return std::nullopt;
    // These figures are counted afresh by each commit, so they do not share an error of the totals.
    if (listed_.empty() && stated("added-data-files") > 0)
      return "it is empty, though its snapshot added files";
    if (parent == nullptr && snapshot_.parent_snapshot_id && stated("manifests-kept") > kept_manifests())
      return "it lacks both files and manifests that its snapshot kept";
    return std::nullopt;
  }

 private:
  /// Damage to another file says nothing about this one.
  template <typename Search>
  static std::optional<std::string> from_readable_files(const Search& search) {
    try {
      return search();
    } catch (const NotFoundError&) {
      return std::nullopt;
    } catch (const CorruptFileError&) {
      return std::nullopt;
    }
  }

  int64_t stated(std::string_view key) const {
    return parse_integer(string_property(snapshot_.summary, key, "")).value_or(0);
  }

  int64_t kept_manifests() const {
    return std::ssize(listed_) -
           std::ranges::count(listed_, snapshot_.snapshot_id, &ManifestFile::added_snapshot_id);
  }

  bool falls_short(const SummaryKeys& keys) const {
    int64_t files = 0;
    for (const ManifestFile& manifest : listed_) {
      if (manifest.content == keys.content)
        files += int64_t{manifest.added_files_count.value_or(0)} + manifest.existing_files_count.value_or(0);
    }
    return files < stated(keys.total);
  }

  bool is_listed(const std::string& manifest) const { return names_.contains(file_name_of(manifest)); }

  void visit(const ManifestFile& manifest, const std::function<void(ManifestEntry&)>& use) const {
    for_each_stored_entry(table_, manifest, {}, use);
  }

  /// Leaves those of `files`, by their trace, that no listed manifest names, not even as removed.
  void drop_traced(std::map<std::string, std::string>& files) const {
    for (auto manifest = listed_.begin(); manifest != listed_.end() && !files.empty(); ++manifest)
      visit(*manifest, [&](const ManifestEntry& entry) { files.erase(trace_of(entry.file)); });
  }

  /// Most engines name a commit's list `snap-ID-ATTEMPT-UUID.avro` and its manifests `UUID-mN.avro`.
  std::vector<ManifestFile> unlisted_own_manifests() const {
    constexpr size_t kUuidLength = 36;
    constexpr std::string_view kExtension = ".avro";
    // A manifest that was merged into another is deleted, and leaves a gap in the numbers.
    constexpr int kLongestGap = 2;
    const std::string_view name = file_name_of(snapshot_.manifest_list);
    if (!name.ends_with(kExtension) || name.size() < kUuidLength + kExtension.size()) return {};
    const std::string_view uuid = name.substr(name.size() - kExtension.size() - kUuidLength, kUuidLength);
    std::vector<ManifestFile> manifests;
    for (int number = 0, gap = 0; gap <= kLongestGap; ++number) {
      const std::string path = formatted("{}/{}-m{}.avro", parent_of(snapshot_.manifest_list), uuid, number);
      if (is_listed(path)) {
        gap = 0;
      } else if (table_.io->exists(path)) {
        gap = 0;
        manifests.push_back(describe_manifest(table_.io->read_all(path), path, snapshot_.snapshot_id));
      } else {
        ++gap;
      }
    }
    return manifests;
  }

  /// An attempt that lost a race may leave a manifest too, but the files that it added are then in another.
  /// The files that it carried over count only where there is no parent to ask.
  std::optional<std::string> lost_from_own_manifests(bool has_parent) const {
    std::map<std::string, std::string> files;
    for (const ManifestFile& manifest : unlisted_own_manifests()) {
      visit(manifest, [&](const ManifestEntry& entry) {
        const bool is_added = entry.status == EntryStatus::kAdded;
        if (is_added ? entry.snapshot_id == snapshot_.snapshot_id : entry.is_live() && !has_parent)
          files.emplace(trace_of(entry.file), entry.file.path);
      });
    }
    drop_traced(files);
    if (files.empty()) return std::nullopt;
    return formatted("it lacks {}, which its snapshot's own manifests have", files.begin()->second);
  }

  /// A writer need not leave an entry for a file that it removes, so those that it owns up to are excused.
  std::optional<std::string> lost_from_parent(const Snapshot& parent) const {
    if (parent.manifest_list.empty()) return std::nullopt;
    const std::vector<ManifestFile> before =
        read_manifest_list(manifest_list_bytes(table_, parent), parent.manifest_list);
    const bool only_adds = snapshot_.operation == "append";
    for (const SummaryKeys& keys : kSummaryKeys) {
      if (!only_adds && !falls_short(keys)) continue;
      std::map<std::string, std::string> files;
      for (const ManifestFile& manifest : before) {
        if (manifest.content != keys.content || is_listed(manifest.path)) continue;
        visit(manifest, [&](const ManifestEntry& entry) {
          if (entry.is_live()) files.emplace(trace_of(entry.file), entry.file.path);
        });
      }
      drop_traced(files);
      if (files.empty()) continue;
      if (only_adds || std::ssize(files) + marked_as_removed(keys.content) > stated(keys.removed))
        return formatted("it lacks {}, which its snapshot did not remove", files.begin()->second);
    }
    return std::nullopt;
  }

  int64_t marked_as_removed(ManifestContent content) const {
    int64_t files = 0;
    for (const ManifestFile& manifest : listed_) {
      if (manifest.content == content && manifest.added_snapshot_id == snapshot_.snapshot_id)
        files += manifest.deleted_files_count.value_or(0);
    }
    return files;
  }

  const TableState& table_;
  const Snapshot& snapshot_;
  const std::vector<ManifestFile>& listed_;
  /// Of the listed manifests. Writers differ in how they spell a folder.
  std::unordered_set<std::string_view> names_;
};

}  // namespace

void check_list_is_whole(const TableState& table, const Snapshot& snapshot,
                         const std::vector<ManifestFile>& listed) {
  if (const std::optional<std::string> evidence = CutSearch(table, snapshot, listed).find_evidence()) {
    throw CorruptFileError(formatted("cannot read the manifest list {}: {}; it is cut short",
                                     snapshot.manifest_list, *evidence));
  }
}

}  // namespace bergy::table
