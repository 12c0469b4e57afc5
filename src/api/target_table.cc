#include "bergy/engine/target_table.h"

#include <algorithm>

#include "api/access.h"
#include "base/formatted.h"
#include "bergy/engine/errors.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "table/catalog.h"
#include "table/evolve/catalog_rules.h"
#include "table/evolve/definition.h"
#include "table/evolve/settings.h"

namespace bergy {
namespace {

/// Creates a namespace that is missing, and drops it again if it is left empty.
class NewNamespace {
 public:
  NewNamespace(Catalog& catalog, Namespace name) : catalog_(catalog), name_(std::move(name)) {
    if (!unless_forbidden([&] { return !catalog_.namespace_exists(name_); })) return;
    try {
      catalog_.create_namespace(name_);
      is_ours_ = true;
    } catch (const AlreadyExistsError&) {
      is_ours_ = false;
    }
  }
  NewNamespace(const NewNamespace&) = delete;
  NewNamespace& operator=(const NewNamespace&) = delete;

  ~NewNamespace() {
    try {
      if (is_ours_ && catalog_.list_tables(name_).empty()) catalog_.drop_namespace(name_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the load's own error matters more.
    }
  }

 private:
  Catalog& catalog_;
  Namespace name_;
  bool is_ours_ = false;
};

}  // namespace

std::optional<Type> type_for_both(const Type& first, const Type& second) {
  using enum TypeKind;
  const auto has_zone = [](const Type& type) {
    return type.kind() == kTimestampTz || type.kind() == kTimestampTzNs;
  };
  if (second.kind() == kString) return second;
  if (first.kind() != kString && has_zone(first) != has_zone(second)) return std::nullopt;
  const bool is_whole = first.kind() == kInt || first.kind() == kLong;
  return is_whole && (second.kind() == kFloat || second.kind() == kDouble) ? types::float64() : first;
}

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

std::vector<Field> storable_fields(const std::vector<Field>& fields, int format_version) {
  std::vector<Field> storable;
  storable.reserve(fields.size());
  for (const Field& field : fields) {
    storable.push_back({.name = field.name, .type = storable_type(field.type, format_version)});
  }
  return storable;
}

int planned_format_version(const Properties& properties) {
  return table::check_settings(properties).format_version.value_or(table::kDefaultFormatVersion);
}

Schema planned_schema(const TableDefinition& definition) {
  const auto creation = table::placed(table::creation_updates(definition), {.location = "-"});
  return table::apply_updates(nullptr, creation).schema();
}

TableMetadata planned_table(const Catalog& catalog, const Identifier& name,
                            const TableDefinition& definition) {
  return table::NewTable(*api::internal(catalog), name, definition).draft;
}

std::optional<std::string> difference_from(const TableMetadata& table, const Properties& properties,
                                           const std::vector<PartitionTerm>& partition_by) {
  for (const auto& [key, value] : properties) {
    const auto stored = table.properties.find(key);
    const bool is_set = key == "format-version" ? value == std::to_string(table.format_version)
                                                : stored != table.properties.end() && stored->second == value;
    if (!is_set) return formatted("does not have {}={}", key, value);
  }
  std::vector<PartitionField> fields = table.spec().fields;
  std::erase_if(fields,
                [](const PartitionField& field) { return field.transform.kind == TransformKind::kVoid; });
  const auto is_same = [&](const PartitionTerm& term, const PartitionField& field) {
    return require_field(table.schema(), term.column).id == field.source_id &&
           term.transform == field.transform;
  };
  if (partition_by.empty() || std::ranges::equal(partition_by, fields, is_same)) return std::nullopt;
  return "is not partitioned in that way";
}

bool may_create_before_commit(const Catalog& catalog, const Identifier& table) {
  return api::internal(catalog)->route(table).catalog.traits().is_remote;
}

bool create_unless_overtaken(Catalog& catalog, const Identifier& table, const std::function<void()>& create) {
  try {
    const NewNamespace parent(catalog, table.parent);
    create();
    return true;
  } catch (const AlreadyExistsError&) {
    if (!catalog.table_exists(table)) throw;
    return false;
  }
}

}  // namespace bergy
