// Adds to the target of a MERGE WITH SCHEMA EVOLUTION the columns that its source has, or has wider.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/commands/write_target.h"

namespace bergy::sql {

/// Only what a clause stores as it is, under its own name, counts: all for `*`, and `a` for `a = s.a`.
class MergeEvolution {
 public:
  /// Changes nothing.
  MergeEvolution(Context& context, const Merge& merge);

  /// Nothing if the table has evolution switched off.
  const std::optional<std::vector<Field>>& source_columns() const { return source_columns_; }
  bool is_needed() const { return !changes_.fields.empty(); }

  /// In the table's transaction, so that the columns commit with the rows or not at all.
  void stage() const;
  /// It has no plan, since the query cannot be bound before the table has the columns.
  Outcome explain() const;

 private:
  /// It only explains, so that this target does not count as a step under an idempotency key.
  Context preview_;
  WriteTarget target_;
  std::optional<std::vector<Field>> source_columns_;
  /// The parts of the source's columns that the table lacks or has narrower.
  Schema changes_;
};

/// In any letter case; null if there is none.
const Field* field_called(const std::vector<Field>& fields, const std::string& name);

}  // namespace bergy::sql
