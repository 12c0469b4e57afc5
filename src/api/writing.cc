#include "bergy/engine/writing.h"

#include "api/access.h"
#include "bergy/arrow/streams.h"
#include "data/write/new_files.h"
#include "rows/write/append.h"
#include "rows/write/table_writer.h"

namespace bergy {

DataWriter::DataWriter(TableState table, const WriteOptions& options)
    : writer_(std::make_unique<rows::TableWriter>(std::move(table), options)) {}
DataWriter::~DataWriter() = default;

void DataWriter::write(BatchStream rows) { writer_->write(*data::to_reader(std::move(rows))); }

std::vector<DataFile> DataWriter::finish() { return writer_->finish(); }

void discard_files(const TableState& table, const std::vector<DataFile>& files) {
  data::NewFiles(table).adopt(files);
}

bool already_applied(const Transaction& transaction, const WriteOptions& options) {
  return rows::already_applied(api::internal(transaction), options);
}

WriteResult append_files(Transaction& transaction, std::vector<DataFile> files, const WriteOptions& options) {
  return rows::append(api::internal(transaction), std::move(files), options);
}

WriteResult overwrite_with_files(Transaction& transaction, std::vector<DataFile> files,
                                 const Expression& filter, const WriteOptions& options, RowsOutside outside) {
  const TableState& table = state_of(transaction);
  data::NewFiles unless_bound(table);
  unless_bound.adopt(files);
  const Filter bound = bind_filter(filter, table.metadata->schema());
  unless_bound.release();
  return rows::overwrite(api::internal(transaction), bound, std::move(files), options, outside);
}

WriteResult overwrite_partitions_with_files(Transaction& transaction, std::vector<DataFile> files,
                                            const WriteOptions& options) {
  return rows::overwrite_partitions(api::internal(transaction), std::move(files), options);
}

}  // namespace bergy
