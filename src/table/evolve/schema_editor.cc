#include "table/evolve/schema_editor.h"

#include <algorithm>
#include <utility>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "table/evolve/defaults.h"
#include "table/evolve/settings.h"

namespace bergy::table {
namespace {

void edit_below(std::vector<Field>& fields, std::span<const int32_t> path,
                const std::function<void(std::vector<Field>&)>& edit) {
  if (path.empty()) {
    edit(fields);
    return;
  }
  Field& parent = *std::ranges::find(fields, path.front(), &Field::id);
  std::vector<Field> members = parent.type.fields();
  edit_below(members, path.subspan(1), edit);
  parent.type = parent.type.with_fields(std::move(members));
}

const Field* find_member(const std::vector<Field>& members, const std::string& name) {
  auto found = std::ranges::find(members, name, &Field::name);
  if (found == members.end()) {
    found = std::ranges::find_if(members,
                                 [&](const Field& field) { return equals_ignoring_case(field.name, name); });
  }
  return found == members.end() ? nullptr : &*found;
}

bool is_in_map_key(const std::vector<const Field*>& path) {
  return std::ranges::adjacent_find(path, [](const Field* parent, const Field* child) {
           return parent->type.kind() == TypeKind::kMap && parent->type.fields().front().id == child->id;
         }) != path.end();
}

/// Whether a partition value would differ after a date becomes a timestamp.
bool depends_on_representation(const Transform& transform) {
  return transform.kind == TransformKind::kIdentity || transform.kind == TransformKind::kBucket ||
         transform.kind == TransformKind::kUnknown;
}

}  // namespace

SchemaEditor::SchemaEditor(const TableMetadata& metadata)
    : metadata_(metadata), schema_(metadata.schema()), last_id_(metadata.last_column_id) {}

const Field& SchemaEditor::named(const std::string& path) const {
  if (const Field* field = schema_.find(path)) return *field;
  // Java and PyIceberg go on using the names that the change began with.
  const Field* before = metadata_.schema().find(path);
  const Field* renamed = before != nullptr ? schema_.find(before->id) : nullptr;
  return renamed != nullptr ? *renamed : require_field(schema_, path);
}

Field SchemaEditor::changeable(const std::string& path) const {
  const Field& field = named(path);
  if (is_in_map_key(path_to_field(schema_.fields, field.id))) {
    throw InvalidInputError(formatted("cannot change '{}': that could make keys of the map equal", path));
  }
  return field;
}

Field SchemaEditor::struct_member(const std::string& path, std::string_view verb) const {
  Field field = changeable(path);
  const int32_t parent_id = parent_of(field.id);
  if (parent_id != kTable && schema_.find(parent_id)->type.kind() != TypeKind::kStruct) {
    throw InvalidInputError(formatted("cannot {} '{}': it is part of a list's or a map's type", verb, path));
  }
  return field;
}

int32_t SchemaEditor::parent_of(int32_t field_id) const {
  const std::vector<const Field*> path = path_to_field(schema_.fields, field_id);
  return path.size() < 2 ? kTable : path[path.size() - 2]->id;
}

const std::vector<Field>& SchemaEditor::members_of(int32_t parent_id) const {
  return parent_id == kTable ? schema_.fields : schema_.find(parent_id)->type.fields();
}

void SchemaEditor::edit_members(int32_t parent_id, const std::function<void(std::vector<Field>&)>& edit) {
  std::vector<int32_t> path;
  for (const Field* field : path_to_field(schema_.fields, parent_id)) path.push_back(field->id);
  edit_below(schema_.fields, path, edit);
}

void SchemaEditor::store(const Field& field) {
  edit_members(parent_of(field.id), [&](std::vector<Field>& members) {
    *std::ranges::find(members, field.id, &Field::id) = field;
  });
}

void SchemaEditor::add(const std::string& path, Field field) {
  const size_t dot = path.rfind('.');
  field.name = path.substr(dot + 1);
  add_to(dot == std::string::npos ? "" : path.substr(0, dot), std::move(field));
}

void SchemaEditor::add_to(const std::string& parent, Field field) {
  int32_t parent_id = kTable;
  if (!parent.empty()) {
    const Field outer = changeable(parent);
    const bool is_container = outer.type.kind() == TypeKind::kList || outer.type.kind() == TypeKind::kMap;
    const Field& holder = is_container ? outer.type.fields().back() : outer;
    if (holder.type.kind() != TypeKind::kStruct) {
      throw InvalidInputError(formatted("cannot add a field to '{}': its type is {}, not a struct", parent,
                                        outer.type.to_string()));
    }
    parent_id = holder.id;
  }
  if (field.required && field.initial_default.is_null() && !metadata_.snapshots.empty()) {
    throw InvalidInputError(
        formatted("cannot add '{}' as a required column: the rows that exist have no value for it. Make it "
                  "optional or, in "
                  "format version 3, give it a default",
                  field.name));
  }
  add_member(parent_id, std::move(field));
}

void SchemaEditor::add_member(int32_t parent_id, Field field) {
  require_free_name(parent_id, field.name, kTable);
  Schema numbered = assign_fresh_ids({.fields = {std::move(field)}}, last_id_);
  fit_defaults(numbered.fields.front(), metadata_.format_version);
  require_distinct_names(numbered);
  edit_members(parent_id, [&](std::vector<Field>& members) { members.push_back(numbered.fields.front()); });
}

void SchemaEditor::require_free_name(int32_t parent_id, const std::string& name, int32_t except_id) const {
  for (const Field& member : members_of(parent_id)) {
    if (member.id == except_id || !equals_ignoring_case(member.name, name)) continue;
    throw InvalidInputError(formatted("the column '{}' exists already", full_name(schema_, member.id)));
  }
}

void SchemaEditor::remove(const std::string& path) {
  const Field field = struct_member(path, "drop");
  const int32_t parent_id = parent_of(field.id);
  last_dropped_[parent_id] = path;
  for_each_field({field}, [&](const Field& part) { require_unused(part); });
  edit_members(parent_id, [&](std::vector<Field>& members) { std::erase(members, field); });
}

void SchemaEditor::require_unused(const Field& field) const {
  const auto refuse = [&](std::string_view reason) {
    throw InvalidInputError(formatted("cannot drop '{}': {}", full_name(schema_, field.id), reason));
  };
  for (const PartitionField& partition : metadata_.spec().fields) {
    if (partition.source_id == field.id && partition.transform.kind != TransformKind::kVoid) {
      refuse(formatted("the table is partitioned by it; drop the partition field {} first", partition.name));
    }
  }
  if (std::ranges::count(metadata_.sort_order().fields, field.id, &SortField::source_id) > 0) {
    refuse("the table's sort order uses it; change that first");
  }
}

/// These wait for the end, since a later step may add a field, or choose other identifier fields.
void SchemaEditor::check_drops() const {
  for (const auto& [parent_id, path] : last_dropped_) {
    if ((parent_id != kTable && schema_.find(parent_id) == nullptr) || !members_of(parent_id).empty())
      continue;
    throw InvalidInputError(formatted("cannot drop '{}': it is the only {}", path,
                                      parent_id == kTable ? "column" : "field of its struct"));
  }
  for (const int32_t id : schema_.identifier_field_ids) {
    if (schema_.find(id) != nullptr) continue;
    throw InvalidInputError(formatted("cannot drop '{}': it is an identifier field; change those first",
                                      full_name(metadata_.schema(), id)));
  }
}

void SchemaEditor::rename(const std::string& path, const std::string& new_name) {
  Field field = struct_member(path, "rename");
  awaited_names_.erase(field.id);
  const auto has_name = [&](const Field& other) {
    return other.id != field.id && equals_ignoring_case(other.name, new_name);
  };
  if (std::ranges::any_of(members_of(parent_of(field.id)), has_name)) {
    awaited_names_[field.id] = new_name;
    return;
  }
  field.name = new_name;
  store(field);
}

void SchemaEditor::take_awaited_names() {
  auto names = std::exchange(awaited_names_, {});
  std::erase_if(names, [&](const auto& entry) { return schema_.find(entry.first) == nullptr; });
  for (const auto& [id, name] : names) {
    Field field = *schema_.find(id);
    field.name = name;
    store(field);
  }
  for (const auto& [id, name] : names) require_free_name(parent_of(id), name, id);
}

void SchemaEditor::promote(const std::string& path, const Type& type) { promote(changeable(path), type); }

void SchemaEditor::promote(const Field& field, const Type& type) {
  if (field.type == type) return;
  const auto refuse = [&](std::string_view reason) {
    throw InvalidInputError(formatted("cannot change '{}' from {} to {}: {}", full_name(schema_, field.id),
                                      field.type.to_string(), type.to_string(), reason));
  };
  if (field.type.is_nested())
    refuse("change its fields one by one, or rewrite it with ALTER COLUMN ... TYPE ... USING");
  if (!can_promote(field.type, type, metadata_.format_version)) {
    refuse(can_promote(field.type, type, kNewestFormatVersion)
               ? "that needs format version 3"
               : formatted(
                     "by itself a type can only widen: int to long, float to double, or a decimal to "
                     "more digits at the same scale. To rewrite the values, add USING, as in ALTER TABLE ... "
                     "ALTER COLUMN {0} TYPE ... USING {0}",
                     full_name(schema_, field.id)));
  }
  for (const PartitionSpec& spec : metadata_.specs) {
    for (const PartitionField& partition : spec.fields) {
      if (field.type.kind() == TypeKind::kDate && partition.source_id == field.id &&
          depends_on_representation(partition.transform)) {
        refuse(formatted("the values of the partition field {} would change", partition.name));
      }
    }
  }
  const Schema numbered = assign_fresh_ids({.fields = type.fields()}, last_id_);
  store(with_promoted(path_to_field(schema_.fields, field.id),
                      type.is_nested() ? type.with_fields(numbered.fields) : type));
}

void SchemaEditor::set_doc(const std::string& path, const std::string& doc) {
  Field field = struct_member(path, "comment on");
  field.doc = doc;
  store(field);
}

void SchemaEditor::set_default(const std::string& path, const Value& value) {
  Field field = struct_member(path, "set a default for");
  if (!value.is_null() && metadata_.format_version < 3) {
    throw InvalidInputError(formatted("cannot set a default for '{}': that needs format version 3", path));
  }
  field.write_default = value;
  fit_defaults(field, metadata_.format_version);
  store(field);
}

void SchemaEditor::set_required(const std::string& path, bool required) {
  Field field = changeable(path);
  field.required = required;
  store(field);
}

void SchemaEditor::move_first(const std::string& path) {
  const Field field = struct_member(path, "move");
  edit_members(parent_of(field.id), [&](std::vector<Field>& members) {
    std::erase(members, field);
    members.insert(members.begin(), field);
  });
}

void SchemaEditor::move_next_to(const std::string& path, const std::string& sibling, bool after) {
  const Field field = struct_member(path, "move");
  const int32_t parent_id = parent_of(field.id);
  const Field* member = find_member(members_of(parent_id), sibling);
  const int32_t sibling_id = (member != nullptr ? *member : named(sibling)).id;
  if (sibling_id == field.id || parent_of(sibling_id) != parent_id) {
    throw InvalidInputError(formatted(
        "cannot move '{}' next to '{}': that must be another field of the same struct", path, sibling));
  }
  edit_members(parent_id, [&](std::vector<Field>& members) {
    std::erase(members, field);
    members.insert(std::ranges::find(members, sibling_id, &Field::id) + (after ? 1 : 0), field);
  });
}

void SchemaEditor::set_identifier_fields(const std::vector<std::string>& paths) {
  std::vector<int32_t>& ids = schema_.identifier_field_ids;
  ids.clear();
  for (const std::string& path : paths) {
    const int32_t id = named(path).id;
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  }
}

void SchemaEditor::unite(const Schema& other) { unite_members(kTable, other.fields); }

void SchemaEditor::unite_members(int32_t parent_id, const std::vector<Field>& others) {
  for (const Field& other : others) {
    if (const Field* member = find_member(members_of(parent_id), other.name)) {
      unite_field(Field(*member), other.type);
    } else {
      Field added = other;
      added.required = false;
      add_member(parent_id, std::move(added));
    }
  }
}

void SchemaEditor::unite_field(const Field& field, const Type& other) {
  if (!field.type.is_nested() || field.type.kind() != other.kind()) {
    if (!can_promote(other, field.type, kNewestFormatVersion)) promote(field, other);
  } else if (other.kind() == TypeKind::kStruct) {
    unite_members(field.id, other.fields());
  } else {
    // A map's keys stay as they are; the write checks that the new ones fit.
    unite_field(field.type.fields().back(), other.fields().back().type);
  }
}

Schema SchemaEditor::finish() const {
  if (!awaited_names_.empty()) {
    SchemaEditor renamed = *this;
    renamed.take_awaited_names();
    return renamed.finish();
  }
  check_drops();
  validate_schema(schema_, metadata_.format_version);
  for (const PartitionField& partition : metadata_.spec().fields) {
    const auto namesake = std::ranges::find(schema_.fields, partition.name, &Field::name);
    if (namesake == schema_.fields.end() || partition.transform.kind == TransformKind::kVoid) continue;
    const Field* before = metadata_.schema().find(namesake->id);
    const bool is_new_name = before == nullptr || before->name != namesake->name;
    const bool is_its_column =
        partition.transform.kind == TransformKind::kIdentity && namesake->id == partition.source_id;
    if (is_new_name && !is_its_column) {
      throw InvalidInputError(
          formatted("a column cannot be named '{}': a partition field is", partition.name));
    }
  }
  return schema_;
}

}  // namespace bergy::table
