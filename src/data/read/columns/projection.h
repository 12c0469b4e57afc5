// Shapes a file's column as the table's field, filling in constants and defaults for what it lacks.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bergy/arrow/types.h"
#include "data/read/columns/column_selection.h"
#include "data/read/file_reader.h"

namespace bergy::data {

/// Makes one field's canonical array from what a file's reader gives, or from a constant or its default.
class FieldProjection {
 public:
  /// `parent` has been through `select_columns`. Throws CorruptFileError if a required field is missing.
  FieldProjection(const Field& field, const FileColumn& parent, const Constants& constants);

  /// Which of the parent's selected children it is made of. Nothing if it is a constant.
  std::optional<size_t> source() const { return source_ < 0 ? std::nullopt : std::optional<size_t>(source_); }

  ArrayPtr constant(int64_t length);
  /// An array that is compact stays so, if it has the field's type.
  ArrayPtr shape(const ArrayPtr& column);

  /// Whichever of those two it takes. `siblings` are the arrays of the parent's selected children.
  ArrayPtr apply(const std::vector<ArrayPtr>& siblings, int64_t length);

 private:
  ArrayPtr project_struct(const arrow::StructArray& stored);
  ArrayPtr project_repeated(const arrow::ListArray& stored);

  Field field_;
  std::shared_ptr<arrow::DataType> type_;
  /// Among the siblings; -1 if the file does not have the field.
  int source_ = -1;
  std::vector<FieldProjection> children_;
  Value constant_;
  ArrayPtr constants_;
};

}  // namespace bergy::data
