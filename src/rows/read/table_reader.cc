#include "rows/read/table_reader.h"

#include <arrow/record_batch.h>

#include <utility>

#include "bergy/engine/lookahead.h"
#include "data/read/task_reader.h"
#include "rows/read/read_ahead.h"

namespace bergy::rows {
namespace {

constexpr int64_t kSplitBytes = 4 << 20;

struct Split {
  std::shared_ptr<const ScanTask> task;
  FileRange range;
};

}  // namespace

RowStream read_table(const TableState& table, std::vector<ScanTask> tasks, Schema schema, Filter filter,
                     std::optional<int64_t> limit, Caching caching) {
  const auto splits = std::make_shared<std::vector<Split>>();
  const auto context = std::make_shared<const ScanContext>(table, caching);
  const auto lookahead = std::make_shared<Lookahead>(context);
  for (ScanTask& task : tasks) {
    const auto shared = std::make_shared<const ScanTask>(std::move(task));
    for (const FileRange& range : split_file(shared->file, kSplitBytes)) splits->push_back({shared, range});
    lookahead->add(*shared, splits->size());
  }
  auto open = [splits, schema, filter = std::move(filter), context, lookahead](size_t index) {
    lookahead->reach(index);
    // Letting go of the task lets the scan forget its delete files.
    const Split split = std::move((*splits)[index]);
    return data::read_task(context, *split.task, {schema, filter, split.range});
  };
  auto batches = read_in_order(data::to_arrow_schema(schema), splits->size(), std::move(open));
  return {std::move(schema), limit ? with_limit(std::move(batches), *limit) : std::move(batches)};
}

}  // namespace bergy::rows
