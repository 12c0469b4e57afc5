// How the rows of an upsert say which of their values they do not give.
#pragma once

#include <string_view>

#include "bergy/arrow/types.h"
#include "bergy/types.h"

namespace bergy::rows {

/// An upsert's input may end with this column, a `list<int>`. For each row it has the ids of the columns and
/// struct fields that the row lacks, and the negated ids of those that its source says are unchanged.
/// In their place the row has what an append would store: the default, or NULL.
inline constexpr std::string_view kGapsColumn = "__gaps";

inline bool has_gaps_column(const Schema& schema) {
  return !schema.fields.empty() && schema.fields.back().name == kGapsColumn;
}

Field gaps_field();

/// As data::conform, for a schema that has that column. It adds what the batch lacks to each row's gaps,
/// and so does not refuse a required field for being absent. A field with the id 0 is never a gap.
data::BatchPtr conform_with_gaps(const arrow::RecordBatch& batch, const Schema& schema);

}  // namespace bergy::rows
