#include "ingest/new_fields.h"

#include "format/schema.h"
#include "ingest/names.h"

namespace bergy::ingest {
namespace {

/// The promotions of this version lose nothing, and every table allows them.
constexpr int kPromotionVersion = 2;

Type storable_type(const Type& type, int format_version) {
  if (type.is_nested()) {
    std::vector<Field> fields = storable_fields(type.fields(), format_version);
    if (type.kind() == TypeKind::kMap) fields[0].required = true;
    return type.with_fields(std::move(fields));
  }
  if (format_version >= 3) return type;
  switch (type.kind()) {
    case TypeKind::kTimestampNs: return types::timestamp();
    case TypeKind::kTimestampTzNs: return types::timestamptz();
    case TypeKind::kUnknown: return types::string();
    default: return type;
  }
}

Type common_type(const Type& first, const Type& second) {
  if (!first.is_nested() || first.kind() != second.kind()) {
    const bool widens = first.is_primitive() && second.is_primitive() &&
                        format::can_promote(first, second, kPromotionVersion);
    return widens || first.kind() == TypeKind::kUnknown ? second : first;
  }
  std::vector<Field> fields = first.fields();
  add_fields(fields, second.fields());
  return first.with_fields(std::move(fields));
}

}  // namespace

std::vector<Field> storable_fields(const std::vector<Field>& fields, int format_version) {
  std::vector<Field> storable;
  storable.reserve(fields.size());
  for (const Field& field : fields) {
    storable.push_back({.name = field.name, .type = storable_type(field.type, format_version)});
  }
  return storable;
}

void add_fields(std::vector<Field>& fields, const std::vector<Field>& more) {
  const std::vector<std::optional<size_t>> matches = match_names(names_of(fields), names_of(more));
  for (size_t i = 0; i < more.size(); ++i) {
    if (const std::optional<size_t> same = matches[i]) {
      fields[*same].type = common_type(fields[*same].type, more[i].type);
    } else {
      fields.push_back(more[i]);
    }
  }
}

}  // namespace bergy::ingest
