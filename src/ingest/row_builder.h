#pragma once

#include <memory>

#include "bergy/types.h"
#include "data/arrow_types.h"
#include "ingest/cell.h"
#include "ingest/value_reader.h"

namespace bergy::ingest {

/// Collects rows of cells into a canonical batch, matching columns by name. One thread at a time.
class RowBuilder {
 public:
  RowBuilder(const Schema& schema, ValueReader values);
  ~RowBuilder();

  /// A column that the row lacks takes its default. Throws CellError, after which the builder is spent.
  void append(const Cell& row);
  data::BatchPtr finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bergy::ingest
