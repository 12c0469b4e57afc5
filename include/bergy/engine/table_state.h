// Bundles a table's metadata at one version with its name and the way to its files.
#pragma once

#include <memory>
#include <string>

#include "bergy/spec/table_metadata.h"
#include "bergy/storage/file_io.h"

namespace bergy {

namespace table {
class ReadLog;
class ReadRules;
}  // namespace table

/// One version of a table: all that reading it, or writing files for it, needs. Cheap to copy.
struct TableState {
  /// For messages, such as `sales.orders`.
  std::string name;
  /// Empty while the metadata is staged in a transaction.
  std::string metadata_location;
  std::shared_ptr<const TableMetadata> metadata;
  std::shared_ptr<FileIO> io;
  /// Of the transaction or the handle that this version came from, if any. See `note_read`.
  std::shared_ptr<table::ReadLog> reads;
  /// Null unless its catalog plans its scans, or restricts them.
  std::shared_ptr<table::ReadRules> rules;
};

class Table;
/// The version that the handle is at.
TableState state_of(const Table& table);
/// A handle that can be read but not changed.
Table table_of(TableState state);

}  // namespace bergy
