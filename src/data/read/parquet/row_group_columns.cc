#include "data/read/parquet/row_group_columns.h"

#include <arrow/api.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/formatted.h"
#include "base/runtime/cache.h"
#include "base/shortcuts.h"
#include "data/read/whole_batches.h"

namespace bergy::data {

RowGroupColumns::RowGroupColumns(const ParquetSource& source, int row_group, std::span<const int> leaves,
                                 Options options)
    : source_(source), row_group_(row_group), options_(std::move(options)) {
  // A power of two, so that scans of other columns mostly have the same batches, and find them in the cache.
  options_.batch_rows = static_cast<int64_t>(std::bit_floor<uint64_t>(options_.batch_rows));
  const parquet::arrow::SchemaManifest& manifest = source.footer->manifest;
  for (size_t index = 0; index < leaves.size(); ++index) {
    const parquet::arrow::SchemaField* top = manifest.column_index_to_field.at(leaves[index]);
    while (const auto* parent = manifest.GetParent(top)) top = parent;
    if (columns_.empty() || columns_.back().chosen.field != top)
      columns_.emplace_back().chosen = {top, leaves.subspan(index, 0)};
    std::span<const int>& own = columns_.back().chosen.leaves;
    own = {own.data(), own.size() + 1};
  }
  for (Column& column : columns_) choose_decoder(column);
}

size_t RowGroupColumns::add_inner(ChosenColumn chosen) {
  Column& column = columns_.emplace_back();
  column.chosen = chosen;
  const parquet::arrow::SchemaManifest& manifest = source_.footer->manifest;
  for (const auto* above = manifest.GetParent(chosen.field); above != nullptr;
       above = manifest.GetParent(above))
    ++column.depth;
  choose_decoder(column);
  return columns_.size() - 1;
}

void RowGroupColumns::choose_decoder(Column& column) const {
  column.is_paged = is_enabled(Shortcut::kPageReader) && can_decode_pages(source_, column.chosen);
  if (!column.is_paged || source_.cache_key.empty()) return;
  column.cache_key = "column " + source_.cache_key + " group " + std::to_string(row_group_) + " depth " +
                     std::to_string(column.depth) + " leaves";
  for (const int leaf : column.chosen.leaves) column.cache_key += " " + std::to_string(leaf);
}

RowGroupColumns::~RowGroupColumns() = default;

std::optional<RowRange> RowGroupColumns::advance() {
  if (is_too_large_.exchange(false)) {
    options_.batch_rows = std::max<int64_t>(std::exchange(batch_.count, 0) / 4, 1);
  }
  const int64_t first = batch_.end();
  batch_ = {first, std::min(options_.batch_rows, source_.footer->row_groups[row_group_].row_count - first)};
  for (Column& column : columns_) column.last = nullptr;
  return batch_.count > 0 ? std::optional(batch_) : std::nullopt;
}

ArrayPtr RowGroupColumns::column(size_t index, RowRange rows) {
  Column& column = columns_.at(index);
  const std::scoped_lock lock(column.mutex);
  if (!column.last || !column.last_rows.contains(rows)) load(column, rows);
  if (rows.count == column.last_rows.count) return column.last;
  return column.last->Slice(rows.first - column.last_rows.first, rows.count);
}

std::optional<FileBatch> RowGroupColumns::next() { return next_whole_batch(*this, columns_.size()); }

void RowGroupColumns::load(Column& column, RowRange rows) {
  std::string key;
  if (!column.cache_key.empty()) {
    key = column.cache_key + " rows " + std::to_string(batch_.first) + "+" + std::to_string(batch_.count);
    column.last_rows = batch_;
    if (const auto found = cache::find<arrow::ArrayData>(key)) {
      column.last = arrow::MakeArray(std::const_pointer_cast<arrow::ArrayData>(found));
      if (options_.on_cache_hit) options_.on_cache_hit(rows.count);
      return;
    }
    constexpr int64_t kLikelyValueBytes = 16;
    if (!cache::is_worth_adding(key, batch_.count * kLikelyValueBytes)) key.clear();
  }
  column.last_rows = key.empty() ? rows : batch_;
  column.last = nullptr;
  column.last = decode(column, column.last_rows);
  if (!key.empty()) cache::add(key, column.last->data(), arrow::util::TotalBufferSize(*column.last));
}

ArrayPtr RowGroupColumns::decode(Column& column, RowRange rows) {
  try {
    return decoding([&] {
      std::unique_ptr<ColumnDecoder> decoder = std::move(column.decoder);  // It is dropped if it fails.
      if (!decoder || rows.first < column.position) {
        decoder = open_decoder(column);
        column.position = 0;
      }
      if (rows.first > column.position) decoder->skip(rows.first - column.position);
      ArrayPtr values = decoder->read(rows.count);
      // Arrow gives the structs above it too.
      for (int level = 0; !column.is_paged && level < column.depth; ++level)
        values = unwrap(static_cast<const arrow::StructArray&>(*values).GetFlattenedField(0));
      column.position = rows.end();
      // A wide table has a decoder, with its pages, for each column.
      if (rows.end() < source_.footer->row_groups[row_group_].row_count) column.decoder = std::move(decoder);
      return values;
    });
  } catch (const BatchTooLarge&) {
    if (batch_.count == 1) {
      throw UnsupportedError(
          formatted("one row of its column {} takes more than 2 GiB", column.chosen.field->field->name()));
    }
    is_too_large_ = true;
    throw;
  }
}

std::unique_ptr<ColumnDecoder> RowGroupColumns::open_decoder(const Column& column) {
  std::unique_lock lock(opening_);
  if (options_.before_reading) std::exchange(options_.before_reading, nullptr)();
  if (column.is_paged) {
    lock.unlock();
    return decode_pages(source_, row_group_, column.chosen);
  }
  if (!arrow_reader_) {
    arrow_reader_ = source_.open_arrow_reader(options_.int96_unit);
    arrow_reader_->set_batch_size(options_.batch_rows);
  }
  return decode_with_arrow(*arrow_reader_, row_group_, column.chosen);
}

}  // namespace bergy::data
