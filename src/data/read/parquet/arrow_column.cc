// Decodes a column with Arrow's reader, for the rare types that bergy's own does not know.
#include <arrow/api.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>

#include "bergy/error.h"
#include "data/read/file_reader.h"
#include "data/read/parquet/column_decoder.h"

namespace bergy::data {
namespace {

class ArrowColumn final : public ColumnDecoder {
 public:
  explicit ArrowColumn(std::unique_ptr<arrow::RecordBatchReader> batches) : batches_(std::move(batches)) {}

  void skip(int64_t rows) override {
    while (rows > 0) rows -= take_at_most(rows)->length();
  }

  ArrayPtr read(int64_t rows) override {
    arrow::ArrayVector parts;
    int64_t bytes = 0;
    for (; rows > 0; rows -= parts.back()->length()) {
      parts.push_back(take_at_most(rows));
      if (parts.size() == 1 && parts[0]->length() == rows) return parts[0];
      bytes += arrow::util::TotalBufferSize(*parts.back());
      if (bytes > kLargestColumnBytes) throw BatchTooLarge();
    }
    return unwrap(arrow::Concatenate(parts));
  }

 private:
  ArrayPtr take_at_most(int64_t rows) {
    if (!waiting_) {
      const BatchPtr batch = decoded(batches_->Next());
      if (!batch || batch->num_rows() == 0)
        throw CorruptFileError("a row group does not have the rows that its footer records");
      check(batch->Validate());
      waiting_ = batch->column(0);
    }
    if (waiting_->length() <= rows) return std::exchange(waiting_, nullptr);
    return std::exchange(waiting_, waiting_->Slice(rows))->Slice(0, rows);
  }

  std::unique_ptr<arrow::RecordBatchReader> batches_;
  ArrayPtr waiting_;
};

}  // namespace

std::unique_ptr<ColumnDecoder> decode_with_arrow(parquet::arrow::FileReader& reader, int row_group,
                                                 const ChosenColumn& column) {
  return std::make_unique<ArrowColumn>(
      decoded(reader.GetRecordBatchReader({row_group}, {column.leaves.begin(), column.leaves.end()})));
}

}  // namespace bergy::data
