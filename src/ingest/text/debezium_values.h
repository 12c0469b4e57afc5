// The types and encodings of the values in Debezium's events, as Kafka Connect's schemas declare them.
#pragma once

#include <list>
#include <optional>

#include "bergy/types.h"
#include "ingest/cell.h"

namespace bergy::ingest {

/// Paths are such as `source.lsn`. The text is empty if there is no such value.
const Cell* find_path(const Cell& object, std::string_view path);
std::string_view text_at(const Cell& object, std::string_view path);
/// Null if the struct has no such field. It is most likely at `position`.
const Cell* field_schema(const Cell* struct_schema, std::string_view name, size_t position = 0);

/// The type of a logical type such as `io.debezium.time.Date`, if Kafka Connect or Debezium has it.
std::optional<Type> connect_logical_type(std::string_view name);
/// For such a type that counts days or time: the count in the unit of its type. Throws CellError.
int64_t connect_time(std::string_view logical_type, std::string_view count);
/// As a value of `type`, which is a decimal or a string. Throws CellError.
Value connect_decimal(std::string_view base64, std::string_view scale_text, const Type& type);
/// Whether an array of these has no mark for "unchanged"; see SourceLog.
bool is_unmarked_element(std::string_view type, std::string_view logical_type);

/// What the cells that it decodes point to lasts as long as it does.
class EventValues {
 public:
  /// Gives each member its type and value, and marks those that are left out as unchanged.
  /// `schema` may be null. Throws CellError.
  void decode_members(Cell& object, const Cell* schema);
  /// One value. With `is_nested`, it also gets the text of what it means.
  void decode(Cell& cell, const Cell& schema, bool is_nested);
  void set_value(Cell& cell, Type type, Value value);

  /// The members so far that are arrays of small integers or of enums; see SourceLog.
  std::vector<std::string_view> unmarked_arrays;

 private:
  /// Kafka Connect writes a map whose keys are no strings as a list of pairs.
  void turn_pairs_into_members(Cell& map, const Cell& key_schema);

  std::list<Type> types_;
  std::list<Value> values_;
};

}  // namespace bergy::ingest
