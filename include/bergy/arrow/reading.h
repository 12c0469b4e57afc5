// Reads a scan's task for an engine that takes columns as they were decoded, with no copy.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/engine/reading.h"
#include "bergy/spec/variant_fields.h"

namespace bergy::data {

/// At least one row. Each column is canonical or, batch by batch, in one of these forms:
///
///   string, binary                 a dictionary with int32 indices, which consecutive batches often share
///   decimal of up to 18 digits     decimal32 or decimal64
///   the same in all of a file      run-end encoded, as one run
///   a variant's part with no value   of the null type
///
/// The buffers may be shared with the cache, so they must not be changed.
struct CompactBatch {
  int64_t length = 0;
  std::vector<ArrayPtr> columns;
};

/// Gives nothing at the end.
using CompactBatches = std::function<std::optional<CompactBatch>()>;

/// The rows of `read_rows`. It uses no thread but the one that pulls. The columns and the filter may also
/// name the `variant_parts`, by their ids.
CompactBatches read_compact(std::shared_ptr<const ScanContext> context, ScanTask task, Schema columns,
                            Filter filter = {}, FileRange range = {},
                            std::vector<VariantPart> variant_parts = {});

}  // namespace bergy::data
