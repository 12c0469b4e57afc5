#include "rows/read/readers.h"

#include <arrow/api.h>

#include <utility>

#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"

namespace bergy::rows {

using Reader = std::shared_ptr<arrow::RecordBatchReader>;

Reader read_in_turn(std::shared_ptr<arrow::Schema> schema, size_t count, OpenPart open) {
  return data::make_batch_reader(
      std::move(schema),
      [count, open = std::move(open), index = size_t{0}, part = Reader()]() mutable -> data::BatchPtr {
        for (; index < count; ++index) {
          if (!part) part = open(index);
          if (data::BatchPtr batch = data::next_batch(*part)) return batch;
          part.reset();
        }
        return nullptr;
      });
}

Reader read_lazily(std::shared_ptr<arrow::Schema> schema, std::function<Reader()> open) {
  return read_in_turn(std::move(schema), 1, [open = std::move(open)](size_t) { return open(); });
}

Reader read_batches(std::shared_ptr<arrow::Schema> schema, std::vector<data::BatchPtr> batches) {
  std::erase_if(batches, [](const data::BatchPtr& batch) { return batch->num_rows() == 0; });
  return data::unwrap(arrow::RecordBatchReader::Make(std::move(batches), std::move(schema)));
}

Reader with_constants(Reader rows, std::vector<Field> fields, std::vector<Value> values) {
  arrow::FieldVector all = rows->schema()->fields();
  for (const Field& field : fields) all.push_back(data::to_arrow_field(field));
  const auto schema = arrow::schema(std::move(all));
  return data::make_batch_reader(
      schema,
      [schema, rows = std::move(rows), fields = std::move(fields),
       values = std::move(values)]() -> data::BatchPtr {
        const data::BatchPtr batch = data::next_batch(*rows);
        if (!batch) return nullptr;
        arrow::ArrayVector columns = batch->columns();
        for (size_t index = 0; const Field& field : fields)
          columns.push_back(data::constant_array(values[index++], field.type, batch->num_rows()));
        return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns));
      });
}

Reader with_limit(Reader rows, int64_t limit) {
  auto schema = rows->schema();
  return data::make_batch_reader(std::move(schema), [rows = std::move(rows), left = limit]() mutable {
    data::BatchPtr batch = left > 0 ? data::next_batch(*rows) : nullptr;
    if (batch && batch->num_rows() > left) batch = batch->Slice(0, left);
    if (batch) left -= batch->num_rows();
    if (left <= 0) rows.reset();
    return batch;
  });
}

}  // namespace bergy::rows
