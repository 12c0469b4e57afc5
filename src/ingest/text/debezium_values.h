// The types and encodings of the values in Debezium's events, as Kafka Connect's schemas declare them.
#pragma once

#include <list>

#include "bergy/types.h"
#include "ingest/cell.h"

namespace bergy::ingest {

/// Paths are such as `source.lsn`. The text is empty if there is no such value.
const Cell* find_path(const Cell& object, std::string_view path);
std::string_view text_at(const Cell& object, std::string_view path);
/// Null if the struct has no such field. It is most likely at `position`.
const Cell* field_schema(const Cell* struct_schema, std::string_view name, size_t position = 0);

/// What the cells that it decodes point to lasts as long as it does.
class EventValues {
 public:
  /// Gives each member its type and value, and marks those that are left out as unchanged.
  /// `schema` may be null. Throws CellError.
  void decode_members(Cell& object, const Cell* schema);
  void set_value(Cell& cell, Type type, Value value);

  /// The members so far that are arrays of small integers or of enums; see SourceLog.
  std::vector<std::string_view> unmarked_arrays;

 private:
  void decode(Cell& cell, const Cell& schema, bool is_nested);

  std::list<Type> types_;
  std::list<Value> values_;
};

}  // namespace bergy::ingest
