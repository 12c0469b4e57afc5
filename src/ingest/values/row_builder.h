// Turns the cells of a block of text into a typed batch.
#pragma once

#include <functional>

#include "bergy/arrow/types.h"
#include "bergy/types.h"
#include "ingest/cell.h"
#include "ingest/pass.h"

namespace bergy::ingest {

/// Throws CellError for a row of a text file that is bad for a reason that no single value shows.
using RowCheck = std::function<void(const Cell& row)>;

/// A canonical batch of the good rows. Columns are matched by name, and one that a row lacks takes its
/// default. A bad row is searched for up to `most_faults` faults. Throws SpellingUnsettled.
data::BatchPtr build_rows(Piece& piece, const Schema& schema, const ReadOptions& options,
                          const RowCheck& check, const BadRowHandler& set_aside, size_t most_faults);

/// The same for about `count` rows that are in no file. `append` throws CellError for a row that it leaves
/// out.
using RowGiver = std::function<void(const std::function<void(const Cell&)>& append)>;
data::BatchPtr build_rows(const RowGiver& give_rows, int64_t count, const Schema& schema,
                          const ReadOptions& options, const FileSpelling& spelling, Notes& notes,
                          const RowCheck& check);

/// Shows every row to `observe`, and gives those that do not parse to `set_aside`, as `for_each_row` does.
/// Meanwhile it builds their batch, which is null if any row is bad or needs its spelling settled.
data::BatchPtr observe_and_build_rows(Piece& piece, const Schema& schema, const ReadOptions& options,
                                      Notes& notes, const RowVisitor& observe,
                                      const BadRowHandler& set_aside);

}  // namespace bergy::ingest
