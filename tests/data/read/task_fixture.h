#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "data/read/columns/metadata_columns.h"
#include "data/read/task_reader.h"
#include "support/errors.h"
#include "support/plain_files.h"

namespace bergy::test {

/// A table that exists only as metadata in memory, whose tasks the test puts together.
class TaskTest : public testing::Test {
 protected:
  TaskTest() { metadata.specs = {{}}; }

  /// Makes these the current columns. Earlier ones stay in the table's history.
  void evolve(std::vector<Field> fields) {
    metadata.current_schema_id = static_cast<int32_t>(metadata.schemas.size());
    metadata.schemas.push_back({std::move(fields), metadata.current_schema_id});
  }

  std::shared_ptr<const ScanContext> new_scan() const {
    return std::make_shared<const ScanContext>(
        TableState{"t", "", std::make_shared<TableMetadata>(metadata), local_file_io()});
  }

  static ScanTask task_of(const DataFile& file, const std::vector<DataFile>& deletes = {}) {
    ScanTask task{file};
    for (const DataFile& each : deletes) task.deletes.push_back(std::make_shared<const DataFile>(each));
    return task;
  }

  data::ReadRequest request(const Expression& filter = {}, const Lines& columns = {}) const {
    data::ReadRequest request{columns.empty() ? metadata.schema() : Schema(),
                              bind_filter(filter, metadata.schema())};
    const Schema reserved{metadata_columns(metadata)};
    for (const std::string& name : columns)
      request.schema.fields.push_back(
          require_field(name.starts_with('_') ? reserved : metadata.schema(), name));
    return request;
  }

  Lines read(const ScanTask& task, const data::ReadRequest& request) const {
    return lines_of(*data::read_task(scan ? scan : new_scan(), task, request), request.schema);
  }
  Lines read(const DataFile& file, const Expression& filter = {}, const Lines& columns = {}) const {
    return read(task_of(file), request(filter, columns));
  }

  /// One column of the longs from 0 on.
  static std::string count_to(int end) {
    Lines rows;
    for (int id = 0; id < end; ++id) rows.push_back("[" + std::to_string(id) + "]");
    return "[" + join(rows, ",") + "]";
  }

  TableMetadata metadata;
  PlainFiles files;
  /// Set it to share one scan between reads.
  std::shared_ptr<const ScanContext> scan;
};

}  // namespace bergy::test
