// What a source of change events, such as a database's log, tells an upsert besides their rows.
//
// Give `upsert_rows` a row for each event, with the table's columns, a column of operations (`c`, `r`, `u`,
// `d` or kOldRowOperation), kPositionColumn and, if values may be left out, kGapsColumn.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bergy/engine/upserts.h"

namespace bergy {

/// The operation of an update's old row, which removes its key. The next row is the new one.
inline constexpr std::string_view kOldRowOperation = "before";

/// A binary column with the result of `log_position`. It is NULL in all of an upsert's events or in none.
inline constexpr std::string_view kPositionColumn = "__position";

/// Says where an event comes from, in the words of Debezium's `source`: given a field such as `connector`,
/// `db`, `schema`, `table`, `lsn` or `ts_ms`, it gives that field's text, or empty text.
using EventOrigin = std::function<std::string_view(std::string_view field)>;

/// Bytes that order the events of PostgreSQL, MySQL, MariaDB, Oracle and SQL Server as they were committed,
/// and hold the source's time. Empty if the event has no position. `is_snapshot` is for a row that was read
/// from the source's table, and not from its log.
std::string log_position(const EventOrigin& origin, bool is_snapshot);

/// What the events have shown of their source.
struct SourceLog {
  /// Such as `shop.public.orders`; empty if the events do not say.
  std::string table;
  /// The user named it, so it may differ from the one that earlier events were of.
  bool is_chosen = false;
  /// A new row may leave out large values that did not change.
  bool omits_values = false;
  /// Debezium's connector for PostgreSQL has two more habits. An old row has zeros and empty strings for what
  /// is not its key. And only arrays of text, bytes, integers, dates and UUIDs have a mark for "unchanged":
  /// any other nested value that is left out comes as NULL.
  bool is_postgresql = false;
  /// Columns that are stored as such arrays, but have no mark, since the source's type is another.
  std::set<std::string, std::less<>> unmarked_arrays;
};

/// Whoever decodes the events shows it each one, before the upsert gets its row. Any number of threads may
/// share it. It must outlast the upsert.
class EventSource {
 public:
  /// Each of `tables` is a full name or its end: `orders`, `public.orders`. With none, any one table will do.
  explicit EventSource(std::vector<std::string> tables) : tables_(std::move(tables)) {}

  /// Whether the event is of a chosen table. Throws InvalidInputError if the choice fits two tables.
  bool takes(const EventOrigin& origin);
  /// See SourceLog::unmarked_arrays.
  void add_unmarked_array(std::string_view column);

  /// These two are of the events so far.
  SourceLog log() const;
  /// Warns if it has taken none but left some, as when a table's name is misspelt.
  void warn_if_all_were_skipped() const;

 private:
  std::vector<std::string> tables_;
  mutable std::mutex mutex_;
  /// For each of `tables_`, the full name that it has matched.
  std::map<ptrdiff_t, std::string> matched_;
  std::set<std::string> skipped_;
  SourceLog log_;
};

}  // namespace bergy
