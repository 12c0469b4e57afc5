#include "bergy/engine/writing.h"

#include <set>

#include "api/access.h"
#include "base/formatted.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/streams.h"
#include "bergy/spec/schemas.h"
#include "data/read/task_reader.h"
#include "data/write/new_files.h"
#include "format/encryption/file_key.h"
#include "rows/write/append.h"
#include "rows/write/delete_files.h"
#include "rows/write/table_writer.h"
#include "table/commit/conflicts/required_fields.h"
#include "table/evolve/required_values.h"

namespace bergy {
namespace {

/// The file may have been written under any of the table's schemas. Where its statistics do not tell, it is
/// read.
void refuse_nulls(const std::shared_ptr<const ScanContext>& context, const DataFile& file,
                  const Field& field) {
  const Schema& schema = context->table().metadata->schema();
  const std::vector<const Field*> path = path_to_field(schema.fields, field.id);
  if (file.stats.find(field.id).value_or(ColumnStats()).null_count == 0 || is_repeated(path)) return;
  const Filter in_present_struct =
      path.size() > 1 ? Filter::test(Op::kNotNull, *path[path.size() - 2]) : Filter();
  const Filter is_null =
      Filter::all_of({in_present_struct, {.op = Op::kIsNull, .field_id = field.id, .type = field.type}});
  if (data::next_batch(*data::read_task(context, {file}, {.filter = is_null})) == nullptr) return;
  throw InvalidInputError(formatted("the column {} has become required, but {} holds NULLs in it",
                                    full_name(schema, field.id), file.path));
}

std::vector<DataFile> take_in(Transaction& transaction, WrittenFiles written) {
  if (written.are_disposable) return std::move(written.files);
  const auto context = std::make_shared<const ScanContext>(state_of(transaction));
  const TableMetadata& metadata = *context->table().metadata;
  std::set<const Field*> newly_required;
  std::vector<Field> rewritten;
  for (const Schema& earlier : metadata.schemas) {
    for (const Field* field : table::newly_required_fields(earlier, metadata.schema()))
      newly_required.insert(field);
    for (const Field* field : table::rewritten_fields(metadata, earlier)) rewritten.push_back(*field);
  }
  for (const DataFile& file : written.files) {
    api::internal(transaction).spare(file.path);
    if (!file.is_data()) continue;
    for (const Field* field : newly_required) refuse_nulls(context, file, *field);
    for (const Field& field : rewritten) {
      if (file.stats.find(field.id))
        throw InvalidInputError(
            formatted("the column {} has got another type since {} was written", field.name, file.path));
    }
  }
  return std::move(written.files);
}

}  // namespace

DataWriter::DataWriter(TableState table, const WriteOptions& options)
    : writer_(std::make_unique<rows::TableWriter>(std::move(table), options)) {}
DataWriter::~DataWriter() = default;

void DataWriter::write(BatchStream rows) { writer_->write(*data::to_reader(std::move(rows))); }

std::vector<DataFile> DataWriter::finish() { return writer_->finish(); }

std::string new_file_location(const TableState& table, const DataFile& file) {
  if (file.partition.size() != table.metadata->spec(file.spec_id).fields.size())
    throw InvalidInputError("a new file needs a value for each field of its partition spec");
  if (table.metadata->is_encrypted() && !has_key(file.key_metadata)) {
    throw UnsupportedError(
        formatted("{} is encrypted, so a file needs its key_metadata; DataWriter sees to that", table.name));
  }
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

WriteResult append_files(Transaction& transaction, WrittenFiles written, const WriteOptions& options) {
  return rows::append(api::internal(transaction), take_in(transaction, std::move(written)), options);
}

WriteResult overwrite_with_files(Transaction& transaction, WrittenFiles written, const Filter& filter,
                                 const WriteOptions& options, RowsOutside outside) {
  return rows::overwrite(api::internal(transaction), filter, take_in(transaction, std::move(written)),
                         options, outside);
}

WriteResult overwrite_rows(Transaction& transaction, BatchStream rows, const Filter& filter,
                           const WriteOptions& options, RowsOutside outside) {
  return rows::overwrite(api::internal(transaction), filter, *data::to_reader(std::move(rows)), options,
                         outside);
}

void stage_snapshot(Transaction& transaction, SnapshotChange change) {
  const bool deletes_positions =
      std::ranges::count(change.added_files, FileContent::kPositionDeletes, &DataFile::content) > 0;
  if (!change.read && (deletes_positions || !change.removed_files.empty()))
    throw InvalidInputError("a change that removes stored rows or files must say in `read` what it read");
  change.added_files = take_in(transaction, std::move(change.added_files));
  api::internal(transaction).apply(std::move(change));
}

WriteResult overwrite_partitions_with_files(Transaction& transaction, WrittenFiles written,
                                            const WriteOptions& options) {
  return rows::overwrite_partitions(api::internal(transaction), take_in(transaction, std::move(written)),
                                    options);
}

}  // namespace bergy
