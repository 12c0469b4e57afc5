#include "table/scan/plan_pages.h"

#include <algorithm>
#include <unordered_map>

#include "base/bytes/compression.h"
#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "bergy/error.h"
#include "table/scan/delete_index.h"
#include "table/scan/file_choice.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

uint32_t checksum_of_paths(const std::vector<ManifestFile>& manifests) {
  std::string paths;
  for (const ManifestFile& manifest : manifests) paths += manifest.path;
  return crc32(paths);
}

struct PlacedTask {
  ScanTask task;
  EntryPosition position;
};

class PageCutter {
 public:
  PageCutter(const TableState& table, const PlanRequest& request, const PlanPart& part,
             const PageLimits& limits)
      : table_(table),
        part_(part),
        limits_(limits),
        choice_(table, request),
        manifests_(choice_.manifests()),
        checksum_(checksum_of_paths(manifests_)),
        options_(choice_.data_options()) {}

  PlanPage run() {
    if (part_.checksum.value_or(checksum_) != checksum_)
      throw ConflictError(formatted("the manifests of {} have changed since it was planned", table_.name));
    if (!choice_.has_data_manifests()) return {};
    const DeleteIndex deletes(*table_.metadata, read_deletes());
    if (options_.stats_of)
      std::ranges::copy(deletes.equality_field_ids(), std::back_inserter(*options_.stats_of));

    const size_t end = std::min(part_.last_manifest + 1, manifests_.size());
    for (size_t first = part_.first_manifest; first < end;) {
      throw_if_cancelled();
      std::vector<std::vector<PlacedTask>> batch(batch_size(first, end));
      parallel_for_files(table_.metadata->location, batch.size(),
                         [&](size_t i) { batch[i] = read_data(first + i, deletes); });
      for (std::vector<PlacedTask>& tasks : batch) {
        for (PlacedTask& task : tasks) {
          if (!add(first, task)) return std::move(page_);
        }
        ++first;
      }
    }
    return std::move(page_);
  }

 private:
  struct DeletePlace {
    size_t manifest;
    int64_t index;
  };

  DeleteFiles read_deletes() {
    std::vector<std::pair<size_t, EntrySpan>> spans;
    for (size_t i = 0; i < manifests_.size(); ++i) {
      if (manifests_[i].content == ManifestContent::kDeletes &&
          (!part_.deletes || part_.deletes->contains(i)))
        spans.emplace_back(i, part_.deletes ? part_.deletes->at(i) : EntrySpan());
    }
    std::vector<std::vector<std::pair<std::shared_ptr<const DataFile>, int64_t>>> found(spans.size());
    parallel_for_files(table_.metadata->location, spans.size(), [&](size_t i) {
      for_each_entry_in(table_, manifests_[spans[i].first], {}, spans[i].second,
                        [&](ManifestEntry& entry, const EntryPosition& position) {
                          if (choice_.needs_deletes(entry))
                            found[i].emplace_back(std::make_shared<const DataFile>(entry.file),
                                                  position.index);
                        });
    });
    DeleteFiles files;
    for (size_t i = 0; i < spans.size(); ++i) {
      for (auto& [file, index] : found[i]) {
        delete_places_[file.get()] = {spans[i].first, index};
        files.push_back(std::move(file));
      }
    }
    return files;
  }

  /// How many manifests to read at once: enough to keep the threads busy, and few enough to bound memory.
  size_t batch_size(size_t first, size_t end) const {
    constexpr int64_t kEntriesAtOnce = 200'000;
    constexpr int32_t kEntriesIfUncounted = 10'000;
    size_t count = 0;
    for (int64_t entries = 0;
         first + count < end && count < 2 * kRequestsInFlight && entries < kEntriesAtOnce;) {
      const ManifestFile& manifest = manifests_[first + count++];
      entries += int64_t{manifest.added_files_count.value_or(kEntriesIfUncounted)} +
                 manifest.existing_files_count.value_or(0);
    }
    return count;
  }

  std::vector<PlacedTask> read_data(size_t place, const DeleteIndex& deletes) const {
    const ManifestFile& manifest = manifests_[place];
    if (manifest.content != ManifestContent::kData) return {};
    const EntrySpan span{place == part_.first_manifest ? part_.first_entry : EntryPosition(),
                         place == part_.last_manifest ? part_.end_entry : EntrySpan::kToTheEnd};
    std::vector<PlacedTask> tasks;
    for_each_entry_in(table_, manifest, options_, span,
                      [&](ManifestEntry& entry, const EntryPosition& position) {
                        if (choice_.fate_of(manifest, entry) != FileChoice::Fate::kRead) return;
                        DeleteFiles applying = deletes.deletes_for(entry.file);
                        tasks.push_back({{std::move(entry.file), std::move(applying)}, position});
                      });
    return tasks;
  }

  /// Returns false once the rest is left to another call.
  bool add(size_t manifest, PlacedTask& placed) {
    constexpr size_t kBytesPerReference = 8;
    const size_t weight = limits_.bytes_per_task + placed.task.file.path.size() +
                          (kBytesPerReference * placed.task.deletes.size());
    if (tasks_ > 0 && (tasks_ == limits_.tasks || bytes_ + weight > limits_.bytes)) {
      PlanPart& next = page_.later.emplace_back(PlanPart{checksum_, manifest, placed.position});
      if (page_.later.size() > limits_.pages) {
        next.last_manifest = part_.last_manifest;
        next.end_entry = part_.end_entry;
        next.deletes = part_.deletes;
        return false;
      }
      next.deletes = std::map<size_t, EntrySpan>();
      tasks_ = bytes_ = 0;
    }
    ++tasks_;
    bytes_ += weight;
    if (page_.later.empty()) {
      page_.tasks.push_back(std::move(placed.task));
    } else {
      extend(page_.later.back(), manifest, placed);
    }
    return true;
  }

  void extend(PlanPart& part, size_t manifest, const PlacedTask& placed) const {
    part.last_manifest = manifest;
    part.end_entry = placed.position.index + 1;
    for (const auto& file : placed.task.deletes) {
      const auto [holder, index] = delete_places_.at(file.get());
      EntrySpan& span = part.deletes->try_emplace(holder, EntrySpan{{index}, index + 1}).first->second;
      span = {{std::min(span.first.index, index)}, std::max(span.end, index + 1)};
    }
  }

  const TableState& table_;
  const PlanPart& part_;
  const PageLimits& limits_;
  FileChoice choice_;
  const std::vector<ManifestFile>& manifests_;
  uint32_t checksum_;
  ManifestReadOptions options_;
  std::unordered_map<const DataFile*, DeletePlace> delete_places_;
  PlanPage page_;
  /// Of the page that is being filled.
  size_t tasks_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

PlanPage plan_page(const TableState& table, const PlanRequest& request, const PlanPart& part,
                   const PageLimits& limits) {
  return request.snapshot == nullptr ? PlanPage() : PageCutter(table, request, part, limits).run();
}

}  // namespace bergy::table
