// How rows enter and leave the library.
#pragma once

#include "bergy/arrow_c.h"

namespace bergy {

/// Rows as Arrow record batches, read as they are pulled. It owns an ArrowArrayStream, so any Arrow library
/// can make or consume one. One thread at a time.
///
///     auto reader = arrow::ImportRecordBatchReader(scan.to_arrow().get());
class BatchStream {
 public:
  /// An empty holder, for a producer to fill through `get()`.
  BatchStream() = default;
  /// Takes the stream over, and marks `*stream` released.
  explicit BatchStream(ArrowArrayStream* stream);
  BatchStream(BatchStream&& other) noexcept;
  BatchStream& operator=(BatchStream&& other) noexcept;
  ~BatchStream();

  /// The stream itself. A consumer may move it out, as the C interface allows.
  ArrowArrayStream* get() { return &stream_; }

  /// The caller releases what these two fill in. A stream that bergy made throws its own error, such as
  /// CorruptFileError; another's failure is an IoError or InvalidInputError with the producer's message.
  void read_schema(ArrowSchema* out);
  /// False at the end.
  bool read_next(ArrowArray* out);

 private:
  ArrowArrayStream stream_{};
};

}  // namespace bergy
