#include "table/commit/snapshots/totals.h"

#include <mutex>

#include "base/runtime/parallel.h"
#include "base/text.h"
#include "bergy/error.h"
#include "table/commit/snapshots/summary.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

Properties totals_of(const TableState& table, std::span<const ManifestFile> manifests) {
  SummaryBuilder counts;
  std::mutex mutex;
  parallel_for_files(table.metadata->location, manifests.size(), [&](size_t i) {
    for_each_entry(table, manifests[i], {.stats_of = std::vector<int32_t>()},
                   [&](const ManifestEntry& entry) {
                     const std::scoped_lock lock(mutex);
                     if (entry.is_live()) counts.add(entry.file);
                   });
  });
  Properties totals;
  counts.write(*table.metadata, nullptr, totals);
  std::erase_if(totals, [](const auto& pair) { return !pair.first.starts_with("total-"); });
  return totals;
}

/// The totals only inform, so damage that the caller would not otherwise meet does not fail it.
template <typename Count>
Properties unless_damaged(const Count& count) {
  try {
    return count();
  } catch (const NotFoundError&) {
    return {};
  } catch (const CorruptFileError&) {
    return {};
  }
}

bool agrees_with_list(const Properties& summary, std::span<const ManifestFile> manifests) {
  const auto stated = [&](std::string_view key) {
    return Int128{parse_integer(string_property(summary, key, "")).value_or(-1)};
  };
  struct Listed {
    Int128 files = 0;
    Int128 rows = 0;
  };
  Listed data;
  Listed deletes;
  for (const ManifestFile& manifest : manifests) {
    Listed& sum = manifest.content == ManifestContent::kData ? data : deletes;
    sum.files += Int128{manifest.added_files_count.value_or(0)} + manifest.existing_files_count.value_or(0);
    sum.rows += Int128{manifest.added_rows_count.value_or(0)} + manifest.existing_rows_count.value_or(0);
  }
  return stated("total-data-files") == data.files && stated("total-records") == data.rows &&
         stated("total-delete-files") == deletes.files && stated("total-files-size") >= 0 &&
         stated("total-position-deletes") + stated("total-equality-deletes") == deletes.rows;
}

}  // namespace

Properties totals_to_inherit(const TableState& table, const Snapshot* parent,
                             std::span<const ManifestFile> manifests) {
  if (parent != nullptr && agrees_with_list(parent->summary, manifests)) return parent->summary;
  return unless_damaged([&] { return totals_of(table, manifests); });
}

}  // namespace bergy::table

bergy::Properties bergy::count_totals(const TableState& table, const Snapshot& snapshot) {
  return table::unless_damaged([&] { return table::totals_of(table, load_manifests(table, snapshot)); });
}
