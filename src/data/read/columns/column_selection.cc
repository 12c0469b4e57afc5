#include "data/read/columns/column_selection.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "data/read/columns/metadata_columns.h"

namespace bergy::data {
namespace {

namespace ids = field_ids;
using Kind = FileColumn::Kind;

/// Whether a struct is NULL can be learnt only from a column inside it.
void select_any_leaf(FileColumn& column) {
  if (column.kind == Kind::kMap) return select_everything(column);
  column.selected = true;
  if (!column.children.empty()) select_any_leaf(column.children.front());
}

Kind kind_of(const Type& type) {
  if (type.kind() == TypeKind::kList) return Kind::kList;
  if (type.kind() == TypeKind::kMap) return Kind::kMap;
  return type.is_primitive() ? Kind::kPrimitive : Kind::kStruct;
}

const Field* find_named(const std::vector<Field>& fields, const std::string& name) {
  auto field = std::ranges::find(fields, name, &Field::name);
  if (field == fields.end()) {
    field = std::ranges::find_if(fields,
                                 [&](const Field& other) { return equals_ignoring_case(other.name, name); });
  }
  return field == fields.end() ? nullptr : &*field;
}

const NameMapping* mapping_below(const NameMapping& mapping, int32_t field_id) {
  for (const MappedField& field : mapping) {
    if (field.field_id == field_id) return &field.fields;
    if (const auto* below = mapping_below(field.fields, field_id)) return below;
  }
  return nullptr;
}

class Selector {
 public:
  Selector(const Constants& constants, const ScanContext& context, FileFormat format)
      : constants_(constants), context_(context), metadata_(*context.table().metadata), format_(format) {}

  /// `parent` is null at the top level.
  void select_members(FileColumn& column, const std::vector<Field>& wanted, const Field* parent) const {
    if (wanted.empty()) return;
    const Identities identities = identify(column.children, wanted, parent);
    std::unordered_map<int32_t, FileColumn*> by_id;
    for (size_t index = 0; index < column.children.size(); ++index) {
      if (const auto id = identities.ids[index]) by_id.emplace(*id, &column.children[index]);
    }
    for (const Field& field : wanted) {
      const auto found = by_id.find(field.id);
      const bool is_stored = found != by_id.end() && found->second->stored_id && !is_never_stored(field);
      if (field.type.kind() == TypeKind::kUnknown || (!is_stored && constants_.contains(field.id))) continue;
      if (found != by_id.end()) {
        select(*found->second, field);
      } else if (identities.guessed && field.id < ids::kFirstReserved) {
        refuse_if_ambiguous(column.children, identities, field);
      }
    }
  }

 private:
  struct Identities {
    std::vector<std::optional<int32_t>> ids;
    bool guessed = false;
  };

  static bool is_never_stored(const Field& field) {
    return field.id == ids::kFile || field.id == ids::kDeleted || field.id == ids::kSpecId ||
           field.id == ids::kPartition;
  }

  void select(FileColumn& column, const Field& field) const {
    if (column.kind != kind_of(field.type)) {
      throw CorruptFileError(formatted("its column {} cannot be read as {} {}", column.name, field.name,
                                       field.type.to_string()));
    }
    column.selected = true;
    column.field_id = field.id;
    column.wants_nanoseconds =
        field.type.kind() == TypeKind::kTimestampNs || field.type.kind() == TypeKind::kTimestampTzNs;
    // Arrow's Parquet reader cannot give part of a map.
    if (column.kind == Kind::kMap || field.type.kind() == TypeKind::kVariant) select_everything(column);
    if (field.type.kind() == TypeKind::kStruct) {
      select_members(column, field.type.fields(), &field);
    } else {
      for (size_t index = 0; const Field& child : field.type.fields()) {
        FileColumn& stored = column.children.at(index++);
        if (child.type.kind() != TypeKind::kUnknown) select(stored, child);
      }
    }
    if (std::ranges::none_of(column.children, &FileColumn::selected)) select_any_leaf(column);
  }

  Identities identify(const std::vector<FileColumn>& columns, const std::vector<Field>& wanted,
                      const Field* parent) const {
    Identities result;
    for (const FileColumn& column : columns) result.ids.push_back(column.stored_id);
    if (std::ranges::any_of(result.ids, [](const auto& id) { return id.has_value(); })) return result;

    const bool is_position_deletes = std::ranges::find(wanted, ids::kDeletePos, &Field::id) != wanted.end();
    const NameMapping* mapping = is_position_deletes ? nullptr : context_.name_mapping();
    if (mapping != nullptr && parent != nullptr) mapping = mapping_below(*mapping, parent->id);
    bool any_mapped = false;
    for (size_t index = 0; mapping != nullptr && index < columns.size(); ++index) {
      if (const auto* mapped = find_mapped_field(*mapping, columns[index].name)) {
        result.ids[index] = mapped->field_id;
        any_mapped = true;
      }
    }
    // A mapping that knows none of the names says nothing about this file.
    result.guessed = !any_mapped;
    const bool by_position =
        mapping == nullptr && parent == nullptr && format_ == FileFormat::kParquet && !is_position_deletes;
    for (size_t index = 0; result.guessed && mapping == nullptr && index < columns.size(); ++index) {
      result.ids[index] =
          by_position ? static_cast<int32_t>(index + 1) : id_by_name(columns[index].name, wanted, parent);
    }
    return result;
  }

