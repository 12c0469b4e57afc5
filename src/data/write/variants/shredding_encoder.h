// Shreds the variant columns of a Parquet file, by a layout that its first rows decide.
#pragma once

#include "data/write/file_encoder.h"
#include "data/write/variants/layout.h"

namespace bergy::data {

/// Starts the Parquet file itself. In its batches, the columns that have a layout are shredded.
using StartShredded = std::function<std::unique_ptr<FileEncoder>(const VariantLayouts& layouts,
                                                                 const arrow::RecordBatch& sample)>;

/// From how many rows a layout is inferred; 0 if nothing of this schema is to be shredded.
/// Throws InvalidInputError, naming the property.
int64_t rows_for_layouts(const Schema& schema, const FormatProperties& properties);

/// Holds the rows back until it has that many. The schema must outlive it.
std::unique_ptr<FileEncoder> shredding_encoder(const Schema& schema, int64_t rows_for_layouts,
                                               StartShredded start);

}  // namespace bergy::data
