// Carries Arrow batches to and from Python, to be streamed once or kept for many readers.
#pragma once

#include <exception>
#include <memory>
#include <mutex>

#include "bergy/arrow/types.h"
#include "bergy/batch_stream.h"
#include "native/calls.h"

namespace bergy::python {

using ReaderPtr = std::shared_ptr<arrow::RecordBatchReader>;

/// Batches that one reader may stream, or that are kept for any number of readers. A second reader of a
/// stream gets an error, never fewer rows. Safe to share between threads, without the GIL.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  /// `source` stops when `interrupts` says so.
  Stream(ReaderPtr source, Interrupts interrupts);

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  /// Keeps at least the first `rows` rows in memory, and gives the batches that it has.
  std::vector<data::BatchPtr> keep(int64_t rows);
  /// Takes nothing from the others before it is pulled: some consumers open one just for its schema.
  ReaderPtr open();
  /// A pass that keeps each batch as it comes, so that it can be used while later ones are computed.
  ReaderPtr open_keeping();
  /// Whether a reader has taken batches that were not kept.
  bool is_used_up();

 private:
  /// One reader's way through the batches.
  class Pass;

  data::BatchPtr pull();
  /// False at the end.
  bool keep_next();
  void require_untaken() const;

  std::shared_ptr<arrow::Schema> schema_;
  Interrupts interrupts_;
  std::mutex mutex_;
  /// Null after its last batch, or once the reader that took it has gone.
  ReaderPtr source_;
  std::exception_ptr failure_;
  std::vector<data::BatchPtr> kept_;
  int64_t kept_rows_ = 0;
  bool is_taken_ = false;
};

using StreamPtr = std::shared_ptr<Stream>;

StreamPtr make_stream(BatchStream rows, Interrupts interrupts);
/// With the ids of the Arrow fields if all have their own; otherwise with fresh ones.
Schema schema_of(const arrow::Schema& schema);

}  // namespace bergy::python
