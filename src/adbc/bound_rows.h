// The Arrow data that a caller binds to a statement, as its parameters or as rows to ingest.
#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "bergy/arrow/types.h"
#include "sql/session/session.h"

namespace bergy::adbc {

/// A batch can be read any number of times, and a stream once.
class BoundRows : public std::enable_shared_from_this<BoundRows> {
 public:
  explicit BoundRows(data::BatchPtr batch);
  explicit BoundRows(std::shared_ptr<arrow::RecordBatchReader> stream);

  const arrow::Schema& layout() const { return *layout_; }
  /// As Iceberg's types hold the columns. Throws UnsupportedError for a type that it lacks.
  std::vector<Field> fields() const;

  /// Its columns are fitted to those of `schema` by name, exactly or with an error.
  sql::Input as_input(Schema schema);
  /// `names` are a NumberedScript's. If each is the name of a column, that gives its values; otherwise
  /// they go by position, which `by_name` allows only for `?` and `$1`.
  sql::ArgumentColumns as_arguments(const std::vector<std::string>& names, bool by_name);

  /// By the last reader.
  int64_t rows_read() const { return rows_read_; }

 private:
  /// The batches get this layout's names.
  sql::Input input(Schema schema, const std::shared_ptr<arrow::Schema>& layout);

  std::shared_ptr<arrow::Schema> layout_;
  data::BatchPtr batch_;
  std::shared_ptr<arrow::RecordBatchReader> stream_;
  std::atomic<bool> is_used_up_ = false;
  std::atomic<int64_t> rows_read_ = 0;
};

}  // namespace bergy::adbc
