// Fits anyone's Arrow batch to a table's schema by name, or says which value does not fit.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "bergy/types.h"

namespace bergy::data {

/// Turns anyone's batch into a canonical batch of `schema`, without copying what is canonical already.
///
/// Columns, and fields of structs, are matched by name; letter case counts only to break a tie. One that is
/// missing takes its write default, or NULL. Every Arrow layout of a type is taken (large, view, dictionary,
/// run-end, any unit), as is another type or text when the value survives exactly; a double is rounded to
/// a float. Throws InvalidInputError, naming the column, for a column that the schema lacks, a value that
/// does not fit, a NULL in a required field at any depth, or a string that is not UTF-8.
std::shared_ptr<arrow::RecordBatch> conform(const arrow::RecordBatch& batch, const Schema& schema);

/// The same for one column. `name` is for messages.
std::shared_ptr<arrow::Array> conform(const std::shared_ptr<arrow::Array>& values, const Field& field,
                                      const std::string& name);

/// As `conform`, for a schema that ends with an upsert's column of gaps (see bergy/engine/upserts.h). It adds
/// what the batch lacks to each row's gaps, and so does not refuse a required field for being absent. A field
/// with the id 0 is never a gap.
std::shared_ptr<arrow::RecordBatch> conform_with_gaps(const arrow::RecordBatch& batch, const Schema& schema);

/// A variant column as a Parquet file stores it, shredded or not, in the canonical form.
std::shared_ptr<arrow::Array> convert_variant(const std::shared_ptr<arrow::Array>& stored);

/// The part of `conform` that is about one primitive column. `values` are not encoded or wrapped.
/// Throws InvalidInputError with the column's `name` and the first value that does not fit.
std::shared_ptr<arrow::Array> cast_exactly(const std::shared_ptr<arrow::Array>& values, const Type& type,
                                           const std::string& name);
[[noreturn]] void refuse_type(const arrow::DataType& given, const Type& type, const std::string& name);

/// For each field, the index of the column that `conform` takes for it, or -1. `parent` is for messages.
std::vector<int> match_by_name(const arrow::FieldVector& given, const std::vector<Field>& fields,
                               const std::string& parent);

}  // namespace bergy::data
