// What a catalog's `table-default.*` and `table-override.*` ask of the tables that come into it.
#pragma once

#include "bergy/engine/table_state.h"
#include "table/catalog.h"

// `rules` are what `Catalog::table_rules` gives.
namespace bergy::table {

/// The properties of a new table, given its own.
Properties with_catalog_rules(const Properties& rules, const Properties& own);

/// Whether new tables are encrypted.
bool encrypts_new_tables(const Properties& rules);

/// Throws InvalidInputError if the table is plain, or under another key, and a new one could not be.
void require_key_by_rules(const Properties& rules, const Identifier& name, const TableMetadata& table);

/// For a table that is copied or registered, and so keeps its files and properties. Throws as
/// `require_key_by_rules`, and warns of other overrides that it does not meet.
void check_arriving_table(const Properties& rules, const Identifier& name, const TableMetadata& table);

/// Whether `next` can take the place of `present` whatever the rules say, which may be younger than the
/// table.
bool keeps_its_key(const TableMetadata& present, const TableMetadata& next);

/// A table that does not exist yet, as its definition and its catalog's rules make it. Changes nothing.
struct NewTable {
  /// Throws as the creation would, also for a master key that is not at hand.
  NewTable(Catalog& catalog, const Identifier& name, TableDefinition definition);

  MetadataUpdates creation;
  TableMetadata draft;
};

}  // namespace bergy::table
