#include "table/evolve/definition.h"

#include <algorithm>

#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "bergy/spec/schemas.h"
#include "table/evolve/defaults.h"
#include "table/evolve/settings.h"
#include "table/evolve/spec_editor.h"
#include "table/protection.h"
#include "table/scan/read_rules.h"

namespace bergy::table {
namespace {

/// The old fields whose ids the new ones of the same name may take. Where the type is another, sharing the
/// id would make old files and partition values unreadable. The promotions of version 3 are left out, since
/// they can change what the partition values of old specs mean.
std::vector<Field> compatible_fields(const std::vector<Field>& old_fields,
                                     const std::vector<Field>& new_fields) {
  std::vector<Field> kept;
  for (const Field& field : old_fields) {
    const auto successor = std::ranges::find(new_fields, field.name, &Field::name);
    if (successor == new_fields.end()) continue;
    if (field.type.is_nested() && field.type.kind() == successor->type.kind()) {
      std::vector<Field> children = compatible_fields(field.type.fields(), successor->type.fields());
      if (field.type.kind() != TypeKind::kStruct && children.size() != field.type.fields().size()) continue;
      kept.emplace_back(field).type = field.type.with_fields(std::move(children));
    } else if (field.type == successor->type || can_promote(field.type, successor->type, 2)) {
      kept.push_back(field);
    }
  }
  return kept;
}

Schema schema_of(const TableDefinition& definition, const TableMetadata& base) {
  const Schema kept = {.fields = base.schemas.empty()
                                     ? std::vector<Field>()
                                     : compatible_fields(base.schema().fields, definition.schema.fields)};
  int32_t last_id = base.last_column_id;
  Schema schema = assign_fresh_ids(definition.schema, last_id, &kept);
  for (Field& field : schema.fields) fit_defaults(field, base.format_version);
  if (!definition.identifier_fields.empty()) schema.identifier_field_ids.clear();
  for (const std::string& name : definition.identifier_fields) {
    schema.identifier_field_ids.push_back(require_field(schema, name).id);
  }
  validate_schema(schema, base.format_version);
  require_distinct_names(schema);
  return schema;
}

/// The schema, the partition spec and the sort order.
void add_layout(MetadataUpdates& updates, const TableDefinition& definition, const TableMetadata& base) {
  const Schema schema = schema_of(definition, base);
  SpecEditor spec(base, schema);
  spec.remove_all();
  for (const PartitionTerm& term : definition.partition_by) spec.add(term);
  updates.insert(updates.end(),
                 {update::AddSchema{schema}, update::SetCurrentSchema{}, update::AddSpec{spec.finish()},
                  update::SetDefaultSpec{}, update::AddSortOrder{bind_sort_order(definition.sort_by, schema)},
                  update::SetDefaultSortOrder{}});
}

/// Others' tables stay unshredded until they ask for it, since nothing says who reads them.
void add_variant_defaults(Properties& properties, const Schema& schema) {
  const auto is_variant = [](const Field& field) { return field.type.kind() == TypeKind::kVariant; };
  if (std::ranges::none_of(schema.fields, is_variant)) return;
  const std::string always = "write.parquet.shred-variants";
  const std::string without_nulls = "bergy.shred-variants-without-nulls";
  // With Iceberg 1.12, Spark's vectorized reader fails on a shredded file when a query leaves the variant
  // out.
  const std::string vectorized = "read.parquet.vectorization.enabled";
  if (!properties.contains(always) && !bool_property(properties, vectorized, false))
    properties.try_emplace(without_nulls, "true");
  if (bool_property(properties, always, bool_property(properties, without_nulls, false)))
    properties.try_emplace(vectorized, "false");
}

}  // namespace

void add_new_table_defaults(Properties& properties) {
  // Java's own default is gzip, so it too records zstd for a new table.
  properties.try_emplace("write.parquet.compression-codec", "zstd");
  // Each metadata file lists every snapshot, so keeping them all takes room by the square of the commits.
  properties.try_emplace("write.metadata.delete-after-commit.enabled", "true");
}

MetadataUpdates creation_updates(const TableDefinition& definition) {
  Settings settings = check_settings(definition.properties);
  add_new_table_defaults(settings.properties);
  add_variant_defaults(settings.properties, definition.schema);
  const int version = settings.format_version.value_or(kDefaultFormatVersion);
  MetadataUpdates updates = {update::UpgradeFormatVersion{version},
                             update::SetProperties{settings.properties}};
  add_layout(updates, definition, {.format_version = version});
  return updates;
}

MetadataUpdates placed(MetadataUpdates creation, const Placement& placement) {
  const TableMetadata* staged = placement.staged.get();
  // The server's choices overrule ours: it keeps its own field ids, and files must carry those.
  for (MetadataUpdate& change : staged != nullptr ? std::span(creation) : std::span<MetadataUpdate>()) {
    if (auto* it = std::get_if<update::AddSchema>(&change)) it->schema = staged->schema();
    if (auto* it = std::get_if<update::AddSpec>(&change)) it->spec = staged->spec();
    if (auto* it = std::get_if<update::AddSortOrder>(&change)) it->order = staged->sort_order();
    if (auto* it = std::get_if<update::SetProperties>(&change))
      it->updates = overlaid(it->updates, staged->properties);
  }
  const bool has_uuid = staged != nullptr && !staged->table_uuid.empty();
  creation.insert(creation.begin(), update::AssignUuid{has_uuid ? staged->table_uuid : random_uuid()});
  creation.emplace_back(update::SetLocation{placement.location});
  return creation;
}

void stage_replacement(Transaction& transaction, const TableDefinition& definition) {
  require_unprotected(transaction.state(), "replace");
  const std::shared_ptr<const TableMetadata> base = transaction.state().metadata;
  if (!definition.location.empty() &&
      Location(absolute_location(definition.location)) != Location(base->location)) {
    throw InvalidInputError(
        formatted("replacing {} cannot move it from {}; drop the table and create it again",
                  transaction.state().name, base->location));
  }
  require_all_visible(transaction.state(), base->current_snapshot());
  const Properties rules = transaction.catalog()->route(transaction.name()).catalog.table_rules();
  const Settings settings =
      check_settings(overlaid(definition.properties, properties_under(rules, "table-override.")));
  MetadataUpdates updates = {update::RemoveSnapshotRef{std::string(kMainBranch)},
                             update::SetProperties{settings.properties}};
  if (settings.format_version) updates.emplace_back(update::UpgradeFormatVersion{*settings.format_version});
  TableMetadata upgraded = *base;
  upgraded.format_version = std::max(base->format_version, settings.format_version.value_or(1));
  add_layout(updates, definition, upgraded);

  transaction.edit("REPLACE TABLE", [base, updates](const TableState& table) {
    require_unprotected(table, "replace");
    // The files written since carry the ids that were free then.
    const TableMetadata& now = *table.metadata;
    if (now.last_column_id != base->last_column_id || now.current_schema_id != base->current_schema_id ||
        now.specs != base->specs || now.default_spec_id != base->default_spec_id ||
        now.sort_orders != base->sort_orders || now.default_sort_order_id != base->default_sort_order_id) {
      throw ConflictError("another writer changed the table's columns, partitioning or sort order");
    }
    return updates;
  });
}

}  // namespace bergy::table
