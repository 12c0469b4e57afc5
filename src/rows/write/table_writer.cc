#include "rows/write/table_writer.h"

#include <deque>
#include <mutex>

#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "bergy/arrow/conform.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "data/write/partitioned_writer.h"
#include "rows/write/lineage.h"
#include "table/encryption/table_keys.h"

namespace bergy::rows {
namespace {

using data::BatchPtr;

/// Batches are joined or cut to about this many rows: enough to spread over many partitions, while a column
/// still fits in a core's cache.
constexpr int64_t kRunRows = 65'536;
/// Each takes about a kilobyte, however few rows it has.
constexpr int64_t kMostWaitingArrays = 4096;
constexpr int64_t kLargestRunBytes = int64_t{32} << 20;

Schema file_schema(const TableState& table, TableWriter::Lineage lineage) {
  // A worker's version of a table has no log of reads. It commits nothing, and so needs no key service.
  if (table.reads) table::require_key(table);
  return lineage == TableWriter::Lineage::kStored ? schema_with_lineage(*table.metadata)
                                                  : table.metadata->schema();
}

/// An order that cannot be followed is no reason to refuse a write; its files just do not claim it.
SortOrder usable_order(const TableMetadata& metadata) {
  const bool usable = std::ranges::all_of(metadata.sort_order().fields, [&](const SortField& field) {
    return field.transform.kind != TransformKind::kUnknown &&
           metadata.schema().find(field.source_id) != nullptr;
  });
  return usable ? metadata.sort_order() : SortOrder();
}

}  // namespace

/// Callers only queue their batches. Helpers conform and sort them, and they reach the files in the order
/// of the calls.
class TableWriter::Impl {
 public:
  Impl(TableState table, const WriteOptions& options, Lineage lineage, const data::KeyMaker& keys)
      : settings_(*table.metadata, file_schema(table, lineage), FileContent::kData),
        order_(keys ? SortOrder() : usable_order(*table.metadata)),
        files_(std::move(table)),
        writer_(settings_, files_, files_.metadata().spec(), order_, options, keys),
        run_bytes_(
            std::clamp<int64_t>(options.memory_limit / 16 / (threads_ + 1), 1 << 16, kLargestRunBytes)) {}

  void write(const BatchPtr& batch) {
    if (batch->num_rows() == 0) return;
    const int64_t row_bytes = 1 + (data::bytes_of(*batch) / batch->num_rows());
    const int64_t most_rows = std::clamp<int64_t>(run_bytes_ / row_bytes, 1, 2 * kRunRows);
    bool has_submitted = false;
    guarded([&] {
      for (int64_t offset = 0; offset < batch->num_rows(); offset += most_rows) {
        waiting_.push_back(batch->Slice(offset, most_rows));
        waiting_rows_ += waiting_.back()->num_rows();
        waiting_bytes_ += waiting_.back()->num_rows() * row_bytes;
        const bool has_many_arrays = std::ssize(waiting_) * batch->num_columns() >= kMostWaitingArrays;
        if (2 * waiting_rows_ >= kRunRows || 2 * waiting_bytes_ >= run_bytes_ || has_many_arrays) {
          submit_waiting();
          has_submitted = true;
        }
        while (std::ssize(runs_) > threads_) add_oldest_run();
      }
    });
    // Or the callers would keep all the turns, and their rows would be encoded only once the memory is full.
    if (has_submitted) give_way();
  }

  std::vector<DataFile> finish() {
    std::vector<DataFile> written;
    guarded([&] {
      std::optional<data::Sorter::Run> last;
      if (!waiting_.empty()) last = prepare(std::exchange(waiting_, {}));
      while (!runs_.empty()) add_oldest_run();
      if (last) writer_.add(*last);
      written = writer_.finish();
    });
    for (DataFile& file : written) file.sort_order_id = order_.order_id;
    files_.release();
    return written;
  }

 private:
  /// After one failure every call fails, so that no caller can go on without the lost rows.
  void guarded(const std::function<void()>& work) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const Turn lent(Turn::kLent);
      lock.lock();
    }
    if (failure_) std::rethrow_exception(failure_);
    try {
      work();
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  data::Sorter::Run prepare(std::vector<BatchPtr> batches) {
    for (BatchPtr& batch : batches) batch = data::conform(*batch, settings_.schema);
    return writer_.prepare(data::concatenate(batches));
  }

  void submit_waiting() {
    runs_.emplace_back(
        [this, batches = std::exchange(waiting_, {})]() mutable { return prepare(std::move(batches)); },
        Lane::kComputing);
    waiting_rows_ = waiting_bytes_ = 0;
  }

  void add_oldest_run() {
    writer_.add(runs_.front().get());
    runs_.pop_front();
  }

  int64_t threads_ = static_cast<int64_t>(available_threads());
  data::FileSettings settings_;
  SortOrder order_;
  data::NewFiles files_;
  data::PartitionedWriter writer_;
  int64_t run_bytes_;

  std::mutex mutex_;
  std::exception_ptr failure_;
  std::vector<BatchPtr> waiting_;
  int64_t waiting_rows_ = 0;
  int64_t waiting_bytes_ = 0;
  /// Last, since destroying them waits for the threads that use the rest.
  std::deque<BackgroundWork<data::Sorter::Run>> runs_;
};

TableWriter::TableWriter(TableState table, const WriteOptions& options, Lineage lineage,
                         const data::KeyMaker& keys)
    : impl_(std::make_unique<Impl>(std::move(table), options, lineage, keys)) {}

TableWriter::~TableWriter() = default;

void TableWriter::write(const BatchPtr& batch) { impl_->write(batch); }

void TableWriter::write(arrow::RecordBatchReader& rows) {
  while (const BatchPtr batch = data::next_batch(rows)) write(batch);
}

std::vector<DataFile> TableWriter::finish() { return impl_->finish(); }

}  // namespace bergy::rows
