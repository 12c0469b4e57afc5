// A table as PostgreSQL's catalog describes it.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "sync/postgres/rows/column_type.h"

namespace bergy::syncing::postgres {

struct TableName {
  std::string schema;
  std::string name;

  /// For people, and for statements.
  std::string to_string() const { return schema + "." + name; }
  std::string to_sql() const;
  auto operator<=>(const TableName&) const = default;
};

// A position keeps the members that come before each "Not kept".

struct Column {
  /// It is never reused, and outlasts a rename.
  int number = 0;
  std::string name;
  Oid type_oid = 0;
  /// The transaction that last altered it.
  uint32_t version = 0;
  std::vector<std::string> type_marks;

  // Not kept.
  int32_t modifier = -1;
  ColumnType type;
  /// It was added with a default, which older rows have without a change in the log.
  bool fills_old_rows = false;

  bool operator==(const Column&) const = default;
};

struct Partition {
  Oid oid = 0;
  /// It changes when the partition is truncated, rewritten or attached again, none of which is published.
  std::string version;

  // Not kept.
  /// The transaction or subtransaction.
  uint32_t attached_by = 0;
  /// No later transaction has truncated or rewritten it.
  bool has_first_file = false;
  /// All its rows have come through the log, since it was created as a partition or was seen to be empty.
  bool began_empty = false;
};

struct SourceTable {
  Oid oid = 0;
  /// It changes when the table is truncated or rewritten.
  Oid file = 0;
  /// Tells this stay in the publication from any other, in any database. Empty if it is not published.
  std::string membership;
  /// Those that the server publishes, by their numbers.
  std::vector<Column> columns;
  /// Of any column, dropped or not.
  int last_number = 0;
  /// The numbers of the columns that identify a row, in order; none if only the whole row does.
  std::vector<int> key;
  Oid primary_key = 0;
  /// At every depth, by their oids.
  std::vector<Partition> partitions;

  /// Only its schema is kept.
  TableName name;

  // Not kept.
  bool is_partitioned = false;
  std::vector<std::string> unpublished_columns;
  /// Why it cannot be synced, with the way out. Empty if it can.
  std::string obstacle;

  const Column* find_column(int number) const;
  const Partition* find_partition(Oid partition) const;
  bool is_in_key(int number) const;
  std::vector<std::string> key_names() const;
  /// As FROM and ALTER PUBLICATION take it: with its partitions, but without tables that inherit from it.
  std::string own_rows_sql() const;
};

}  // namespace bergy::syncing::postgres
