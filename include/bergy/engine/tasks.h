// Cuts a scan's tasks into parts that workers can read on their own.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/spec/filter.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

/// The part of a file whose row groups or stripes start in this range of bytes. An Avro file starts at 0.
struct FileRange {
  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();

  bool contains(int64_t offset) const { return begin <= offset && offset < end; }
};

/// Ranges that cover the file, of `target_bytes` or more each.
std::vector<FileRange> split_file(const DataFile& file, int64_t target_bytes);

/// What is left of the filter to test on the file's rows, after its partition and statistics have answered
/// what they can.
Filter residual_filter(const Filter& filter, const DataFile& file, const TableMetadata& metadata);

/// The rows of a task that lie in `range`, pass `residual` and are not deleted.
struct TaskPart {
  ScanTask task;
  FileRange range;
  Filter residual;
};

/// The parts that together give the task's rows that pass `filter`.
std::vector<TaskPart> split_task(const ScanTask& task, const Filter& filter, const TableMetadata& metadata,
                                 int64_t target_bytes);

}  // namespace bergy
