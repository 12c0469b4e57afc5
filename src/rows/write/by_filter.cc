// Deletes or updates the rows that match a filter, and truncates a table, with no SQL engine.
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/shortcuts.h"
#include "bergy/arrow/conform.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "data/arrow/filter.h"
#include "data/read/columns/metadata_columns.h"
#include "data/write/columns.h"
#include "rows/feed/change_feed.h"
#include "rows/index/key_index.h"
#include "rows/write/change_set.h"
#include "rows/write/lineage.h"
#include "rows/write/row_changes.h"
#include "table/transaction.h"

namespace bergy::rows {
namespace {

using data::ArrayPtr;

/// The new value of each assigned field, as an array of one.
using NewValues = std::map<int32_t, ArrayPtr>;

/// The type that a literal has by itself, from which `conform` then takes it to the column's.
Type literal_type(const Value& value, const Type& column) {
  const TypeKind kind = column.kind();
  if (value.is_bool()) return types::boolean();
  if (value.is_double()) return types::float64();
  if (value.is_decimal()) return types::decimal(38, value.as_decimal().scale);
  if (value.is_integer()) {
    const bool fits_date = kind == TypeKind::kDate && std::in_range<int32_t>(value.as_integer());
    return fits_date || kind == TypeKind::kTime || is_timestamp(column) ? column : types::int64();
  }
  if (!value.is_bytes()) return column;
  return kind == TypeKind::kUuid && value.as_bytes().size() == 16 ? types::binary() : types::string();
}

ArrayPtr literal_array(const Assignment& assignment, const Field& field) {
  try {
    const Type type = literal_type(assignment.value, field.type);
    return data::conform(data::constant_array(assignment.value, type, 1), field, assignment.column);
  } catch (const std::bad_variant_access&) {
    throw InvalidInputError(formatted("the value for column '{}' is not of its type, {}", assignment.column,
                                      field.type.to_string()));
  }
}

NewValues bind_assignments(const std::vector<Assignment>& assignments, const Schema& schema) {
  if (assignments.empty()) throw InvalidInputError("an update needs at least one assignment");
  NewValues values;
  for (const Assignment& assignment : assignments) {
    const Field& field = require_field(schema, assignment.column);
    if (is_repeated(path_to_field(schema.fields, field.id))) {
      throw InvalidInputError(
          formatted("cannot assign to '{}', which is inside a list or map", assignment.column));
    }
    if (!values.emplace(field.id, literal_array(assignment, field)).second) {
      throw InvalidInputError(formatted("column '{}' is assigned twice", assignment.column));
    }
  }
  for (const auto& [id, value] : values) {
    for (const Field* parent : path_to_field(schema.fields, id)) {
      if (parent->id == id || !values.contains(parent->id)) continue;
      throw InvalidInputError(formatted("column '{}' is assigned twice", full_name(schema, id)));
    }
  }
  return values;
}

/// Assigning to a field of a NULL struct makes the struct, with NULL in its other fields.
ArrayPtr assigned(const ArrayPtr& stored, const Field& field, const NewValues& values) {
  if (const auto value = values.find(field.id); value != values.end()) {
    return data::take(value->second, std::vector<int32_t>(stored->length()));
  }
  const std::vector<Field>& children = field.type.fields();
  const auto lies_inside = [&](const auto& value) { return !path_to_field(children, value.first).empty(); };
  if (std::ranges::none_of(values, lies_inside)) return stored;
  std::vector<ArrayPtr> fields;
  fields.reserve(children.size());
  for (int index = 0; index < std::ssize(children); ++index) {
    fields.push_back(assigned(data::struct_field(*stored, index), children[index], values));
  }
  return std::make_shared<arrow::StructArray>(stored->type(), stored->length(), fields);
}

/// False, with nothing found, unless the filter lists values of the table's key or of one that is indexed.
bool find_by_key(const ChangeSet& changes, const std::vector<ScanTask>& tasks, const Filter& filter,
                 HitsByTask& hits) {
  if (filter.op != Op::kIn || !is_enabled(Shortcut::kKeyIndex)) return false;
  const Schema& schema = changes.metadata().schema();
  const Field* key = schema.find(filter.field_id);
  if (key == nullptr || key->type != filter.type || !can_be_key(schema, *key)) return false;
  KeyIndex index(changes, {key->id});
  if (schema.identifier_field_ids != std::vector{key->id} && !index.exists()) return false;

  std::vector<Value> values = filter.values;
  // A filter may list bytes of another length, which no row has.
  if (key->type.kind() == TypeKind::kFixed)
    std::erase_if(values,
                  [&](const Value& value) { return std::ssize(value.as_bytes()) != key->type.length(); });
  const std::vector<uint32_t> hashes = hash_rows(std::array{data::array_of(values, key->type)});
  const Schema alone{{*key}};
  const auto arrow_schema = data::to_arrow_schema(alone);
  // A scan tests a list faster than the index is built, so only a second delete builds it.
  const KeySearch search{hashes, filter, [](const DataFile& /*file*/) { return false; }};
  index.find(tasks, search, [&](const KeyedRows& rows) {
    const auto batch = arrow::RecordBatch::Make(arrow_schema, std::ssize(rows.positions), rows.keys);
    const auto matches = data::filter_mask(filter, alone, *batch);
    std::vector<int64_t> positions;
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (matches->Value(row)) positions.push_back(rows.positions[row]);
    }
    hits.add(rows.task, positions);
  });
  return true;
}

WriteResult delete_rows(table::Transaction& transaction, const Filter& filter, const WriteOptions& options,
                        std::string statement) {
  const CancelScope scope(options.cancelled);
  ChangeSet changes(transaction, options, mode_of(*transaction.state().metadata, "delete"));
  if (changes.already_applied()) return {.already_applied = true};
  SnapshotChange change{.intent = Intent::kDelete, .description = std::move(statement)};
  const int64_t rows = remove_matching(changes, filter, "delete", change);
  // Applied again by its filter, it would drop rows that the rest of the job never saw.
  if (change.remove_matching && (!transaction.is_alone() || transaction.follows_reads())) {
    change.remove_matching.reset();
    change.read = changes.read_set("delete", filter);
  }
  return changes.stage(std::move(change), {.rows_deleted = rows});
}

}  // namespace

