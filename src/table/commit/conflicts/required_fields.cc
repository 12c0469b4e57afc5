#include "table/commit/conflicts/required_fields.h"

#include "bergy/spec/schemas.h"

namespace bergy::table {

std::vector<const Field*> newly_required_fields(const Schema& before, const Schema& after) {
  const auto may_be_null = [&](const Field& field) {
    if (const Field* old = before.find(field.id)) return !old->required;
    if (!field.initial_default.is_null()) return false;
    // The members of a new struct need no values, since the struct is NULL in older rows.
    const std::vector<const Field*> path = path_to_field(after.fields, field.id);
    return path.size() < 2 || before.find(path[path.size() - 2]->id) != nullptr;
  };
  std::vector<const Field*> fields;
  for_each_field(after.fields, [&](const Field& field) {
    if (field.required && may_be_null(field)) fields.push_back(&field);
  });
  return fields;
}

}  // namespace bergy::table
