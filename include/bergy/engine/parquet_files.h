// What an engine needs in order to decode a table's Parquet files with a reader of its own.
#pragma once

#include <cstdint>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "bergy/spec/filter.h"

namespace bergy {

struct RowGroup {
  int64_t first_row = 0;
  int64_t row_count = 0;
  /// Where it starts in the file, as FileRange means it.
  int64_t offset = 0;
  /// By its statistics and bloom filters.
  bool may_match = true;
  /// Where each top-level column lies. Only for a remote file.
  std::vector<ByteRange> columns;
};

/// Where the values of one of a scan's columns come from, in one file.
struct ColumnSource {
  enum class Kind : uint8_t {
    /// It takes more than decoding, as when a struct has gained a field. Read the file with `read_rows`.
    kLibrary,
    /// A top-level column, perhaps of a type that has since been promoted.
    kStored,
    /// A partition's value, a default or a metadata column.
    kConstant,
    /// The row's position in the file.
    kPosition,
  };
  Kind kind = Kind::kLibrary;
  size_t stored_index = 0;
  Value constant;
};

struct ParquetLayout {
  std::vector<RowGroup> row_groups;
  /// False if a field lacks its id, or the file has INT96 timestamps or lists in a form older than the
  /// standard three levels, or a codec that few readers have, or if it is encrypted. Then every column is
  /// kLibrary.
  bool is_plain = true;
  /// One for each column that was asked for.
  std::vector<ColumnSource> sources;
  /// The open file.
  std::shared_ptr<InputFile> input;
  /// Whether reads of `input` verify checksums. If not, the reader should verify those of the pages.
  bool is_verified = false;
};

/// Reads the footer. Throws CorruptFileError, with the path, also if rows that were recorded are missing.
ParquetLayout read_parquet_layout(const ScanContext& context, const DataFile& file, const Filter& filter,
                                  const std::vector<Field>& columns = {});

/// Which bounds in a Parquet footer can be believed.
class ParquetWriter {
 public:
  struct Column {
    /// Stored as BYTE_ARRAY or FIXED_LEN_BYTE_ARRAY.
    bool holds_bytes = false;
    bool is_decimal = false;
    bool is_unsigned = false;
    /// The bounds are in the deprecated fields `min` and `max`, which order everything as signed.
    bool has_old_bounds = false;
  };

  explicit ParquetWriter(const std::string& created_by);

  bool has_sound_bounds(const Column& column) const;

 private:
  bool orders_as_signed_ = false;
  bool misorders_decimals_ = false;
};

}  // namespace bergy
