#include "ingest/new_fields.h"

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "ingest/names.h"

namespace bergy::ingest {

Type common_type(const Type& first, const Type& second, const TypeChoice& choose, const std::string& path) {
  // The promotions of this version lose nothing, and every table allows them.
  constexpr int kPromotionVersion = 2;
  if (!first.is_nested() || first.kind() != second.kind()) {
    const bool widens =
        first.is_primitive() && second.is_primitive() && can_promote(first, second, kPromotionVersion);
    if (widens || first.kind() == TypeKind::kUnknown) return second;
    return choose && first != second && second.kind() != TypeKind::kUnknown ? choose(path, first, second)
                                                                            : first;
  }
  std::vector<Field> fields = first.fields();
  add_fields(fields, second.fields(), choose, path + ".");
  return first.with_fields(std::move(fields));
}

void add_fields(std::vector<Field>& fields, const std::vector<Field>& more, const TypeChoice& choose,
                const std::string& prefix) {
  const std::vector<std::optional<size_t>> matches = match_names(names_of(fields), names_of(more));
  for (size_t i = 0; i < more.size(); ++i) {
    if (const std::optional<size_t> same = matches[i]) {
      fields[*same].type = common_type(fields[*same].type, more[i].type, choose, prefix + more[i].name);
    } else {
      fields.push_back(more[i]);
    }
  }
}

void note_changes(const std::vector<Field>& fields, const std::vector<Field>& more, Notes& notes,
                  const std::string& prefix) {
  const auto matches = match_names(names_of(fields), names_of(more));
  for (size_t i = 0; i < more.size(); ++i) {
    const std::string path = prefix + more[i].name;
    const Type& type = more[i].type;
    if (!matches[i]) {
      if (!prefix.empty()) notes.add("is added as " + type.to_string(), path);
    } else if (const Type& before = fields[*matches[i]].type; before.is_nested()) {
      if (before.kind() == type.kind()) note_changes(before.fields(), type.fields(), notes, path + ".");
    } else if (common_type(before, type) != before) {
      notes.add("is widened to " + type.to_string(), path);
    }
  }
}

void set_type(std::vector<Field>& fields, const std::string& path, const Type& type) {
  if (const std::optional<size_t> index = find_field(fields, path)) return void(fields[*index].type = type);
  const size_t dot = path.find('.');
  const size_t parent = find_field(fields, path.substr(0, dot)).value_or(fields.size());
  if (dot == std::string::npos || (parent < fields.size() && !fields[parent].type.is_nested()))
    return fields.push_back({.name = path, .type = type});
  const std::string rest = path.substr(dot + 1);
  if (parent == fields.size()) {
    const bool is_list = rest.substr(0, rest.find('.')) == "element";
    const Type empty = types::struct_of({});
    fields.push_back({.name = path.substr(0, dot), .type = is_list ? types::list_of(empty) : empty});
  }
  std::vector<Field> members = fields[parent].type.fields();
  const size_t count = members.size();
  set_type(members, rest, type);
  if (members.size() > count && fields[parent].type.kind() != TypeKind::kStruct)
    throw InvalidInputError(formatted("`options.types` names {}, but the part of that list or map is {}",
                                      path, members[count - 1].name));
  fields[parent].type = fields[parent].type.with_fields(std::move(members));
}

const Field* find_by_path(const std::vector<Field>& fields, std::string_view path) {
  if (const std::optional<size_t> index = find_field(fields, path)) return &fields[*index];
  const size_t dot = path.find('.');
  const std::optional<size_t> parent = find_field(fields, path.substr(0, dot));
  if (dot == std::string_view::npos || !parent) return nullptr;
  return find_by_path(fields[*parent].type.fields(), path.substr(dot + 1));
}

}  // namespace bergy::ingest
