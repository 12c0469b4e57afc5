// An open Parquet file with its parsed footer, which the readers of its row groups share.
#pragma once

#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include <memory>
#include <string>
#include <vector>

#include "bergy/arrow/status.h"
#include "bergy/engine/parquet_files.h"
#include "bergy/error.h"
#include "data/parquet_modules.h"

namespace parquet::arrow {
class FileReader;
}

namespace bergy::data {

/// Arrow calls bytes that it cannot decode an I/O error. True failures of storage carry their own type.
void check_decoded(const arrow::Status& status);

template <typename T>
T decoded(arrow::Result<T> result) {
  check_decoded(result.status());
  return std::move(result).ValueUnsafe();
}

/// Runs `work`, and turns the exceptions of Parquet's library into bergy's.
template <typename Work>
auto decoding(const Work& work) {
  try {
    return work();
  } catch (const parquet::ParquetStatusException& error) {
    if (carries_exception(error.status()) || error.status().IsOutOfMemory()) check(error.status());
    throw CorruptFileError(error.what());
  } catch (const parquet::ParquetException& error) {
    throw CorruptFileError(error.what());
  }
}

ByteRange bytes_of(const parquet::ColumnChunkMetaData& chunk);

/// Which Arrow types a file's columns get.
enum class ParquetTypes : uint8_t {
  /// Those that Parquet's schema alone implies.
  kStored,
  /// Those that the writer had, with its dictionaries and extension types.
  kWriters,
};

struct ParquetFooter {
  std::shared_ptr<parquet::FileMetaData> metadata;
  ParquetWriter writer;
  /// With INT96 as microseconds.
  parquet::arrow::SchemaManifest manifest;
  std::vector<RowGroup> row_groups;
  /// Of an encrypted file.
  std::optional<ModuleCipher> cipher;
};

/// Safe to share between threads.
struct ParquetSource {
  /// With a `cache_key` from `cache::key_of`, the footer and the decoded columns may be cached.
  ParquetSource(std::shared_ptr<InputFile> file, ParquetTypes types, std::string cache_key = {});

  std::unique_ptr<parquet::arrow::FileReader> open_arrow_reader(
      arrow::TimeUnit::type int96_unit = arrow::TimeUnit::MICRO) const;

  std::shared_ptr<InputFile> input;
  std::shared_ptr<arrow::io::RandomAccessFile> arrow_input;
  ParquetTypes types;
  std::string cache_key;
  parquet::ReaderProperties properties;
  std::shared_ptr<const ParquetFooter> footer;
};

}  // namespace bergy::data
