#include "maintain/rewrite/rewrite_rows.h"

#include <arrow/record_batch.h>
#include "data/arrow_io.h"
#include "rows/read/table_reader.h"
#include "rows/write/lineage.h"
#include "rows/write/table_writer.h"

namespace bergy::maintain {

table::TableState altered(table::TableState table,
                          const std::function<void(format::TableMetadata&)>& change) {
  auto metadata = std::make_shared<format::TableMetadata>(*table.metadata);
  change(*metadata);
  table.metadata = std::move(metadata);
  return table;
}

std::vector<DataFile> rewrite_rows(const Job& job, const table::TableState& table,
                                   std::vector<ScanTask> tasks, const format::Filter& keep,
                                   const data::KeyMaker& keys) {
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

}  // namespace bergy::maintain
