#include "ingest/table_changes.h"

#include "base/formatted.h"
#include "bergy/engine/target_table.h"
#include "bergy/engine/transactions.h"
#include "ingest/new_fields.h"

namespace bergy::ingest {

void require_as_defined(const TableMetadata& table, const std::string& name, const Properties& properties,
                        const LoadOptions& options) {
  auto difference = difference_from(table, properties, options.partition_by);
  for (const Field& typed : options.types) {
    const Field* stored = find_by_path(table.schema().fields, typed.name);
    // The ids of nested fields do not count.
    if (!difference && stored != nullptr &&
        storable_type(stored->type, kNewestFormatVersion) != storable_type(typed.type, kNewestFormatVersion))
      difference = formatted("its column {} is of type {}", typed.name, stored->type.to_string());
  }
  if (!difference) return;
  throw InvalidInputError(
      formatted("{} exists, and {}; change it with ALTER TABLE, or leave the option out", name, *difference));
}

std::vector<Field> merge_schema(Transaction& transaction, const std::vector<Field>& fields) {
  const Schema before = state_of(transaction).metadata->schema();
  Schema merged = before;
  add_fields(merged.fields, fields);
  if (merged == before) return {};
  transaction.update_schema().union_by_name(merged).commit();
  const std::vector<Field> after = state_of(transaction).metadata->schema().fields;
  return {after.begin() + std::ssize(before.fields), after.end()};
}

}  // namespace bergy::ingest
