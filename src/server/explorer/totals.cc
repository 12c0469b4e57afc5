// Totals a snapshot's files by manifest, partition and size, with what a filter would skip.
#include <algorithm>
#include <bit>
#include <unordered_map>

#include "base/json.h"
#include "base/runtime/parallel.h"
#include "bergy/spec/partition_spec.h"
#include "server/explorer/labels.h"
#include "server/explorer/verdicts.h"
#include "table/scan/manifests.h"

namespace bergy::server {
namespace {

struct Totals {
  int64_t files = 0;
  int64_t rows = 0;
  int64_t bytes = 0;

  void add(const Totals& more) {
    files += more.files;
    rows += more.rows;
    bytes += more.bytes;
  }
  void write(JsonWriter& out) const {
    out.key("files").integer(files).key("rows").integer(rows).key("bytes").integer(bytes);
  }
};

constexpr std::array<std::string_view, 5> kFateNames{"read", "manifest", "partition", "statistics",
                                                     "runTime"};
constexpr std::array<std::string_view, 3> kDeleteKinds{"position deletes", "equality deletes",
                                                       "deletion vectors"};

struct PartitionTotals {
  Totals data;
  Totals deletes;
  int64_t files_read = 0;
};

/// Of one manifest, or of all.
struct FileTotals {
  std::array<Totals, kFateNames.size()> fates;
  std::array<Totals, kDeleteKinds.size()> deletes;
  /// By the number of bits in the size.
  std::map<int, int64_t> sizes;
  std::unordered_map<PartitionKey, PartitionTotals, PartitionKeyHash> partitions;

  void add(const DataFile& file, Fate fate) {
    const Totals one{1, std::max<int64_t>(file.record_count, 0),
                     std::max<int64_t>(file.content_size_in_bytes.value_or(file.file_size_in_bytes), 0)};
    PartitionTotals& partition = partitions[{file.spec_id, file.partition}];
    if (!file.is_data()) {
      deletes[file.is_deletion_vector() ? 2 : static_cast<size_t>(file.content) - 1].add(one);
      partition.deletes.add(one);
      return;
    }
    fates[static_cast<size_t>(fate)].add(one);
    ++sizes[std::bit_width(static_cast<uint64_t>(one.bytes))];
    partition.data.add(one);
    partition.files_read += fate == Fate::kRead ? 1 : 0;
  }

  void add(const FileTotals& more) {
    for (size_t i = 0; i < fates.size(); ++i) fates[i].add(more.fates[i]);
    for (size_t i = 0; i < deletes.size(); ++i) deletes[i].add(more.deletes[i]);
    for (const auto& [bits, count] : more.sizes) sizes[bits] += count;
    for (const auto& [key, totals] : more.partitions) {
      PartitionTotals& partition = partitions[key];
      partition.data.add(totals.data);
      partition.deletes.add(totals.deletes);
      partition.files_read += totals.files_read;
    }
  }
};

FileTotals total_manifest(const Inspection& inspection, const ManifestFile& manifest) {
  Verdicts verdicts(inspection);
  const bool is_opened = verdicts.is_opened(manifest);
  FileTotals sums;
  for_each_entry(
      inspection.table, manifest, {inspection.skipping.field_ids}, [&](const ManifestEntry& entry) {
        if (entry.is_live())
          sums.add(entry.file, is_opened ? verdicts.fate_of(entry.file) : Fate::kSkippedWithManifest);
      });
  return sums;
}

void write_manifest(JsonWriter& out, const ManifestFile& manifest, const FileTotals& sums,
                    const TableMetadata& metadata, Verdicts& verdicts) {
  Totals live;
  for (const Totals& part : sums.fates) live.add(part);
  for (const Totals& part : sums.deletes) live.add(part);
  live.write(out.begin_object());
  out.key("path").string(manifest.path).key("deletes").boolean(manifest.content == ManifestContent::kDeletes);
  out.key("length")
      .integer(manifest.length)
      .key("spec")
      .integer(manifest.spec_id)
      .key("sequence")
      .integer(manifest.sequence_number);
  out.key("read").integer(sums.fates[0].files).key("ranges").string(ranges_label(metadata, manifest));
  out.key("skipped").string(verdicts.why_skipped(manifest)).end_object();
}

void write_partitions(JsonWriter& out, const FileTotals& sums, const TableMetadata& metadata) {
  constexpr size_t kMostPartitions = 40;
  std::vector<std::pair<PartitionKey, PartitionTotals>> largest(
      std::min(kMostPartitions, sums.partitions.size()));
  const auto bytes = [](const auto& partition) { return partition.second.data.bytes; };
  std::ranges::partial_sort_copy(sums.partitions, largest, std::greater(), bytes, bytes);
  out.key("partitionCount").integer(std::ssize(sums.partitions)).key("partitions").begin_array();
  for (const auto& [key, totals] : largest) {
    totals.data.write(out.begin_object());
    const PartitionLabel label = partition_label(metadata, key.spec_id, key.values);
    out.key("name").string(label.named).key("values").string(label.values).key("spec").integer(key.spec_id);
    out.key("read").integer(totals.files_read).key("deletedRows").integer(totals.deletes.rows).end_object();
  }
  out.end_array();
}

void write_named_totals(JsonWriter& out, std::span<const std::string_view> names,
                        std::span<const Totals> totals) {
  out.begin_object();
  for (size_t i = 0; i < names.size(); ++i) {
    totals[i].write(out.key(names[i]).begin_object());
    out.end_object();
  }
  out.end_object();
}

}  // namespace

std::string total_files(const Inspection& inspection) {
  const TableMetadata& metadata = *inspection.table.metadata;
  const std::vector<ManifestFile>& manifests = inspection.manifests;
  std::vector<FileTotals> by_manifest(manifests.size());
  parallel_for_files(metadata.location, manifests.size(),
                     [&](size_t i) { by_manifest[i] = total_manifest(inspection, manifests[i]); });

  Verdicts verdicts(inspection);
  FileTotals all;
  JsonWriter out;
  const Filter& filter = inspection.skipping.filter;
  out.begin_object()
      .key("prunedBy")
      .string(filter.is_always() ? "" : showable(to_string(filter, inspection.schema)));
  out.key("manifests").begin_array();
  for (size_t i = 0; i < manifests.size(); ++i) {
    write_manifest(out, manifests[i], by_manifest[i], metadata, verdicts);
    all.add(by_manifest[i]);
  }
  write_named_totals(out.end_array().key("fates"), kFateNames, all.fates);
  write_named_totals(out.key("deletes"), kDeleteKinds, all.deletes);
  write_partitions(out, all, metadata);
  out.key("sizes").begin_array();
  for (const auto& [bits, count] : all.sizes) out.begin_array().integer(bits).integer(count).end_array();
  return out.end_array().end_object().finish();
}

}  // namespace bergy::server
