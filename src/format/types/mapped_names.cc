#include "format/types/mapped_names.h"

#include <algorithm>

namespace bergy {

void extend_mapping(NameMapping& mapping, const std::vector<Field>& fields) {
  for (const Field& field : fields) {
    const bool is_name_free = find_mapped_field(mapping, field.name) == nullptr;
    auto entry = std::ranges::find(mapping, std::optional(field.id), &MappedField::field_id);
    if (entry == mapping.end()) entry = mapping.insert(mapping.end(), {.field_id = field.id});
    if (is_name_free) entry->names.push_back(field.name);
    extend_mapping(entry->fields, field.type.fields());
  }
}

MappedNames contested_names(const NameMapping& mapping, const std::vector<Field>& fields) {
  MappedNames names;
  for (const Field& field : fields) {
    const MappedField* holder = find_mapped_field(mapping, field.name);
    if (holder != nullptr && holder->field_id && holder->field_id != field.id)
      names.emplace(*holder->field_id, field.name);
    const auto entry = std::ranges::find(mapping, std::optional(field.id), &MappedField::field_id);
    if (entry != mapping.end()) names.merge(contested_names(entry->fields, field.type.fields()));
  }
  return names;
}

void remove_names(NameMapping& mapping, const MappedNames& names) {
  for (MappedField& field : mapping) {
    std::erase_if(field.names, [&](const std::string& name) {
      return field.field_id && names.contains({*field.field_id, name});
    });
    remove_names(field.fields, names);
  }
}

}  // namespace bergy
