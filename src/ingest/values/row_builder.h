#pragma once

#include <memory>

#include "bergy/types.h"
#include "data/arrow_types.h"
#include "ingest/cell.h"
#include "ingest/notes.h"
#include "ingest/values/file_spelling.h"

namespace bergy::ingest {

/// Collects rows of cells into a canonical batch, matching columns by name. One thread at a time.
class RowBuilder {
 public:
  /// All but the schema must outlast it.
  RowBuilder(const Schema& schema, const ReadOptions& options, const FileSpelling& spelling, Notes& notes);
  ~RowBuilder();

  /// A column that the row lacks takes its default. Throws CellError, and then leaves the row out.
  /// Throws SpellingUnsettled, after which the builder is spent.
  void append(const Cell& row);
  /// Leaves out the last row that `append` took.
  void take_back();
  data::BatchPtr finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bergy::ingest
