// Adds, removes and renames partition fields, to make a table's next partition spec.
#pragma once

#include <string>
#include <vector>

#include "bergy/spec/table_metadata.h"

namespace bergy::table {

/// Derives a new partition spec from the table's current one, one step at a time.
/// A step that cannot be taken throws InvalidInputError.
class SpecEditor {
 public:
  /// `schema` is the one that the new spec will go with. Both must outlive the editor.
  SpecEditor(const TableMetadata& metadata, const Schema& schema);

  void add(const PartitionTerm& term);
  void remove(const std::string& name);
  void remove(const PartitionTerm& term);
  void remove_all();
  void rename(const std::string& name, const std::string& new_name);

  PartitionSpec finish() const;

 private:
  using Position = std::vector<PartitionField>::iterator;

  Position find(const std::string& name);
  void remove_at(Position field);
  const PartitionField* earlier_field_like(const PartitionField& field) const;
  void free_name(const std::string& name);
  [[noreturn]] void throw_no_such_field(const std::string& wanted) const;

  const TableMetadata& metadata_;
  const Schema& schema_;
  std::vector<PartitionField> fields_;
  int32_t last_id_;
  /// Whether the whole spec is being stated, as in CREATE TABLE.
  bool is_definition_ = false;
};

}  // namespace bergy::table
