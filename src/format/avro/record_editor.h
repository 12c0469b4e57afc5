// Changes chosen fields of an Avro file's records, and keeps the rest byte for byte.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/avro/binary.h"

namespace bergy::avro {

/// One record, by field id at any depth of records. What is not set is written back byte for byte.
class RecordEditor {
 public:
  RecordEditor(const Node& schema, Decoder& records);

  /// These give nothing for a field that is absent or null, and the setters then do nothing.
  std::optional<std::string> text(int32_t field_id) const;
  std::optional<int64_t> number(int32_t field_id) const;
  void set_text(int32_t field_id, std::string_view text);
  void set_number(int32_t field_id, int64_t number);
  void set_null(int32_t field_id);
  /// For a map from ints to bytes. `change` gives the new value of a key, or nothing to leave it out.
  void edit_map(int32_t field_id,
                const std::function<std::optional<std::string>(int32_t key, std::string_view value)>& change);

  void write(Encoder out) const;

 private:
  struct Part {
    const Node* node;
    /// The choice of a union, and then the value.
    std::string branch;
    std::optional<std::string> value;
  };

  void read_fields(const Node& record, Decoder& records);
  const Part* find(int32_t field_id) const;
  std::string* cleared_value(int32_t field_id);

  std::vector<Part> parts_;
};

/// The Avro file with each record edited, under the same schema and metadata.
std::string edit_records(std::string_view file, const std::function<void(RecordEditor&)>& edit);

}  // namespace bergy::avro
