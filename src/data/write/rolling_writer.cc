#include "data/write/rolling_writer.h"

#include "base/runtime/parallel.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/manifests.h"
#include "data/encrypted_files.h"

namespace bergy::data {
namespace {

/// A file is measured at least this many rows apart, so that a tiny target makes no file of each row.
constexpr int64_t kFewestRowsBetweenChecks = 100;
/// Fewer rows than this are not worth other threads.
constexpr int64_t kFewestRowsForThreads = 8192;

void for_each_in_turn(size_t count, const std::function<void(size_t)>& work) {
  for (size_t index = 0; index < count; ++index) work(index);
}

}  // namespace

FileSettings::FileSettings(const TableMetadata& metadata, Schema columns, FileContent kind)
    : schema(std::move(columns)), content(kind), metrics(metrics_modes(metadata)) {
  const bool deletes = kind != FileContent::kData;
  const FormatProperties properties(metadata.properties, deletes);
  format = parse_file_format(properties.one_of("format.default", {"parquet", "orc", "avro"}));
  if (metadata.is_encrypted()) require_encryptable(format);
  target_bytes = deletes ? properties.positive("delete.target-file-size-bytes", int64_t{64} << 20)
                         : properties.positive("target-file-size-bytes", int64_t{512} << 20);
  if (format == FileFormat::kParquet) start_file = parquet_encoders(schema, properties);
  if (format == FileFormat::kOrc) start_file = orc_encoders(schema, properties);
  if (format == FileFormat::kAvro) start_file = avro_encoders(schema, properties);
}

int64_t write_file(const FileSettings& settings, const std::vector<BatchPtr>& batches,
                   std::unique_ptr<OutputFile> file) {
  CountingOutput output(std::move(file));
  const std::unique_ptr<FileEncoder> encoder =
      settings.start_file(output, *(batches.empty() ? batch_of(settings.schema, {}) : batches.front()));
  for (const BatchPtr& rows : batches) {
    if (rows->num_rows() > 0) encoder->write(*rows, parallel_for);
  }
  encoder->finish();
  output.close();
  return output.size();
}

struct RollingWriter::OpenFile {
  OpenFile(const RollingWriter& writer, const arrow::RecordBatch& sample)
      : file{.content = writer.settings_.content,
             .format = writer.settings_.format,
             .spec_id = writer.partition_.spec_id,
             .partition = writer.partition_.values},
        output(writer.files_.create(file)),
        encoder(writer.settings_.start_file(output, sample)),
        metrics(writer.settings_.schema, writer.settings_.metrics,
                encoder->finds_extremes() ? ExtremesFrom::kEncoder : ExtremesFrom::kRows),
        columns(writer.settings_.schema.fields.size()) {}

  int64_t size() const { return output.size() + encoder->pending_bytes(); }

  void write(const arrow::RecordBatch& rows, const ForEach& for_each) {
    // The metrics are work for the cores that would wait for the encoder's costliest column.
    size_t unmeasured = columns;
    const ForEach with_metrics = [&](size_t count, const std::function<void(size_t)>& work) {
      for_each(count + std::exchange(unmeasured, 0), [&](size_t index) {
        if (index < count) return work(index);
        metrics.add(index - count, *rows.column(static_cast<int>(index - count)));
      });
    };
    encoder->write(rows, with_metrics);
    with_metrics(0, nullptr);  // Not every encoder calls it.
    output.check();
    file.record_count += rows.num_rows();
  }

  DataFile file;
  CountingOutput output;
  std::unique_ptr<FileEncoder> encoder;
  MetricsCollector metrics;
  size_t columns;
};

RollingWriter::RollingWriter(const FileSettings& settings, NewFiles& files, PartitionKey partition)
    : settings_(settings), files_(files), partition_(std::move(partition)) {}

RollingWriter::~RollingWriter() = default;

void RollingWriter::write(const arrow::RecordBatch& batch, bool on_all_cores) {
  const int64_t row_bytes = 1 + (bytes_of(batch) / std::max<int64_t>(1, batch.num_rows()));
  for (int64_t offset = 0; offset < batch.num_rows();) {
    if (!open_) open_ = std::make_unique<OpenFile>(*this, *batch.Slice(offset));
    const int64_t room = (settings_.target_bytes - open_->size()) / row_bytes;
    const BatchPtr rows = batch.Slice(offset, std::max(room, kFewestRowsBetweenChecks));
    if (!open_->encoder->takes(*rows)) {
      close_file();
      continue;
    }
    const bool threads = on_all_cores && rows->num_rows() >= kFewestRowsForThreads;
    open_->write(*rows, threads ? parallel_for : for_each_in_turn);
    offset += rows->num_rows();
    if (open_->size() >= settings_.target_bytes) close_file();
  }
}

void RollingWriter::limit_memory(int64_t bytes) {
  if (open_ && open_->encoder->buffered_bytes() > bytes) open_->encoder->flush();
}

void RollingWriter::close_file() {
  EncodedFile encoded = open_->encoder->finish();
  open_->output.close();
  set_written_size(open_->file, open_->output.size());
  open_->file.stats = open_->metrics.finish(encoded.columns);
  open_->file.split_offsets = std::move(encoded.split_offsets);
  closed_.push_back(std::move(open_->file));
  open_.reset();
}

std::vector<DataFile> RollingWriter::finish() {
  if (open_) close_file();
  return std::exchange(closed_, {});
}

}  // namespace bergy::data
