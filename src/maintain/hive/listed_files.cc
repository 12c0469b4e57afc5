#include "maintain/hive/listed_files.h"

#include <format>
#include <unordered_set>

#include "bergy/error.h"
#include "format/pruning.h"
#include "format/transforms.h"
#include "maintain/hive/footers.h"
#include "maintain/rewrite/rewrite_rows.h"
#include "storage/paths.h"

namespace bergy::maintain {
namespace {

std::optional<Value> only_partition_value(const DataFile& file, const PartitionField& field,
                                          const Type& type) {
  if (field.transform.kind == TransformKind::kVoid) return Value();
  const std::optional<ColumnStats> stats = file.stats.find(field.source_id);
  if (!stats) return std::nullopt;
  const format::ValueRange range = format::range_of(*stats, type, file.record_count);
  if (!range.may_have_ordinary && !range.may_have_nan) return Value();
  if (range.may_have_null || range.may_have_nan || range.lower.is_null() || range.upper.is_null())
    return std::nullopt;
  // Values between two of one bucket may be in any other.
  if (field.transform.kind == TransformKind::kBucket && range.lower != range.upper) return std::nullopt;
  Value value = format::apply_transform(field.transform, range.lower, type);
  if (value != format::apply_transform(field.transform, range.upper, type)) return std::nullopt;
  return value;
}

}  // namespace

HiveSource source_of_files(const Job& job, const table::TableState& table,
                           const std::vector<std::string>& locations) {
  HiveSource source{.location = table.metadata->location};
  std::unordered_set<std::string> seen;
  for (const std::string& location : locations) {
    source.files.push_back({storage::absolute_location(location)});
    if (!seen.insert(storage::comparable_location(source.files.back().location)).second)
      throw InvalidInputError(std::format("{} is named twice, which would double its rows", location));
  }
  for_each_in_stage(job, table, "finding files", source.files.size(), [&](size_t i) {
    source.files[i].size = table.io->open(source.files[i].location, std::nullopt)->size();
  });
  return source;
}

std::vector<DataFile> describe_listed_files(const Job& job, const table::TableState& table,
                                            const HiveSource& source) {
  const PartitionSpec& spec = table.metadata->spec();
  const table::TableState unpartitioned =
      altered(table, [&](format::TableMetadata& metadata) { metadata.specs = {{.spec_id = spec.spec_id}}; });
  std::vector<DataFile> files = describe_files(job, unpartitioned, source);
  std::erase_if(files, [](const DataFile& file) { return file.record_count == 0; });
  for (DataFile& file : files) {
    for (const PartitionField& field : spec.fields) {
      const Field* column = table.metadata->find_field(field.source_id);
      std::optional<Value> value =
          only_partition_value(file, field, column != nullptr ? column->type : Type());
      if (!value) {
        throw InvalidInputError(
            std::format("cannot add {}: its statistics do not show that all its rows have one value of the "
                        "partition field {}",
                        file.path, field.name));
      }
      file.partition.push_back(std::move(*value));
    }
  }
  return files;
}

}  // namespace bergy::maintain
