// The interface that the Parquet, ORC and Avro writers share, with their output and properties.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/snapshot.h"
#include "bergy/storage/file_io.h"
#include "bergy/types.h"
#include "data/write/columns.h"
#include "data/write/extremes.h"
#include "data/write/variants/shredder.h"

namespace bergy::data {

/// Counts what goes into a file, and keeps a storage error that a format's library would turn into text.
class CountingOutput {
 public:
  explicit CountingOutput(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}

  int64_t size() const { return size_; }
  const OutputFile& file() const { return *file_; }
  /// Never throws, since those libraries also write from destructors; `check` does.
  void write(std::string_view bytes) noexcept;
  void check() const;
  void close();

 private:
  std::unique_ptr<OutputFile> file_;
  std::string buffer_;
  int64_t size_ = 0;
  std::exception_ptr failure_;
};

struct EncodedColumn {
  int64_t size = 0;
  /// Only from an encoder that `finds_extremes`.
  Extremes extremes;
  /// Of a variant, if it is.
  std::optional<VariantExtremes> shredded;
};

/// By field id.
using EncodedColumns = std::map<int32_t, EncodedColumn>;

struct EncodedFile {
  EncodedColumns columns;
  std::vector<int64_t> split_offsets;
};

/// Calls `work(0)` to `work(count - 1)`, one after another or at once.
using ForEach = std::function<void(size_t count, const std::function<void(size_t index)>& work)>;

/// Encodes canonical batches as one file of one format. One thread at a time.
class FileEncoder {
 public:
  virtual ~FileEncoder() = default;

  /// False if the rows need another file. A file that has no rows yet takes any.
  virtual bool takes(const arrow::RecordBatch& /*batch*/) const { return true; }
  virtual void write(const arrow::RecordBatch& batch, const ForEach& for_each_column) = 0;
  /// About how much the file would grow if it were finished now.
  virtual int64_t pending_bytes() const = 0;
  /// About how much memory `flush` would free.
  virtual int64_t buffered_bytes() const = 0;
  /// Ends the row group or block, where the format allows that.
  virtual void flush() = 0;
  virtual EncodedFile finish() = 0;
  virtual bool finds_extremes() const { return false; }
};

/// Starts a file. `sample` is its first rows, and guides the choice of encodings. Any thread may call it.
using EncoderFactory =
    std::function<std::unique_ptr<FileEncoder>(CountingOutput& output, const arrow::RecordBatch& sample)>;

/// A table's `write.*` properties, where for delete files `write.delete.*` comes first.
class FormatProperties {
 public:
  FormatProperties(const Properties& properties, bool for_deletes)
      : properties_(properties), for_deletes_(for_deletes) {}

  const Properties& all() const { return properties_; }
  /// The key that decides `name`, which is such as `parquet.compression-codec`.
  std::string key(std::string_view name) const;

  // These throw InvalidInputError, naming the property.
  int64_t positive(std::string_view name, int64_t fallback) const;
  /// Above 0 and below 1.
  double probability(std::string_view name, double fallback) const;
  /// The choice, in lower case; the first if the property is not set.
  std::string one_of(std::string_view name, const std::vector<std::string>& choices) const;

 private:
  const Properties& properties_;
  bool for_deletes_;
};

/// Whether a field of a struct is left out of Parquet and ORC files: one of type `unknown` is, unless the
/// struct would be left with nothing.
bool is_omitted(const Field& field, std::span<const Field> siblings);

// These check the properties at once. The schema must outlive what they return.
EncoderFactory parquet_encoders(const Schema& schema, const FormatProperties& properties);
EncoderFactory orc_encoders(const Schema& schema, const FormatProperties& properties);
EncoderFactory avro_encoders(const Schema& schema, const FormatProperties& properties);

/// The schema's JSON, which Java keeps in a data file's own metadata.
std::string schema_text(const Schema& schema);

}  // namespace bergy::data
