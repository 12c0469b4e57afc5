#include "sql/scan/direct_parquet.h"

#include <duckdb/common/multi_file/multi_file_reader.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <parquet_reader.hpp>

#include <algorithm>
#include <map>

#include "base/shortcuts.h"
#include "bergy/engine/schemas.h"
#include "bergy/error.h"
#include "data/read/columns/metadata_columns.h"
#include "data/read/deletes/deletes.h"
#include "data/stored_checksums.h"
#include "sql/scan/file_bridge.h"
#include "sql/scan/parquet_footers.h"
#include "sql/scan/verify_pages.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

using duckdb::idx_t;
using duckdb::LogicalTypeId;

// Where a column of the scan comes from: a column of the file, or else a constant.
struct ColumnSource {
  std::optional<idx_t> file_column;
  duckdb::Value constant = duckdb::Value();
};

// For each top-level column, its id and those of all below it, parents first.
std::vector<std::vector<int32_t>> ids_by_column(const duckdb_parquet::FileMetaData& footer) {
  std::vector<std::vector<int32_t>> columns;
  int64_t unvisited = 0;
  for (const duckdb_parquet::SchemaElement& element : std::span(footer.schema).subspan(1)) {
    if (unvisited == 0) {
      columns.emplace_back();
      unvisited = 1;
    }
    unvisited += std::max(element.num_children, 0) - 1;
    if (element.__isset.field_id) columns.back().push_back(element.field_id);
  }
  return columns;
}

// DuckDB knows BYTE_STREAM_SPLIT only for floating-point numbers.
bool knows_encodings(const duckdb_parquet::RowGroup& group) {
  return std::ranges::all_of(group.columns, [](const duckdb_parquet::ColumnChunk& chunk) {
    const duckdb_parquet::ColumnMetaData& column = chunk.meta_data;
    return column.type == duckdb_parquet::Type::FLOAT || column.type == duckdb_parquet::Type::DOUBLE ||
           std::ranges::count(column.encodings, duckdb_parquet::Encoding::BYTE_STREAM_SPLIT) == 0;
  });
}

bool widens(const duckdb::LogicalType& stored, const Type& type) {
  switch (stored.id()) {
    case LogicalTypeId::INTEGER: return type.kind() == TypeKind::kLong;
    case LogicalTypeId::FLOAT: return type.kind() == TypeKind::kDouble;
    case LogicalTypeId::DECIMAL:
      return type.kind() == TypeKind::kDecimal && duckdb::DecimalType::GetScale(stored) == type.scale() &&
             duckdb::DecimalType::GetWidth(stored) <= type.precision();
    default: return false;
  }
}

bool can_decode(const Field& column, const duckdb::LogicalType& stored,
                const std::vector<int32_t>& stored_ids) {
  std::vector<int32_t> ids;
  bool needs_library = false;
  for_each_field({column}, [&](const Field& field) {
    needs_library = needs_library || !(has_order(field.type) || field.type.is_nested());
    ids.push_back(field.id);
  });
  return !needs_library && ids == stored_ids &&
         (stored == to_duckdb(column.type) || widens(stored, column.type));
}

// The value of a column that the file does not store, where that is simple to say.
std::optional<Value> constant_for(const Field& column, const TableMetadata& metadata, const DataFile& file) {
  if (column.id == kNoFieldId) return Value();
  if (column.id == field_ids::kFile) return file.path;
  if (column.id == field_ids::kSpecId) return file.spec_id;
  if (column.id == field_ids::kPartition) return data::partition_struct(metadata, file, column.type);
  const std::vector<PartitionField>& partitioning = metadata.spec(file.spec_id).fields;
  const bool is_simple = column.id < field_ids::kFirstReserved && column.type.is_primitive() &&
                         !(column.required && column.initial_default.is_null()) &&
                         std::ranges::count(partitioning, column.id, &PartitionField::source_id) == 0;
  return is_simple ? std::optional(column.initial_default) : std::nullopt;
}

bool can_throw(const duckdb::TableFilter& filter) {
  if (filter.filter_type != duckdb::TableFilterType::CONJUNCTION_AND) {
    return filter.filter_type == duckdb::TableFilterType::EXPRESSION_FILTER;
  }
  return std::ranges::any_of(filter.Cast<duckdb::ConjunctionAndFilter>().child_filters,
                             [](const auto& part) { return can_throw(*part); });
}

// DuckDB prunes by the filters that it is given. For the other types it trusts statistics that miss NaN or
// the order of UUIDs, and probes bloom filters for only one zero, or for a blob's escaped text.
bool prunes_safely(const Type& type) {
  return type.kind() == TypeKind::kString || (has_order(type) && !is_bytes(type) && !is_floating_point(type));
}

// The deleted rows among `count` from `first`, as bits, since a scan asks about nearly each of them.
class DeletedRows {
 public:
  DeletedRows(const PositionSet& positions, int64_t first, int64_t count)
      : first_(first), bits_((count / 64) + 1), live_(STANDARD_VECTOR_SIZE) {
    for_each_position(positions, first, first + count, [&](std::span<const uint64_t> run) {
      for (const uint64_t position : run)
        bits_[(position - first) / 64] |= uint64_t{1} << ((position - first) % 64);
    });
  }