int64_t remove_matching(ChangeSet& changes, const Filter& filter, std::string_view command,
                        SnapshotChange& change) {
  Pruners pruners(filter, changes.metadata());
  int64_t rows = 0;
  std::vector<ScanTask> partial;
  for (ScanTask& task : changes.plan(filter)) {
    if (is_enabled(Shortcut::kWholeFileMatches) && pruners.of(task.file.spec_id).all_match(task.file)) {
      rows += changes.remove_file(task);
    } else {
      partial.push_back(std::move(task));
    }
  }
  if (partial.empty()) {
    change.remove_matching = filter;
    return rows;
  }
  change.read = changes.read_set(command, filter);
  HitsByTask hits(partial);
  if (!find_by_key(changes, partial, filter, hits)) {
    changes.scan(partial, {}, filter,
                 [&](size_t task, const data::BatchPtr& /*rows*/, std::span<const int64_t> positions) {
                   hits.add(task, positions);
                 });
  }
  return rows + std::move(hits).remove_from(changes);
}

WriteResult delete_where(table::Transaction& transaction, const Filter& filter, const WriteOptions& options) {
  return delete_rows(transaction, filter, options, "DELETE");
}

WriteResult truncate(table::Transaction& transaction, const WriteOptions& options) {
  return delete_rows(transaction, Filter(), options, "TRUNCATE");
}

WriteResult update_where(table::Transaction& transaction, const Filter& filter,
                         const std::vector<Assignment>& assignments, const WriteOptions& options) {
  const CancelScope scope(options.cancelled);
  ChangeSet changes(transaction, options, mode_of(*transaction.state().metadata, "update"));
  const TableMetadata& metadata = changes.metadata();
  const NewValues values = bind_assignments(assignments, metadata.schema());
  if (changes.already_applied()) return {.already_applied = true};
  Schema schema = metadata.schema();
  if (has_lineage(metadata)) schema.fields.push_back(metadata_column(metadata, field_ids::kRowId));

  const std::vector<ScanTask> tasks = changes.plan(filter);
  HitsByTask hits(tasks);
  changes.scan(
      tasks, schema, filter,
      [&](size_t task, const data::BatchPtr& rows, std::span<const int64_t> positions) {
        hits.add(task, positions);
        std::vector<ArrayPtr> columns = rows->columns();
        for (size_t index = 0; index < columns.size(); ++index) {
          columns[index] = assigned(columns[index], schema.fields[index], values);
        }
        changes.insert(arrow::RecordBatch::Make(rows->schema(), rows->num_rows(), std::move(columns)));
      });
  const int64_t rows = std::move(hits).remove_from(changes);
  return changes.stage(
      {.intent = Intent::kUpdate, .description = "UPDATE", .read = changes.read_set("update", filter)},
      {.rows_updated = rows});
}

}  // namespace bergy::rows
