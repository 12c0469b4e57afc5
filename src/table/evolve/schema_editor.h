// Adds, drops, renames, moves and promotes columns, and refuses what would be unsafe.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "bergy/spec/table_metadata.h"

namespace bergy::table {

/// Derives a new schema from the table's current one, one step at a time, as bergy::UpdateSchema describes.
/// A step that is wrong or unsafe throws InvalidInputError.
class SchemaEditor {
 public:
  /// `metadata` must outlive the editor.
  explicit SchemaEditor(const TableMetadata& metadata);

  /// The last part of `path` names the new field.
  void add(const std::string& path, Field field);
  void add_to(const std::string& parent, Field field);
  void remove(const std::string& path);
  /// A name that another field has must be free by the end, so two fields can swap theirs.
  void rename(const std::string& path, const std::string& new_name);
  void promote(const std::string& path, const Type& type);
  void set_doc(const std::string& path, const std::string& doc);
  void set_default(const std::string& path, const Value& value);
  /// The caller checks the rows of a field that becomes required.
  void set_required(const std::string& path, bool required);
  void move_first(const std::string& path);
  void move_next_to(const std::string& path, const std::string& sibling, bool after);
  void set_identifier_fields(const std::vector<std::string>& paths);
  void unite(const Schema& other);

  /// Checks what only the whole result shows.
  Schema finish() const;

 private:
  /// Stands for the table in place of a struct's field id.
  static constexpr int32_t kTable = -1;

  /// The field that has this name now or, failing that, had it before the first step.
  const Field& named(const std::string& path) const;
  /// Throws for a map's key or a part of it, which no step may change.
  Field changeable(const std::string& path) const;
  /// Also throws unless it is a column or a member of a struct.
  Field struct_member(const std::string& path, std::string_view verb) const;
  int32_t parent_of(int32_t field_id) const;
  const std::vector<Field>& members_of(int32_t parent_id) const;
  void edit_members(int32_t parent_id, const std::function<void(std::vector<Field>&)>& edit);
  void store(const Field& field);

  void add_member(int32_t parent_id, Field field);
  void require_free_name(int32_t parent_id, const std::string& name, int32_t except_id) const;
  void take_awaited_names();
  void require_unused(const Field& field) const;
  void check_drops() const;
  void promote(const Field& field, const Type& type);
  void unite_members(int32_t parent_id, const std::vector<Field>& others);
  void unite_field(const Field& field, const Type& other);

  const TableMetadata& metadata_;
  Schema schema_;
  int32_t last_id_;
  /// By the id of its struct, for messages.
  std::map<int32_t, std::string> last_dropped_;
  /// By field id, the new names that were not free yet.
  std::map<int32_t, std::string> awaited_names_;
};

}  // namespace bergy::table
