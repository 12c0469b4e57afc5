#include "maintain/hive/listed_files.h"

#include <unordered_set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/error.h"
#include "maintain/hive/footers.h"
#include "maintain/hive/values.h"
#include "maintain/rewrite/rewrite_rows.h"

namespace bergy::maintain {

HiveSource source_of_files(const Job& job, const TableState& table,
                           const std::vector<std::string>& locations) {
  HiveSource source{.location = table.metadata->location};
  std::unordered_set<Location> seen;
  for (const std::string& location : locations) {
    source.files.push_back({absolute_location(location)});
    if (!seen.emplace(source.files.back().location).second)
      throw InvalidInputError(formatted("{} is named twice, which would double its rows", location));
  }
  for_each_in_stage(job, table, "finding files", source.files.size(), [&](size_t i) {
    source.files[i].size = table.io->open(source.files[i].location, std::nullopt)->size();
  });
  return source;
}

std::vector<DataFile> describe_listed_files(const Job& job, const TableState& table,
                                            const HiveSource& source) {
  const PartitionSpec& spec = table.metadata->spec();
  const TableState unpartitioned =
      altered(table, [&](TableMetadata& metadata) { metadata.specs = {{.spec_id = spec.spec_id}}; });
  std::vector<DataFile> files = describe_files(job, unpartitioned, source);
  std::erase_if(files, [](const DataFile& file) { return file.record_count == 0; });
  const ScanContext context(unpartitioned);
  for_each_in_stage(job, table, "finding partitions", files.size(), [&](size_t i) {
    for (const PartitionField& field : spec.fields) {
      std::optional<Value> value = only_partition_value(context, files[i], field);
      if (!value) {
        throw InvalidInputError(formatted(
            "cannot add {}: its rows do not all have one value of the partition field {}. Copy them "
            "with an append, which splits them",
            files[i].path, field.name));
      }
      files[i].partition.push_back(std::move(*value));
    }
  });
  return files;
}

}  // namespace bergy::maintain
