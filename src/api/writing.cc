#include "bergy/engine/writing.h"

#include "api/access.h"
#include "bergy/arrow/streams.h"
#include "data/write/new_files.h"
#include "rows/write/append.h"
#include "rows/write/delete_files.h"
#include "rows/write/table_writer.h"

namespace bergy {

DataWriter::DataWriter(TableState table, const WriteOptions& options)
    : writer_(std::make_unique<rows::TableWriter>(std::move(table), options)) {}
DataWriter::~DataWriter() = default;

void DataWriter::write(BatchStream rows) { writer_->write(*data::to_reader(std::move(rows))); }

std::vector<DataFile> DataWriter::finish() { return writer_->finish(); }

std::string new_file_location(const TableState& table, const DataFile& file) {
  if (file.partition.size() != table.metadata->spec(file.spec_id).fields.size())
    throw InvalidInputError("a new file needs a value for each field of its partition spec");
  return data::NewFiles(table).next_location(file);
}

void add_position_deletes(const TableState& table, std::span<const DeletedRows> rows,
                          SnapshotChange& change) {
  if (!change.read)
    throw InvalidInputError("a change that deletes stored rows must say in `read` what it read");
  std::vector<rows::FileHits> hits;
  for (const auto& [task, positions] : rows) {
    if (positions.empty()) continue;
    hits.push_back({task, PositionSet(positions.size(), positions.data())});
    change.read->deleted_from.push_back(task.file.path);
  }
  data::NewFiles files(table);
  const rows::WrittenDeletes written =
      rows::write_position_deletes(ScanContext(table), std::move(hits), files, {});
  std::ranges::copy(written.added, std::back_inserter(change.added_files));
  std::ranges::copy(written.replaced, std::back_inserter(change.removed_files));
  files.release();
}

void discard_files(const TableState& table, const std::vector<DataFile>& files) {
  data::NewFiles(table).adopt(files);
}

bool already_applied(const Transaction& transaction, const WriteOptions& options) {
  return rows::already_applied(api::internal(transaction), options);
}

WriteResult append_files(Transaction& transaction, std::vector<DataFile> files, const WriteOptions& options) {
  return rows::append(api::internal(transaction), std::move(files), options);
}

WriteResult overwrite_with_files(Transaction& transaction, std::vector<DataFile> files, const Filter& filter,
                                 const WriteOptions& options, RowsOutside outside) {
  return rows::overwrite(api::internal(transaction), filter, std::move(files), options, outside);
}

WriteResult overwrite_rows(Transaction& transaction, BatchStream rows, const Filter& filter,
                           const WriteOptions& options, RowsOutside outside) {
  return rows::overwrite(api::internal(transaction), filter, *data::to_reader(std::move(rows)), options,
                         outside);
}

void stage_snapshot(Transaction& transaction, SnapshotChange change) {
  const bool deletes_positions =
      std::ranges::count(change.added_files, FileContent::kPositionDeletes, &DataFile::content) > 0;
  if (!change.read && (deletes_positions || !change.removed_files.empty())) {
    if (change.owns_added_files) discard_files(state_of(transaction), change.added_files);
    throw InvalidInputError("a change that removes stored rows or files must say in `read` what it read");
  }
  api::internal(transaction).apply(std::move(change));
}

WriteResult overwrite_partitions_with_files(Transaction& transaction, std::vector<DataFile> files,
                                            const WriteOptions& options) {
  return rows::overwrite_partitions(api::internal(transaction), std::move(files), options);
}

}  // namespace bergy
