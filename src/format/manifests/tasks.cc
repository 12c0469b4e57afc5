#include "bergy/engine/tasks.h"

#include "base/shortcuts.h"
#include "bergy/spec/pruning.h"

namespace bergy {

std::vector<FileRange> split_file(const DataFile& file, int64_t target_bytes) {
  std::vector<FileRange> ranges(1);
  if (file.format == FileFormat::kAvro || !is_enabled(Shortcut::kFileSplitting)) return ranges;
  for (const int64_t offset : file.split_offsets) {
    if (offset <= ranges.back().begin || offset - ranges.back().begin < target_bytes) continue;
    ranges.back().end = offset;
    ranges.push_back({.begin = offset});
  }
  return ranges;
}

Filter residual_filter(const Filter& filter, const DataFile& file, const TableMetadata& metadata) {
  std::vector<Filter> parts;
  for (const Filter& child : filter.children) parts.push_back(residual_filter(child, file, metadata));
  if (filter.op == Op::kAnd) return Filter::all_of(std::move(parts));
  if (filter.op == Op::kOr) return Filter::any_of(std::move(parts));
  Pruners pruners(filter, metadata);
  const Pruner& pruner = pruners.of(file.spec_id);
  if (!pruner.may_match(file)) return Filter::never();
  return is_enabled(Shortcut::kWholeFileMatches) && pruner.all_match(file) ? Filter() : filter;
}

std::vector<TaskPart> split_task(const ScanTask& task, const Filter& filter, const TableMetadata& metadata,
                                 int64_t target_bytes) {
  const Filter residual = residual_filter(filter, task.file, metadata);
  std::vector<TaskPart> parts;
  for (const FileRange range : split_file(task.file, target_bytes)) parts.push_back({task, range, residual});
  return parts;
}

}  // namespace bergy
