// Shreds the variant columns of a Parquet file, by a layout that its first rows decide.
#pragma once

#include "data/write/file_encoder.h"
#include "data/write/variants/layout.h"

namespace bergy::data {

/// Starts the Parquet file itself. In its batches, the columns that have a layout are shredded.
using StartShredded = std::function<std::unique_ptr<FileEncoder>(const VariantLayouts& layouts,
                                                                 const arrow::RecordBatch& sample)>;

struct Shredding {
  /// From so many rows a layout is inferred.
  int64_t sample_rows = 0;
  /// Whether a column that has NULLs in a file is left unshredded there. DuckDB 1.5.1 crashes on the others.
  bool avoids_nulls = false;
};

/// Nothing if no column of the schema is to be shredded. Throws InvalidInputError, naming the property.
std::optional<Shredding> shredding_of(const Schema& schema, const FormatProperties& properties);

/// Holds the rows back until it has its sample. The schema must outlive it.
std::unique_ptr<FileEncoder> shredding_encoder(const Schema& schema, Shredding shredding,
                                               StartShredded start);

}  // namespace bergy::data
