// A worker: reads the parts that it is sent, and writes their rows as files of another table.
#pragma once

#include <bergy/engine/parquet_files.h>
#include <bergy/engine/task_codec.h>
#include <bergy/engine/writing.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "channel.h"
#include "long_columns.h"
#include "tiny_parquet.h"
#include "vault_io.h"

/// The row's values are those of `fields`.
inline bool row_passes(const bergy::Filter& filter, const std::vector<bergy::Field>& fields,
                       const std::vector<std::vector<int64_t>>& columns, size_t row) {
  const auto part_passes = [&](const bergy::Filter& part) { return row_passes(part, fields, columns, row); };
  if (filter.is_always() || filter.is_never()) return filter.is_always();
  if (filter.op == bergy::Op::kAnd) return std::ranges::all_of(filter.children, part_passes);
  if (filter.op == bergy::Op::kOr) return std::ranges::any_of(filter.children, part_passes);
  const auto column = std::ranges::find(fields, filter.field_id, &bergy::Field::id) - fields.begin();
  return bergy::passes(filter, columns[column][row]);
}

/// bergy says which row groups to read, where each column is, and which rows are deleted. The engine decodes.
inline std::vector<LongColumn> read_part(const bergy::ScanContext& context, const bergy::TaskPart& part) {
  const std::vector<bergy::Field>& fields = context.table().metadata->schema().fields;
  const bergy::ParquetLayout layout = read_parquet_layout(context, part.task.file, part.residual, fields);
  const tiny_parquet::File file(*layout.input);
  std::vector<uint64_t> deleted;
  for_each_deleted_row(context, part.task, {part.residual, part.range},
                       [&](std::span<const uint64_t> positions) {
                         deleted.insert(deleted.end(), positions.begin(), positions.end());
                       });

  std::vector<LongColumn> result;
  for (const bergy::Field& field : fields) result.push_back({field.name});
  for (size_t number = 0; number < layout.row_groups.size(); ++number) {
    const bergy::RowGroup& group = layout.row_groups[number];
    if (!group.may_match || !part.range.contains(group.offset)) continue;
    std::vector<std::vector<int64_t>> columns;
    for (const bergy::ColumnSource& source : layout.sources) {
      if (source.kind != bergy::ColumnSource::Kind::kStored)
        throw bergy::UnsupportedError("this engine reads only files that have every column");
      columns.push_back(file.read_column(number, source.stored_index));
    }
    for (int64_t row = 0; row < group.row_count; ++row) {
      if (std::ranges::binary_search(deleted, static_cast<uint64_t>(group.first_row + row))) continue;
      if (!row_passes(part.residual, fields, columns, row)) continue;
      for (size_t i = 0; i < columns.size(); ++i) result[i].values.push_back(columns[i][row]);
    }
  }
  return result;
}

/// It gets both tables' metadata, then parts, then an empty message. It answers with the files that it wrote.
inline void work(const std::string& folder) {
  const Channel coordinator;
  const auto receive_table = [&, io = std::make_shared<VaultIO>(folder)](const std::string& name) {
    const auto metadata =
        std::make_shared<bergy::TableMetadata>(bergy::parse_table_metadata(coordinator.receive(), name));
    return bergy::TableState{.name = name, .metadata = metadata, .io = io};
  };
  const bergy::ScanContext source(receive_table("the source"));
  bergy::DataWriter writer(receive_table("the target"));
  for (std::string part = coordinator.receive(); !part.empty(); part = coordinator.receive())
    writer.write(to_stream(read_part(source, bergy::decode_part(part))));
  coordinator.send(bergy::encode_files(writer.finish()));
}
