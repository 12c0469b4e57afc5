#include "sql/scan/scan_run.h"

#include <duckdb/common/error_data.hpp>
#include <duckdb/main/client_context.hpp>

#include <algorithm>

#include "base/errors.h"
#include "base/formatted.h"
#include "base/shortcuts.h"
#include "bergy/error.h"
#include "bergy/spec/pruning.h"
#include "sql/errors.h"
#include "sql/scan/filter_pushdown.h"

namespace bergy::sql {
namespace {

// Small enough that nearly each row group is a part of its own.
constexpr int64_t kPartBytes = int64_t{1} << 20;

// Call in a catch block. An error in the query's own expressions passes through as it is.
[[noreturn]] void blame_file(const DataFile& file) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(file.path) != std::string_view::npos) throw;
    rethrow_with_context("cannot read " + file.path);
  } catch (const std::exception& error) {
    const duckdb::ErrorData details(error);
    if (is_ours(details)) {  // Such as a failure of storage, which says nothing about the file's bytes.
      try {
        throw_error(details);
      } catch (const Error&) {
        blame_file(file);
      }
    }
    using enum duckdb::ExceptionType;
    for (const duckdb::ExceptionType type :
         {CONVERSION, OUT_OF_RANGE, DIVIDE_BY_ZERO, OUT_OF_MEMORY, INTERRUPT}) {
      if (details.Type() == type) throw;
    }
    throw CorruptFileError(formatted("cannot read {}: {}", file.path, details.RawMessage()));
  }
}

}  // namespace

ScanRun::ScanRun(duckdb::ClientContext& client, const ScanBinding& scan,
                 const duckdb::TableFunctionInitInput& input, Caching caching)
    : request_(client, std::make_shared<ScanContext>(scan.source().table, caching),
               scan.fields_of(input.column_indexes), input.projection_ids, input.filters.get()),
      plan_(scan.plan()),
      wanted_rows_(scan.wanted_rows()),
      known_files_(scan.known_files()) {
  const Filter late = input.filters && is_enabled(Shortcut::kRunTimePruning)
                          ? push_down(client, *input.filters, request_.columns)
                          : Filter();
  pruning_filter_ = narrowed(scan.filter(), late);
  note_read(scan.source().table, scan.source().selected, pruning_filter_);
  request_.variant_parts = scan.variants().parts();
  pruning_filter_ = narrowed(pruning_filter_, scan.variants().filter());

  // A join may filter on columns whose statistics the plan did not keep.
  if (plan_->tasks.size() > 1) plan_ = scan.plan_with_stats(referenced_fields(late));
  std::vector<const ScanTask*> tasks;
  for (const ScanTask& task : plan_->tasks) tasks.push_back(&task);
  const auto keep_matching = [&](const Filter& filter) {
    if (filter.is_always()) return;
    Pruners pruners(filter, *scan.source().table.metadata);
    files_skipped_at_run_time_ += static_cast<int64_t>(std::erase_if(
        tasks, [&](const ScanTask* task) { return !pruners.of(task->file.spec_id).may_match(task->file); }));
  };
  keep_matching(late);

  const HeadStart start =
      wanted_rows_ ? start_with_best(*wanted_rows_, request_.context, tasks, kPartBytes) : HeadStart();
  const ScanTask* best = start.first_ranges.empty() ? nullptr : tasks[0];
  keep_matching(start.filter);
  boundary_at_start_ = start.filter;
  for (const ScanTask* task : tasks) {
    const std::vector<FileRange> ranges =
        task == best ? start.first_ranges : split_file(task->file, kPartBytes);
    for (const FileRange& range : ranges) parts_.push_back({task, range, &range == ranges.data()});
    lookahead_.add(*task, parts_.size());
  }
}

bool ScanRun::advance(duckdb::ClientContext& client, Cursor& cursor) {
  const Filter boundary = wanted_rows_ ? wanted_rows_->within_boundary() : Filter();
  Pruners pruners(boundary, *request_.context->table().metadata);
  for (size_t index = next_part_++; index < parts_.size(); index = next_part_++) {
    const auto& [task, range, is_first_of_file] = parts_[index];
    if (!boundary.is_always() && !pruners.of(task->file.spec_id).may_match(task->file)) {
      if (is_first_of_file) ++files_skipped_at_run_time_;
      continue;
    }
    lookahead_.reach(index);
    cursor.index = index;
    cursor.task = task;
    // The boundaries come first, since they leave the fewest rows to test.
    const Filter filter =
        narrowed(narrowed(boundary, boundary_at_start_), narrowed(request_.library_filter, pruning_filter_));
    cursor.reader = std::make_unique<PartReader>(client, request_, *task, range, filter);
    return true;
  }
  return false;
}

bool ScanRun::next(duckdb::ClientContext& client, Cursor& cursor, duckdb::DataChunk& chunk) {
  try {
    do {
      if (client.interrupted) throw duckdb::InterruptException();
      chunk.Reset();
      // A reader opens its file, and counts the row groups, when it is first asked for rows.
      std::shared_lock lock(opening_, std::defer_lock);
      if (!cursor.reader) {
        lock.lock();
        if (!advance(client, cursor)) return false;
      }
      if (!cursor.reader->next(chunk)) cursor.reader.reset();
    } while (chunk.size() == 0);
    return true;
  } catch (const std::exception&) {
    if (cursor.task == nullptr) throw;
    blame_file(cursor.task->file);
  }
}

double ScanRun::percent_done() const {
  const size_t started = std::min(next_part_.load(), parts_.size());
  return parts_.empty() ? 100 : 100.0 * static_cast<double>(started) / static_cast<double>(parts_.size());
}

duckdb::InsertionOrderPreservingMap<std::string> ScanRun::describe() {
  const std::scoped_lock lock(opening_);
  const PlanCounts& counts = plan_->counts;
  duckdb::InsertionOrderPreservingMap<std::string> lines;
  lines["Manifests skipped"] = formatted("{} of {}", counts.manifests_skipped, counts.manifests);
  lines["Files skipped"] =
      formatted("{} of {}\n{} with a manifest\n{} by partition\n{} by statistics\n{} at run time",
                counts.files - known_files_ - std::ssize(plan_->tasks) + files_skipped_at_run_time_,
                counts.files, counts.files_skipped_with_manifest, counts.files_skipped_by_partition,
                counts.files_skipped_by_stats, files_skipped_at_run_time_.load());
  const ReadCounts read = request_.context->counts();
  lines["Row groups skipped"] = formatted("{} of {}", read.row_groups_skipped, read.row_groups);
  if (read.rows_skipped > 0) lines["Rows skipped by page"] = std::to_string(read.rows_skipped);
  if (read.values_from_cache > 0) lines["Values from the cache"] = std::to_string(read.values_from_cache);
  if (counts.delete_files > 0) lines["Delete files"] = std::to_string(counts.delete_files);
  return lines;
}

}  // namespace bergy::sql
