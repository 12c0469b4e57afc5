// Writes the rows of a batch of records, with the columns that they add.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/engine/change_events.h"
#include "bergy/transaction.h"

namespace bergy::ingest {

/// What records are read as, for a table with these columns.
Schema record_schema(const Schema& table, const std::optional<UpsertOptions>& upsert, bool has_events);
/// For rows that only remove the keys of that upsert.
UpsertOptions removal_by(const UpsertOptions& upsert);

struct RecordWrite {
  /// See RecordChange::write.
  void stage(Transaction& transaction, const WriteOptions& options) const;

  /// The table's columns after the write. The ids of new fields are made up.
  Schema columns;
  std::optional<UpsertOptions> upsert;
  std::shared_ptr<const EventSource> events;
  /// Of `record_schema`, though the first may lack the new fields.
  std::vector<data::BatchPtr> rows;
  /// Keys that go after those rows are written, as for `removal_by`.
  std::vector<data::BatchPtr> removed;
};

}  // namespace bergy::ingest
