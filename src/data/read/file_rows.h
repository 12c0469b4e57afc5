// Reads one file in the table's schema, before any delete or filter is applied.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "data/read/columns/projection.h"
#include "data/read/columns/variant_parts.h"
#include "data/read/file_reader.h"

namespace bergy::data {

/// The rows of one data or delete file as canonical columns, with no delete or filter applied.
/// Errors name the file, which must outlive this.
class FileRows {
 public:
  /// The schema may also have the columns of the selection's variant parts, which only `column` gives.
  FileRows(const ScanContext& context, const DataFile& file, Schema schema, const RowSelection& rows);

  /// Whether the file itself holds one of the schema's fields.
  bool stores(int32_t field_id) const;
  /// The batch has a column for each of the schema's.
  std::optional<FileBatch> next();

  /// In place of `next`. These are as in FileReader, by the schema's columns. One thread at a time may ask
  /// for each column.
  std::optional<RowRange> advance();
  /// If any are `picked`, only those of the rows.
  ArrayPtr column(size_t index, RowRange rows, std::span<const uint32_t> picked = {});
  bool deserves_threads() const { return reader_->deserves_threads(); }
  bool all_rows_pass(const Filter& filter);

  /// Whether the column has one value in all of the file.
  bool is_constant(size_t index) const;

 private:
  void select(const ScanContext& context, const Constants& constants);
  StoredPath stored_at(const VariantPart& part, RowRange rows);
  ArrayPtr with_inherited(int32_t field_id, ArrayPtr column, int64_t first_row) const;

  const DataFile& file_;
  std::shared_ptr<const TableMetadata> metadata_;
  Schema schema_;
  std::unique_ptr<FileReader> reader_;
  std::vector<FieldProjection> projections_;
  std::vector<VariantPart> parts_;
  VariantPartReader part_reader_{
      [this](const VariantPart& part, RowRange rows) { return stored_at(part, rows); }};
};

}  // namespace bergy::data
