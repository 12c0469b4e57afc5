// Turns a scan task into Arrow batches, with its deletes and the filter applied.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "bergy/spec/filter.h"
#include "bergy/spec/variant_fields.h"
#include "format/puffin/deletion_vector.h"

namespace bergy::data {

struct ReadRequest {
  /// Any of the table's fields, in any order, and any of `metadata_columns`. With none, batches only count.
  Schema schema;
  /// Applied exactly. Its fields need not be in the schema.
  Filter filter;
  FileRange range;
  /// If set, only the rows at these positions.
  std::shared_ptr<const PositionSet> only_positions;
  /// The schema and the filter may name these too, for `read_compact`.
  std::vector<VariantPart> variant_parts;
};

/// Gives the task's matching rows that are not deleted, in the file's order, as canonical batches, none
/// empty. It opens the file at the first read, and works on the thread that pulls. Errors name the file.
std::shared_ptr<arrow::RecordBatchReader> read_task(std::shared_ptr<const ScanContext> context, ScanTask task,
                                                    ReadRequest request);

}  // namespace bergy::data
