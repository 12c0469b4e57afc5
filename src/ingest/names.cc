#include "ingest/names.h"

#include <format>

#include "format/text.h"

namespace bergy::ingest {

std::optional<size_t> find_field(const std::vector<Field>& fields, std::string_view name) {
  std::optional<size_t> found;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].name == name) return i;
    if (!found && format::equals_ignoring_case(fields[i].name, name)) found = i;
  }
  return found;
}

std::string describe_unknown_column(const std::vector<Field>& fields, std::string_view name) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(field.name);
  const std::optional<std::string> closest = format::closest_name(name, names);
  return std::format("the table has no such column{}; --merge-schema adds it",
                     closest ? std::format(" (did you mean {}?)", *closest) : "");
}

}  // namespace bergy::ingest
