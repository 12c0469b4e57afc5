#include "sql/scan/direct_parquet.h"

#include <duckdb/common/multi_file/multi_file_reader.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <parquet_reader.hpp>

#include <algorithm>
#include <map>

#include "base/shortcuts.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "sql/scan/file_bridge.h"
#include "sql/scan/parquet_footers.h"
#include "sql/scan/verify_pages.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

using duckdb::idx_t;
using duckdb::LogicalTypeId;

// Where a column of the scan comes from: a column of the file, or else a constant.
struct ChunkColumn {
  std::optional<idx_t> file_column;
  duckdb::Value constant = duckdb::Value();
};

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

// The deleted rows as bits, since a scan asks about nearly each of them.
class DeletedRows {
 public:
  DeletedRows(const ScanContext& context, const ScanTask& task, const RowsOfInterest& rows)
      : first_(rows.first_position),
        bits_(((rows.end_position - first_) / 64) + 1),
        live_(STANDARD_VECTOR_SIZE) {
    for_each_deleted_row(context, task, rows, [&](std::span<const uint64_t> run) {
      for (const uint64_t position : run)
        bits_[(position - first_) / 64] |= uint64_t{1} << ((position - first_) % 64);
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
  OpenFile(const ScanRequest& scan, const ScanTask& scan_task, const ParquetLayout& file_layout)
      : request(scan), task(scan_task), layout(file_layout) {}

  std::unique_ptr<duckdb::ParquetReader> make_decoder(duckdb::ClientContext& client) const {
    return std::make_unique<duckdb::ParquetReader>(client, bridged_file(*layout.input, task.file.path),
                                                   duckdb::ParquetOptions(), footer);
  }

  std::unique_ptr<PartReader> read(duckdb::ClientContext& client, FileRange range) const override;

  const ScanRequest& request;
  const ScanTask& task;
  const ParquetLayout& layout;
  duckdb::shared_ptr<duckdb::ParquetFileMetadataCache> footer;
  // The position is the column after the file's last.
  std::vector<ChunkColumn> sources;
};

class DirectReader : public PartReader {
 public:
  DirectReader(duckdb::ClientContext& client, const OpenFile& file, FileRange range)
      : client_(client), file_(file), decoder_(file.make_decoder(client)), filter_(client) {
    for (size_t i = 0; i < file.layout.row_groups.size(); ++i) {
      const RowGroup& group = file.layout.row_groups[i];
      if (group.may_match && group.row_count > 0 && range.contains(group.offset)) groups_.push_back(i);
    }
    if (!file.task.deletes.empty() && !groups_.empty()) {
      const int64_t first = file.layout.row_groups[groups_.front()].first_row;
      const RowGroup& last = file.layout.row_groups[groups_.back()];
      deleted_.emplace(
          *file.request.context, file.task,
          RowsOfInterest{file.request.pruning_filter, range, first, last.first_row + last.row_count});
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
      const ChunkColumn& source = file_.sources[i];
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
    if (file_.layout.is_verified) return;
    for (const auto& [column, slot] : slots_) {
      if (column != position_column()) verify_pages(*file_.layout.input, *decoder_, group, column);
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
    for (const ChunkColumn& source : file_.sources) {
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
    bytes_ = file_.layout.input->prefetch(ranges);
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

std::unique_ptr<PartReader> OpenFile::read(duckdb::ClientContext& client, FileRange range) const {
  return std::make_unique<DirectReader>(client, *this, range);
}

}  // namespace

std::unique_ptr<DirectParquetFile> DirectParquetFile::open(duckdb::ClientContext& client,
                                                           const ScanRequest& request, const ScanTask& task,
                                                           const ParquetLayout& layout) {
  // For each column of a row group, DuckDB sets up the readers of all columns again.
  constexpr size_t kMostColumns = 1000;
  if (!layout.is_plain || request.columns.size() > kMostColumns ||
      std::ranges::count(layout.sources, ColumnSource::Kind::kLibrary, &ColumnSource::kind) > 0)
    return nullptr;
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
  using enum ColumnSource::Kind;
  for (size_t i = 0; i < request.columns.size(); ++i) {
    const Type& type = request.columns[i].type;
    const ColumnSource& source = layout.sources[i];
    if (source.kind == kConstant) {
      file->sources.push_back({.constant = to_duckdb(source.constant, type)});
    } else if (source.kind == kPosition) {
      file->sources.push_back({decoder->columns.size()});
    } else {
      if (source.stored_index >= decoder->columns.size()) return nullptr;
      const duckdb::LogicalType& stored = decoder->columns[source.stored_index].type;
      if (stored != to_duckdb(type) && !widens(stored, type)) return nullptr;
      file->sources.push_back({source.stored_index});
    }
  }
  return file;
}

}  // namespace bergy::sql
