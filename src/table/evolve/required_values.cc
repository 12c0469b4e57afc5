#include "table/evolve/required_values.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/engine/planning.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "table/commit/conflicts/required_fields.h"
#include "table/commit/operation.h"

namespace bergy::table {
namespace {

std::optional<std::string> nulls_in(const TableState& table, const DataFile& file, const Field& field) {
  const int64_t nulls = file.stats.find(field.id).value_or(ColumnStats{}).null_count;
  if (!file.is_data() || nulls == 0) return std::nullopt;
  return formatted("{} {}", describe_file(*table.metadata, file.path),
                   nulls > 0 ? "holds NULLs in it" : "has no statistics that rule out NULLs in it");
}

void check_rewritten(const TableState& table, const Snapshot& snapshot, const Schema& then) {
  for (const Field* field : rewritten_fields(*table.metadata, then)) {
    throw InvalidInputError(
        formatted("'{0}' has got another type since snapshot {1}, whose rows would have NULL for it. Copy "
                  "them instead, "
                  "as in INSERT OVERWRITE ... SELECT ... FROM {2} VERSION AS OF {1}",
                  full_name(then, field->id), snapshot.snapshot_id, table.name));
  }
}

void check_newly_required(const TableState& table, const Snapshot& snapshot,
                          const std::function<std::optional<std::string>(const Field&)>& find) {
  const TableMetadata& metadata = *table.metadata;
  const auto then = std::ranges::find(metadata.schemas, snapshot.schema_id, &Schema::schema_id);
  if (then == metadata.schemas.end()) return;
  check_rewritten(table, snapshot, *then);
  for (const Field* field : newly_required_fields(*then, metadata.schema())) {
    if (const std::optional<std::string> nulls = find(*field)) {
      throw InvalidInputError(
          formatted("'{}' has become required since snapshot {}, but {}. First DROP NOT NULL",
                    full_name(metadata.schema(), field->id), snapshot.snapshot_id, *nulls));
    }
  }
}

}  // namespace

std::vector<const Field*> rewritten_fields(const TableMetadata& metadata, const Schema& then) {
  std::vector<const Field*> fields;
  for (const std::string& id :
       split(string_property(metadata.properties, kRewrittenFieldsProperty, ""), ',')) {
    const std::optional<int64_t> number = parse_integer(id);
    const Field* field = number ? then.find(static_cast<int32_t>(*number)) : nullptr;
    if (field != nullptr && metadata.schema().find(field->id) == nullptr) fields.push_back(field);
  }
  return fields;
}

std::optional<std::string> find_nulls(const TableState& table, const Snapshot& snapshot, const Field& field) {
  for (const ScanTask& task :
       plan_files(table,
                  {.snapshot = &snapshot, .stats_of = std::vector{field.id}, .is_for_whole_files = true})
           .tasks) {
    if (auto nulls = nulls_in(table, task.file, field)) return nulls;
  }
  return std::nullopt;
}

void require_values(const TableState& table, const Snapshot& snapshot) {
  check_newly_required(table, snapshot,
                       [&](const Field& field) { return find_nulls(table, snapshot, field); });
}

void require_values(const TableState& table, const Snapshot& snapshot, std::span<const DataFile> files) {
  check_newly_required(table, snapshot, [&](const Field& field) -> std::optional<std::string> {
    for (const DataFile& file : files) {
      if (auto nulls = nulls_in(table, file, field)) return nulls;
    }
    return std::nullopt;
  });
}

}  // namespace bergy::table
