#include "rows/write/append.h"

#include <mutex>
#include <unordered_set>

#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/shortcuts.h"
#include "base/text.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/transforms.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"
#include "data/write/keys.h"
#include "rows/write/change_set.h"
#include "table/progress/record.h"
#include "table/transaction.h"

namespace bergy::rows {
namespace {

using Partitions = std::unordered_set<PartitionKey, PartitionKeyHash>;

std::vector<DataFile> write_files(const table::Transaction& transaction, arrow::RecordBatchReader& rows,
                                  const WriteOptions& options) {
  if (already_applied(transaction, options)) return {};
  TableWriter writer(transaction.state(), options);
  writer.write(rows);
  return writer.finish();
}

WriteResult inserted_rows(const ChangeSet& changes) {
  WriteResult result;
  for (const DataFile& file : changes.added()) result.rows_inserted += file.record_count;
  return result;
}

/// The new rows of an overwrite that its filter does not match.
struct Strays {
  int64_t count = 0;
  /// What one of them has in the filter's columns, such as `day = 2`.
  std::string example;
};

std::string describe_first_row(const arrow::RecordBatch& rows, const Schema& schema,
                               const std::vector<int32_t>& field_ids) {
  std::vector<std::string> parts;
  for (const int32_t id : field_ids) {
    const Type& type = schema.find(id)->type;
    const Value value = data::value_at(*data::column_of(rows, schema, id), 0, type);
    const std::string text = value.is_null() ? "NULL" : to_text(value, type);
    parts.push_back(formatted("{} = {}", full_name(schema, id), utf8_prefix(text, 60)));
  }
  return join(parts, ", ");
}

/// The files may come from other processes, so it reads them: only the filter's columns, and only where the
/// partition and the statistics leave doubt.
Strays find_strays(const ChangeSet& changes, const Filter& filter) {
  if (filter.is_always()) return {};
  Pruners pruners(filter, changes.metadata());
  std::vector<ScanTask> doubtful;
  for (const DataFile& file : changes.added()) {
    if (!is_enabled(Shortcut::kWholeFileMatches) || !pruners.of(file.spec_id).all_match(file))
      doubtful.push_back({.file = file});
  }
  const std::vector<int32_t> field_ids = referenced_fields(filter);
  const Schema columns = select_fields(changes.metadata().schema(), field_ids);
  Strays strays;
  std::mutex mutex;
  changes.scan(doubtful, columns, complement(filter),
               [&](size_t /*task*/, const data::BatchPtr& rows, std::span<const int64_t> positions) {
                 const std::lock_guard lock(mutex);
                 if (strays.count == 0 && !positions.empty())
                   strays.example = describe_first_row(*rows, columns, field_ids);
                 strays.count += std::ssize(positions);
               });
  return strays;
}

[[noreturn]] void refuse_strays(const ChangeSet& changes, const Filter& filter, const Strays& strays) {
  throw InvalidInputError(
      formatted("cannot overwrite the rows of {} where {}: that leaves out {} of the new rows{}, which a "
                "second run would "
                "double. The table is unchanged. Widen the filter or leave those rows out; or delete and "
                "then append, in "
                "one transaction",
                changes.table().name, to_string(filter, changes.metadata().schema()), strays.count,
                strays.example.empty() ? "" : formatted(" (one has {})", strays.example)));
}

/// Whether the bounds of a file of another spec allow a row with this value of a partition field.
bool may_have_value(const DataFile& file, const PartitionField& field, const Field* source,
                    const Value& value) {
  const auto stats = file.stats.find(field.source_id);
  const TransformKind kind = field.transform.kind;
  if (source == nullptr || !stats || value.is_null() || is_nan(value)) return true;
  if (kind == TransformKind::kBucket) return true;
  // Truncating the lowest of numbers can overflow.
  if (kind == TransformKind::kTruncate && !value.is_bytes()) return true;
  const ValueRange range = range_of(*stats, source->type, file.record_count);
  const auto compare_with = [&](const Value& bound) {
    return compare(value, apply_transform(field.transform, bound, source->type));
  };
  return (range.lower.is_null() || compare_with(range.lower) >= 0) &&
         (range.upper.is_null() || compare_with(range.upper) <= 0);
}

bool may_have_rows_of(const DataFile& file, const Partitions& partitions, const TableMetadata& metadata) {
  const std::vector<PartitionField>& fields = metadata.spec().fields;
  return std::ranges::any_of(partitions, [&](const PartitionKey& partition) {
    for (size_t index = 0; index < fields.size(); ++index) {
      const Field* source = metadata.schema().find(fields[index].source_id);
      if (!may_have_value(file, fields[index], source, partition.values[index])) return false;
    }
    return true;
  });
}

/// Removes the rows of these files that the current spec would put in one of the partitions.
int64_t remove_rows_in(const Partitions& partitions, const std::vector<ScanTask>& tasks,
                       const Schema& sources, ChangeSet& changes) {
  data::Partitioner partitioner(sources, changes.metadata().spec());
  HitsByTask hits(tasks);
  changes.scan(tasks, sources, {},
               [&](size_t task, const data::BatchPtr& rows, std::span<const int64_t> positions) {
                 const std::vector<uint32_t> numbers = partitioner.assign(*rows);
                 std::unordered_map<uint32_t, bool> replaced;
                 std::vector<int64_t> found;
                 for (size_t row = 0; row < numbers.size(); ++row) {
                   const auto [entry, is_new] = replaced.try_emplace(numbers[row]);
                   if (is_new) entry->second = partitions.contains(partitioner.partition(numbers[row]));
                   if (entry->second) found.push_back(positions[row]);
                 }
                 hits.add(task, found);
               });
  return std::move(hits).remove_from(changes);
}

struct RemovedPartitions {
  int64_t rows = 0;
  bool met_other_specs = false;
};

RemovedPartitions remove_partitions(ChangeSet& changes) {
  const TableMetadata& metadata = changes.metadata();
  Partitions partitions;
  for (const DataFile& file : changes.added()) partitions.insert({file.spec_id, file.partition});
  std::vector<int32_t> source_ids;
  for (const PartitionField& field : metadata.spec().fields) {
    if (metadata.schema().find(field.source_id) != nullptr) source_ids.push_back(field.source_id);
  }
  RemovedPartitions result;
  std::vector<ScanTask> to_read;
  for (ScanTask& task : changes.plan({}, source_ids)) {
    if (task.file.spec_id != metadata.default_spec_id) {
      result.met_other_specs = true;
      if (may_have_rows_of(task.file, partitions, metadata)) to_read.push_back(std::move(task));
    } else if (partitions.contains({task.file.spec_id, task.file.partition})) {
      result.rows += changes.remove_file(task);
    }
  }
  result.rows += remove_rows_in(partitions, to_read, select_fields(metadata.schema(), source_ids), changes);
  return result;
}

}  // namespace

bool already_applied(const table::Transaction& transaction, const WriteOptions& options) {
  branch_head(*transaction.state().metadata, branch_of(options));
  return table::has_idempotency_key(transaction.state(), branch_of(options), options.idempotency_key);
}

WriteResult append(table::Transaction& transaction, arrow::RecordBatchReader& rows,
                   const WriteOptions& options) {
  const CancelScope scope(options.cancelled);
  return append(transaction, write_files(transaction, rows, options), options);
}

WriteResult append(table::Transaction& transaction, std::vector<DataFile> files,
                   const WriteOptions& options) {
  ChangeSet changes(transaction, options, ChangeMode::kCopyOnWrite, std::move(files));
  return changes.stage({.intent = Intent::kAppend}, inserted_rows(changes));
}

WriteResult overwrite(table::Transaction& transaction, const Filter& filter, arrow::RecordBatchReader& rows,
                      const WriteOptions& options, RowsOutside outside) {
  const CancelScope scope(options.cancelled);
  return overwrite(transaction, filter, write_files(transaction, rows, options), options, outside);
}

WriteResult overwrite(table::Transaction& transaction, const Filter& filter, std::vector<DataFile> files,
                      const WriteOptions& options, RowsOutside outside) {
  ChangeSet changes(transaction, options, ChangeMode::kCopyOnWrite, std::move(files));
  if (changes.already_applied()) return {.already_applied = true};
  WriteResult result = inserted_rows(changes);
  const Strays strays = find_strays(changes, filter);
  const bool is_exchange = outside == RowsOutside::kAllowExchange && strays.count == result.rows_inserted;
  if (strays.count > 0 && !is_exchange) refuse_strays(changes, filter, strays);
  SnapshotChange change{.description = "INSERT OVERWRITE"};
  result.rows_deleted = remove_matching(changes, filter, "delete", change);
  if (strays.count > 0 && result.rows_deleted == 0) refuse_strays(changes, filter, strays);
  change.intent = change.read ? Intent::kUpdate : Intent::kOverwrite;
  if (transaction.may_write_back() && !change.read) change.read = changes.read_set("delete", filter);
  return changes.stage(std::move(change), result);
}

WriteResult overwrite_partitions(table::Transaction& transaction, arrow::RecordBatchReader& rows,
                                 const WriteOptions& options) {
  const CancelScope scope(options.cancelled);
  return overwrite_partitions(transaction, write_files(transaction, rows, options), options);
}

WriteResult overwrite_partitions(table::Transaction& transaction, std::vector<DataFile> files,
                                 const WriteOptions& options) {
  if (files.empty()) return append(transaction, std::move(files), options);
  if (transaction.state().metadata->spec().is_unpartitioned()) {
    return overwrite(transaction, Filter(), std::move(files), options);
  }
  ChangeSet changes(transaction, options, ChangeMode::kCopyOnWrite, std::move(files));
  if (changes.already_applied()) return {.already_applied = true};
  WriteResult result = inserted_rows(changes);
  const auto [rows, other_specs] = remove_partitions(changes);
  result.rows_deleted = rows;
  SnapshotChange change{.intent = Intent::kOverwrite, .description = "INSERT OVERWRITE"};
  const bool may_write_back = transaction.may_write_back();
  if (changes.removes_rows()) {
    // The rows that stay are written again, into partitions that must not be replaced.
    change.intent = Intent::kUpdate;
    change.read = changes.read_set("delete", {});
  } else {
    change.replace_partitions = true;
    if (may_write_back) {
      change.read = changes.read_set("delete", {});
    } else if (other_specs) {  // Tells the commit that the files of those have been examined.
      change.read = changes.read_set("delete", {});
      change.read->isolation = Isolation::kSnapshot;
    }
  }
  return changes.stage(std::move(change), result);
}

}  // namespace bergy::rows
