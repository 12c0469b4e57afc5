#include "maintain/rewrite/rewrite_rows.h"

#include <arrow/record_batch.h>
#include <algorithm>
#include <iterator>
#include <map>

#include "bergy/arrow/io.h"
#include "rows/read/table_reader.h"
#include "rows/write/lineage.h"
#include "rows/write/table_writer.h"

namespace bergy::maintain {

TableState altered(TableState table, const std::function<void(TableMetadata&)>& change) {
  auto metadata = std::make_shared<TableMetadata>(*table.metadata);
  change(*metadata);
  table.metadata = std::move(metadata);
  return table;
}

std::vector<DataFile> rewrite_rows(const Job& job, const TableState& table, std::vector<ScanTask> tasks,
                                   const Filter& keep, const data::KeyMaker& keys) {
  using Lineage = rows::TableWriter::Lineage;
  int64_t total = 0;
  for (const ScanTask& task : tasks) total += std::max<int64_t>(task.file.record_count, 0);
  Stage stage(job, "rewriting rows", total);
  const bool has_lineage = rows::has_lineage(*table.metadata);
  rows::TableWriter writer(table, job.write_options(), has_lineage ? Lineage::kStored : Lineage::kNone, keys);
  const rows::RowStream stream = rows::read_table(
      table, std::move(tasks),
      has_lineage ? rows::schema_with_lineage(*table.metadata) : table.metadata->schema(), keep);
  while (const data::BatchPtr batch = data::next_batch(*stream.batches)) {
    writer.write(batch);
    stage.advance(batch->num_rows());
  }
  return writer.finish();
}

std::vector<DataFile> rewrite_in_schema(const Job& job, const TableState& table, int32_t schema_id,
                                        std::vector<ScanTask> tasks, const Filter& keep) {
  const TableState then =
      altered(table, [&](TableMetadata& changed) { changed.current_schema_id = schema_id; });
  const auto has_source = [&](const PartitionField& field) {
    return field.transform.kind == TransformKind::kVoid ||
           then.metadata->schema().find(field.source_id) != nullptr;
  };
  std::map<int32_t, std::vector<ScanTask>> by_spec;
  for (ScanTask& task : tasks) {
    // The current spec may need a column that an earlier schema lacks.
    const bool keeps_spec = schema_id != table.metadata->current_schema_id &&
                            std::ranges::all_of(table.metadata->spec(task.file.spec_id).fields, has_source);
    const int32_t spec_id = keeps_spec ? task.file.spec_id : table.metadata->default_spec_id;
    by_spec[spec_id].push_back(std::move(task));
  }
  std::vector<DataFile> files;
  for (auto& [spec_id, group] : by_spec) {
    const TableState layout =
        altered(then, [&](TableMetadata& changed) { changed.default_spec_id = spec_id; });
    std::ranges::move(rewrite_rows(job, layout, std::move(group), keep), std::back_inserter(files));
  }
  return files;
}

}  // namespace bergy::maintain