  std::optional<int32_t> id_by_name(const std::string& name, const std::vector<Field>& wanted,
                                    const Field* parent) const {
    if (const Field* field = find_named(wanted, name)) return field->id;
    for (const Schema& schema : std::views::reverse(metadata_.schemas)) {
      const Field* owner = parent != nullptr ? schema.find(parent->id) : nullptr;
      if (parent != nullptr && owner == nullptr) continue;
      if (const Field* field = find_named(owner != nullptr ? owner->type.fields() : schema.fields, name))
        return field->id;
    }
    return std::nullopt;
  }

  void refuse_if_ambiguous(const std::vector<FileColumn>& columns, const Identities& identities,
                           const Field& missing) const {
    for (size_t index = 0; index < columns.size(); ++index) {
      const std::optional<int32_t> id = identities.ids[index];
      if (id && metadata_.find_field(*id) != nullptr && columns[index].name != missing.name) continue;
      throw CorruptFileError(
          formatted("it has no field ids, so nothing says whether its column {} holds {}; map its names in "
                    "the table property {}",
                    columns[index].name, missing.name, kNameMappingProperty));
    }
  }

  const Constants& constants_;
  const ScanContext& context_;
  const TableMetadata& metadata_;
  FileFormat format_;
};

std::vector<const Field*> newest_path(const TableMetadata& metadata, int32_t field_id) {
  auto path = path_to_field(metadata.schema().fields, field_id);
  for (const Schema& schema : std::views::reverse(metadata.schemas)) {
    if (path.empty()) path = path_to_field(schema.fields, field_id);
  }
  return path;
}

/// `type` is null for the field's newest.
void add_field(std::vector<Field>& fields, int32_t field_id, const Type* type,
               const TableMetadata& metadata) {
  const std::vector<const Field*> path = newest_path(metadata, field_id);
  Field field = path.empty() ? metadata_column(metadata, field_id) : *path.back();
  if (type != nullptr) field.type = *type;
  field.required = false;
  for (const Field* parent : path | std::views::reverse | std::views::drop(1)) {
    Field outer = *parent;
    outer.type = parent->type.with_fields({std::move(field)});
    outer.required = false;
    field = std::move(outer);
  }
  fields.push_back(std::move(field));
}

}  // namespace

Constants constants_of(const TableMetadata& metadata, const DataFile& file,
                       const std::vector<Field>& wanted) {
  Constants constants;
  const std::vector<PartitionField>& partition_fields = metadata.spec(file.spec_id).fields;
  for (size_t index = 0; index < std::min(partition_fields.size(), file.partition.size()); ++index) {
    if (partition_fields[index].transform.kind != TransformKind::kIdentity) continue;
    constants.emplace(partition_fields[index].source_id, file.partition[index]);
  }
  for (const Field& field : wanted) {
    if (field.id == ids::kFile) constants.emplace(field.id, file.path);
    if (field.id == ids::kDeleted) constants.emplace(field.id, false);
    if (field.id == ids::kSpecId) constants.emplace(field.id, file.spec_id);
    if (field.id == ids::kPartition)
      constants.emplace(field.id, partition_struct(metadata, file, field.type));
  }
  return constants;
}

void select_columns(FileColumn& root, const std::vector<Field>& wanted, const Constants& constants,
                    const ScanContext& context, FileFormat format) {
  Selector(constants, context, format).select_members(root, wanted, nullptr);
}

const FileColumn* find_column(const FileColumn& root, int32_t field_id) {
  for (const FileColumn& column : root.children) {
    if (column.field_id == field_id) return &column;
    if (const FileColumn* inner = column.selected ? find_column(column, field_id) : nullptr) return inner;
  }
  return nullptr;
}

std::vector<Field> with_fields(std::vector<Field> fields, const std::vector<int32_t>& field_ids,
                               const TableMetadata& metadata) {
  for (const int32_t field_id : field_ids) {
    if (path_to_field(fields, field_id).empty()) add_field(fields, field_id, nullptr, metadata);
  }
  return fields;
}

std::vector<Field> with_filter_fields(std::vector<Field> fields, const Filter& filter,
                                      const TableMetadata& metadata) {
  for (const Filter& child : filter.children) fields = with_filter_fields(std::move(fields), child, metadata);
  const bool is_test = filter.children.empty() && !filter.is_always() && !filter.is_never();
  if (is_test && path_to_field(fields, filter.field_id).empty())
    add_field(fields, filter.field_id, &filter.type, metadata);
  return fields;
}

}  // namespace bergy::data
