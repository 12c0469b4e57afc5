// Gives an Iceberg table the columns of its source.
#pragma once

#include <functional>

#include "bergy/definitions.h"
#include "bergy/evolution.h"
#include "sync/postgres/tables/source_table.h"

namespace bergy::syncing::postgres {

/// Only the key is required, since NOT NULL may be dropped at any time.
TableDefinition definition_of(const SourceTable& table);

struct Alteration {
  /// Empty if the columns are right.
  std::function<void(UpdateSchema&)> apply;
  /// The names and types that result.
  Schema schema;
  /// Someone else has added or removed one of the source's columns, so its values are not the source's.
  bool has_foreign_values = false;
};

/// `before` is the source as `stored` has it, or null. Columns that the source never had are left alone.
/// Throws UnsupportedError for a new type that Iceberg cannot change a column to.
Alteration plan_alteration(const Identifier& target, const Schema& stored, const SourceTable* before,
                           const SourceTable& now);

}  // namespace bergy::syncing::postgres