  void remove_from(duckdb::DataChunk& chunk, duckdb::Vector& positions) {
    duckdb::UnifiedVectorFormat format;
    positions.ToUnifiedFormat(chunk.size(), format);
    const auto* values = duckdb::UnifiedVectorFormat::GetData<int64_t>(format);
    duckdb::sel_t* live = live_.data();
    idx_t count = 0;
    for (idx_t row = 0, rows = chunk.size(); row < rows; ++row) {
      const auto index = static_cast<uint64_t>(values[format.sel->get_index(row)] - first_);
      live[count] = static_cast<duckdb::sel_t>(row);
      count += ~(bits_[index / 64] >> (index % 64)) & 1;
    }
    if (count < chunk.size()) chunk.Slice(live_, count);
  }

 private:
  int64_t first_;
  std::vector<uint64_t> bits_;
  duckdb::SelectionVector live_;
};

struct OpenFile : DirectParquetFile {
  OpenFile(const ScanRequest& scan, const ScanTask& scan_task, const data::ParquetLayout& file_layout)
      : request(scan),
        task(scan_task),
        layout(file_layout),
        input(data::verified_if_possible(scan.context->open(task.file.path, task.file.file_size_in_bytes),
                                         FileFormat::kParquet)) {}

  std::unique_ptr<duckdb::ParquetReader> make_decoder(duckdb::ClientContext& client) const {
    return std::make_unique<duckdb::ParquetReader>(client, bridged_file(*input, task.file.path),
                                                   duckdb::ParquetOptions(), footer);
  }

  std::unique_ptr<PartReader> read(duckdb::ClientContext& client, data::FileRange range) const override;

  const ScanRequest& request;
  const ScanTask& task;
  const data::ParquetLayout& layout;
  std::shared_ptr<InputFile> input;
  duckdb::shared_ptr<duckdb::ParquetFileMetadataCache> footer;
  // The position is the column after the file's last.
  std::vector<ColumnSource> sources;
};

class DirectReader : public PartReader {
 public:
  DirectReader(duckdb::ClientContext& client, const OpenFile& file, data::FileRange range)
      : client_(client), file_(file), decoder_(file.make_decoder(client)), filter_(client) {
    for (size_t i = 0; i < file.layout.row_groups.size(); ++i) {
      const data::RowGroup& group = file.layout.row_groups[i];
      if (group.may_match && group.row_count > 0 && range.contains(group.offset)) groups_.push_back(i);
    }
    if (!file.task.deletes.empty() && !groups_.empty()) {
      const int64_t first = file.layout.row_groups[groups_.front()].first_row;
      const data::RowGroup& last = file.layout.row_groups[groups_.back()];
      deleted_.emplace(
          *data::deleted_positions(*file.request.context, file.task, file.request.pruning_filter, range),
          first, last.first_row + last.row_count - first);
    }
    choose_columns();
    prefetch();
    distribute_filters();
    decoded_.Initialize(client, decoded_types_);
  }

  bool next(duckdb::DataChunk& chunk) override {
    if (!decode_next()) return false;
    if (deleted_ && decoded_.size() > 0)
      deleted_->remove_from(decoded_, decoded_.data[slots_.at(position_column())]);
    if (decoded_.size() == 0) return true;

    for (size_t i = 0; i < file_.sources.size(); ++i) {
      const ColumnSource& source = file_.sources[i];
      if (!source.file_column) {
        if (file_.request.columns[i].id != kNoFieldId) chunk.data[i].Reference(source.constant);
      } else if (duckdb::Vector& stored = decoded_.data[slots_.at(*source.file_column)];
                 stored.GetType() == chunk.data[i].GetType()) {
        chunk.data[i].Reference(stored);
      } else {
        duckdb::VectorOperations::DefaultCast(stored, chunk.data[i], decoded_.size());
      }
    }
    chunk.SetCardinality(decoded_.size());
    filter_.apply(chunk);
    return true;
  }

 private:
  idx_t position_column() const { return decoder_->columns.size(); }

  // Each row group gets a scan of its own. DuckDB's column readers put off skipping the rows that a filter
  // dropped, and within one scan they would skip those of a row group's end at the start of the next.
  bool decode_next() {
    while (!state_ ||
           decoder_->Scan(client_, *state_, decoded_).GetResultType() == duckdb::AsyncResultType::FINISHED) {
      if (next_group_ == groups_.size()) return false;
      verify(groups_[next_group_]);
      state_ = std::make_unique<duckdb::ParquetReaderScanState>();
      decoder_->InitializeScan(client_, *state_, {groups_[next_group_++]});
    }
    return true;
  }

  void verify(idx_t group) const {
    if (std::dynamic_pointer_cast<data::VerifiedInput>(file_.input))
      return;  // It verifies what DuckDB reads.
    for (const auto& [column, slot] : slots_) {
      if (column != position_column()) verify_pages(*file_.input, *decoder_, group, column);
    }
  }

