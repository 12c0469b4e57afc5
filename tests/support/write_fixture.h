#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/values.h"
#include "bergy/engine/planning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "catalog/open.h"
#include "data/read/columns/metadata_columns.h"
#include "data/write/columns.h"
#include "rows/read/table_reader.h"
#include "rows/write/append.h"
#include "support/errors.h"
#include "support/json_batches.h"
#include "support/temp_dir.h"
#include "table/transaction.h"

namespace bergy::test {

/// One table, `t`, in a directory catalog, for tests of the operations that write rows.
class WriteFixture : public testing::Test {
 protected:
  using Lines = std::vector<std::string>;

  /// In place of any earlier one.
  void create(const TableDefinition& definition) {
    if (catalog_->table_exists("t")) catalog_->drop_table("t", true);
    table::Transaction::create(catalog_, "t", definition)->commit();
  }

  TableState state() const { return catalog_->load_table("t"); }
  Schema schema() const { return state().metadata->schema(); }
  Filter where(const std::string& text) const { return bind_filter(text, schema()); }
  std::unique_ptr<table::Transaction> begin() const { return table::Transaction::begin(catalog_, "t"); }

  void alter(const table::MetadataUpdates& updates) const {
    const auto transaction = begin();
    transaction->edit("ALTER TABLE", [&](const TableState&) { return updates; });
    transaction->commit();
  }

  /// Runs one operation in a transaction of its own.
  WriteResult commit(const std::function<WriteResult(table::Transaction&)>& operation) const {
    const auto transaction = begin();
    const WriteResult result = operation(*transaction);
    transaction->commit();
    return result;
  }

  static std::shared_ptr<arrow::RecordBatchReader> stream(const data::BatchPtr& batch) {
    return data::unwrap(arrow::RecordBatchReader::Make({batch}));
  }
  std::shared_ptr<arrow::RecordBatchReader> stream(const std::string& rows) const {
    return stream(json_batch(schema(), rows));
  }

  template <typename Rows>
  WriteResult append(const Rows& rows, const WriteOptions& options = {}) const {
    return commit([&](auto& transaction) { return rows::append(transaction, *stream(rows), options); });
  }

  std::vector<ScanTask> tasks(const Filter& filter = {}, const std::string& ref = "main") const {
    const TableState table = state();
    return plan_files(
               table,
               {.snapshot = table.metadata->snapshot_of_ref(ref), .filter = filter, .stats_of = std::nullopt})
        .tasks;
  }

  /// The rows in the order of the files, with the metadata columns that have these ids. Null if there is
  /// none.
  data::BatchPtr read(const Filter& filter = {}, const std::vector<int32_t>& extra = {},
                      const std::string& ref = "main") const {
    const auto rows = rows::read_table(state(), tasks(filter, ref), schema_with(extra), filter);
    std::vector<data::BatchPtr> batches;
    while (data::BatchPtr batch = data::next_batch(*rows.batches)) batches.push_back(std::move(batch));
    return batches.empty() ? nullptr : data::concatenate(batches);
  }

  /// Rows of primitive columns as text, such as `1 a null`, sorted.
  Lines lines(const Filter& filter = {}, const std::vector<int32_t>& extra = {},
              const std::string& ref = "main") const {
    const data::BatchPtr batch = read(filter, extra, ref);
    const Schema columns = schema_with(extra);
    Lines result;
    for (int64_t row = 0; batch && row < batch->num_rows(); ++row) {
      Lines values;
      for (int index = 0; index < batch->num_columns(); ++index) {
        const Type& type = columns.fields[index].type;
        values.push_back(to_text(data::value_at(*batch->column(index), row, type), type));
      }
      result.push_back(join(values, " "));
    }
    std::ranges::sort(result);
    return result;
  }

  /// Every file and folder of the catalog, to compare before and after a failure.
  Lines everything() const {
    Lines paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_.path()))
      paths.push_back(entry.path());
    std::ranges::sort(paths);
    return paths;
  }

  TempDir folder_;
  std::shared_ptr<table::Catalog> catalog_ = catalog::open({.uri = "dir:" + folder_.path()});

 private:
  Schema schema_with(const std::vector<int32_t>& extra) const {
    Schema columns = schema();
    for (const int32_t id : extra) columns.fields.push_back(metadata_column(*state().metadata, id));
    return columns;
  }
};

}  // namespace bergy::test
