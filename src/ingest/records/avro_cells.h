// Turns an Avro value into cells, so that it meets a table by the same rules as JSON.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "bergy/spec/avro_datums.h"
#include "ingest/cell.h"

namespace bergy::ingest {

/// A writer's schema, with the type of the column that each of its parts would get.
class AvroLayout {
 public:
  struct Part {
    const AvroType* avro;
    Type type;
    /// Its logical type is one of Kafka Connect's that gives it another type than its encoding has.
    bool is_connect_type = false;
    /// It is a union of several types besides null, and so is stored as text.
    bool is_mixed = false;
    std::vector<Part> parts;
  };

  /// Throws CorruptFileError.
  explicit AvroLayout(std::span<const std::string> texts);
  AvroLayout(const AvroLayout&) = delete;
  AvroLayout& operator=(const AvroLayout&) = delete;

  const AvroSchema schema;
  const Part root;
  /// If it is that of a change event: the row's arrays of small integers or of enums; see SourceLog.
  const std::vector<std::string> unmarked_arrays;
};

class AvroCells {
 public:
  /// The cell lasts until the next call, if the layout does. Throws CellError.
  const Cell& read(const AvroLayout& layout, std::string_view bytes);

 private:
  void fill(Cell& cell, const AvroLayout::Part& part, const Value& value);
  void fill_items(Cell& cell, const AvroLayout::Part& part, const Value::List& items);
  void fill_primitive(Cell& cell, const Type& type, const Value& value);
  void fill_connect_value(Cell& cell, const AvroLayout::Part& part, const Value& value);

  Value datum_;
  /// What the cells point to besides the datum.
  std::deque<Value> derived_;
  Cell root_;
};

}  // namespace bergy::ingest
