// Writes one partition's rows as files of the target size, each with its metrics.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/spec/partition_spec.h"
#include "data/write/file_encoder.h"
#include "data/write/metrics.h"
#include "data/write/new_files.h"

namespace bergy::data {

/// How a table wants its files of one kind, worked out once for all of them.
struct FileSettings {
  /// Throws InvalidInputError if a table property is wrong.
  FileSettings(const TableMetadata& metadata, Schema columns, FileContent kind);
  FileSettings(const FileSettings&) = delete;
  FileSettings& operator=(const FileSettings&) = delete;

  Schema schema;
  FileContent content;
  FileFormat format = FileFormat::kParquet;
  int64_t target_bytes = 0;
  MetricsModes metrics;
  EncoderFactory start_file;
};

/// Writes canonical batches as a whole file, and gives its size.
int64_t write_file(const FileSettings& settings, const std::vector<BatchPtr>& batches,
                   std::unique_ptr<OutputFile> file);

/// Writes canonical batches of one partition, starting a new file whenever one reaches the target size.
/// One thread at a time.
class RollingWriter {
 public:
  /// `settings` and `files` must outlive the writer.
  RollingWriter(const FileSettings& settings, NewFiles& files, PartitionKey partition);
  ~RollingWriter();
  RollingWriter(const RollingWriter&) = delete;
  RollingWriter& operator=(const RollingWriter&) = delete;

  /// `on_all_cores` spreads the columns over threads, for when there are too few files to keep them busy.
  void write(const arrow::RecordBatch& batch, bool on_all_cores = false);
  /// Ends the row group if it holds more memory than this.
  void limit_memory(int64_t bytes);
  std::vector<DataFile> finish();

 private:
  struct OpenFile;

  void close_file();

  const FileSettings& settings_;
  NewFiles& files_;
  PartitionKey partition_;
  std::unique_ptr<OpenFile> open_;
  std::vector<DataFile> closed_;
};

}  // namespace bergy::data