  void decode(idx_t file_column) {
    if (!slots_.try_emplace(file_column, slots_.size()).second) return;
    if (file_column == position_column()) {
      decoder_->AddVirtualColumn(duckdb::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER);
    }
    decoder_->column_ids.emplace_back(file_column);
    decoder_->column_indexes.emplace_back(file_column);
    decoded_types_.push_back(decoder_->root_schema->children[file_column].type);
  }

  void choose_columns() {
    for (const ColumnSource& source : file_.sources) {
      if (source.file_column) decode(*source.file_column);
    }
    if (deleted_ || slots_.empty()) decode(position_column());
  }

  void prefetch() {
    constexpr int64_t kMostBytes = 256 << 20;
    std::vector<ByteRange> ranges;
    int64_t bytes = 0;
    for (const idx_t group : groups_) {
      const std::vector<ByteRange>& columns = file_.layout.row_groups[group].columns;
      for (const auto& [column, slot] : slots_) {
        if (column < columns.size() && bytes < kMostBytes) bytes += ranges.emplace_back(columns[column]).size;
      }
    }
    bytes_ = file_.input->prefetch(ranges);
  }

  void distribute_filters() {
    if (file_.request.filters == nullptr) return;
    for (const auto& [column, filter] : file_.request.filters->filters) {
      const Field& field = file_.request.columns[column];
      const duckdb::LogicalType type = to_duckdb(field.type);
      const std::optional<idx_t> stored = file_.sources[column].file_column;
      // Deletes are applied after decoding, and a deleted row must not be able to fail the query.
      if (stored && *stored != position_column() && decoded_types_[slots_.at(*stored)] == type &&
          prunes_safely(field.type) && !(deleted_ && can_throw(*filter)) &&
          is_enabled(Shortcut::kReaderFilters)) {
        if (!decoder_->filters) decoder_->filters = duckdb::make_uniq<duckdb::TableFilterSet>();
        decoder_->filters->PushFilter(duckdb::ColumnIndex(slots_.at(*stored)), filter->Copy());
      } else {
        filter_.add(column, type, *filter);
      }
    }
  }

  duckdb::ClientContext& client_;
  const OpenFile& file_;
  Prefetched bytes_;
  std::unique_ptr<duckdb::ParquetReader> decoder_;
  std::vector<idx_t> groups_;
  size_t next_group_ = 0;
  std::unique_ptr<duckdb::ParquetReaderScanState> state_;
  // From a column of the file to its place in `decoded_`.
  std::map<idx_t, idx_t> slots_;
  duckdb::vector<duckdb::LogicalType> decoded_types_;
  duckdb::DataChunk decoded_;
  std::optional<DeletedRows> deleted_;
  ChunkFilter filter_;
};

std::unique_ptr<PartReader> OpenFile::read(duckdb::ClientContext& client, data::FileRange range) const {
  return std::make_unique<DirectReader>(client, *this, range);
}

}  // namespace

std::unique_ptr<DirectParquetFile> DirectParquetFile::open(duckdb::ClientContext& client,
                                                           const ScanRequest& request, const ScanTask& task,
                                                           const data::ParquetLayout& layout) {
  // For each column of a row group, DuckDB sets up the readers of all columns again.
  constexpr size_t kMostColumns = 1000;
  if (!layout.is_plain || request.columns.size() > kMostColumns) return nullptr;
  auto file = std::make_unique<OpenFile>(request, task, layout);
  std::unique_ptr<duckdb::ParquetReader> decoder;
  try {
    decoder = file->make_decoder(client);
  } catch (const duckdb::Exception&) {
    return nullptr;  // The library has read this footer, so it is one that only DuckDB rejects.
  }
  if (!std::ranges::all_of(decoder->GetFileMetadata()->row_groups, knows_encodings)) return nullptr;
  drop_unsound_bounds(*decoder);
  file->footer = decoder->metadata;
  const std::vector<std::vector<int32_t>> stored_ids = ids_by_column(*decoder->GetFileMetadata());
  if (stored_ids.size() != decoder->columns.size()) return nullptr;

  for (const Field& column : request.columns) {
    const idx_t stored =
        std::ranges::find_if(stored_ids,
                             [&](const auto& ids) { return !ids.empty() && ids[0] == column.id; }) -
        stored_ids.begin();
    if (column.id == field_ids::kPos) {
      file->sources.push_back({stored_ids.size()});
    } else if (stored < stored_ids.size() && column.id >= 0 && column.id < field_ids::kFirstReserved) {
      if (!can_decode(column, decoder->columns[stored].type, stored_ids[stored])) return nullptr;
      file->sources.push_back({stored});
    } else if (const auto constant = constant_for(column, *request.context->table().metadata, task.file)) {
      file->sources.push_back({.constant = to_duckdb(*constant, column.type)});
    } else {
      return nullptr;
    }
  }
  return file;
}

}  // namespace bergy::sql
