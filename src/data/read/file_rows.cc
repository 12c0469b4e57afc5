#include "data/read/file_rows.h"

#include <arrow/api.h>

#include <utility>

#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "data/read/columns/column_selection.h"
#include "data/read/whole_batches.h"

namespace bergy::data {
namespace {

namespace ids = field_ids;

/// The longs of `stored`, with `first + row * step` where they are NULL.
ArrayPtr fill_nulls(const ArrayPtr& stored, int64_t first, int64_t step) {
  const auto& numbers = static_cast<const arrow::Int64Array&>(*stored);
  const int64_t length = numbers.length();
  const int64_t nulls = numbers.null_count();
  if (nulls == 0) return stored;
  const std::shared_ptr<arrow::Buffer> buffer =
      unwrap(arrow::AllocateBuffer(length * int64_t{sizeof(int64_t)}));
  auto* out = buffer->mutable_data_as<int64_t>();
  for (int64_t row = 0; row < length; ++row) out[row] = first + (row * step);
  for (int64_t row = 0; nulls < length && row < length; ++row) {
    if (numbers.IsValid(row)) out[row] = numbers.Value(row);
  }
  return std::make_shared<arrow::Int64Array>(length, buffer);
}

}  // namespace

FileRows::FileRows(const ScanContext& context, const DataFile& file, Schema schema, const RowSelection& rows)
    : file_(file),
      metadata_(context.table().metadata),
      schema_(std::move(schema)),
      parts_(rows.variant_parts) {
  if (context.table().rules && file.first_row_id && !file.data_sequence_number &&
      schema_.find(ids::kLastUpdatedSequenceNumber) != nullptr) {
    throw UnsupportedError(
        formatted("the catalog plans the scans of {}, and its plans lack what "
                  "_last_updated_sequence_number needs",
                  context.table().name));
  }
  try {
    reader_ = open_reader(context, file);
    check_row_count(file, reader_->row_count());
    const Constants constants = constants_of(*context.table().metadata, file, schema_.fields);
    for (Field& field : schema_.fields) {
      if (field.id == ids::kPos) field.required = false;  // It is NULL until `with_inherited` numbers it.
    }
    select(context, constants);
    for (const Field& field : schema_.fields) projections_.emplace_back(field, reader_->root(), constants);
    reader_->start(rows);
  } catch (...) {
    rethrow_for_file(file, *metadata_);
  }
}

/// Variants of which only parts are wanted join the end of the schema.
void FileRows::select(const ScanContext& context, const Constants& constants) {
  const size_t wanted = schema_.fields.size();
  std::vector<int32_t> variants;
  for (const VariantPart& part : parts_) variants.push_back(part.column_id);
  schema_.fields = with_fields(std::move(schema_.fields), variants, *context.table().metadata);
  std::vector<Field> stored = schema_.fields;
  std::erase_if(stored, [&](const Field& field) { return find_part(parts_, field.id) != nullptr; });
  select_columns(reader_->root(), stored, constants, context, file_.format);
  if (!reader_->reads_variant_parts()) return;
  for (const Field& field : std::span(schema_.fields).subspan(wanted)) {
    for (FileColumn& column : reader_->root().children) column.selected &= column.field_id != field.id;
  }
}

StoredPath FileRows::stored_at(const VariantPart& part, RowRange rows) {
  if (std::optional<StoredPath> stored = reader_->variant_at(part, rows)) return std::move(*stored);
  const auto whole = std::ranges::find(schema_.fields, part.column_id, &Field::id);
  return stored_path(column(whole - schema_.fields.begin(), rows));
}

bool FileRows::stores(int32_t field_id) const { return find_column(reader_->root(), field_id) != nullptr; }

std::optional<FileBatch> FileRows::next() { return next_whole_batch(*this, projections_.size()); }

std::optional<RowRange> FileRows::advance() {
  try {
    const std::optional<RowRange> rows = reader_->advance();
    if (!rows) check_row_count(file_, reader_->row_count());
    return rows;
  } catch (...) {
    rethrow_for_file(file_, *metadata_);
  }
}

ArrayPtr FileRows::column(size_t index, RowRange rows, std::span<const uint32_t> picked) {
  try {
    const Field& field = schema_.fields[index];
    if (const VariantPart* part = find_part(parts_, field.id))
      return part_reader_.column(*part, rows, picked);
    FieldProjection& projection = projections_[index];
    const std::optional<size_t> source = projection.source();
    // Putting a variant together costs far more than picking it.
    if (source && !picked.empty() && field.type.kind() == TypeKind::kVariant)
      return projection.shape(take_rows(reader_->column(*source, rows), picked));
    const ArrayPtr all = with_inherited(
        field.id, source ? projection.shape(reader_->column(*source, rows)) : projection.constant(rows.count),
        rows.first);
    return picked.empty() ? all : take_rows(all, picked);
  } catch (...) {
    rethrow_for_file(file_, *metadata_);
  }
}

bool FileRows::all_rows_pass(const Filter& filter) {
  try {
    return reader_->all_rows_pass(filter);
  } catch (...) {
    rethrow_for_file(file_, *metadata_);
  }
}

bool FileRows::is_constant(size_t index) const {
  const int32_t id = schema_.fields[index].id;
  return !projections_[index].source() && id != ids::kPos && id != ids::kRowId &&
         find_part(parts_, id) == nullptr;
}

ArrayPtr FileRows::with_inherited(int32_t field_id, ArrayPtr column, int64_t first_row) const {
  if (field_id == ids::kPos) return fill_nulls(column, first_row, 1);
  if (!file_.first_row_id) return column;
  if (field_id == ids::kRowId) return fill_nulls(column, *file_.first_row_id + first_row, 1);
  if (field_id == ids::kLastUpdatedSequenceNumber && file_.data_sequence_number) {
    return fill_nulls(column, *file_.data_sequence_number, 0);
  }
  return column;
}

}  // namespace bergy::data
