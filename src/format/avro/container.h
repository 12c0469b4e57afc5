// Reads and writes the frame of an Avro file: its header and its compressed blocks of records.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes/compression.h"
#include "bergy/snapshot.h"
#include "format/avro/binary.h"
#include "format/avro/schema.h"

namespace bergy::avro {

struct Block {
  int64_t record_count;
  Decoder records;
};

/// Reads an Avro file's blocks. Errors are CorruptFileError or UnsupportedError, without the path.
class ContainerReader {
 public:
  /// `bytes` is the whole file, and must outlive the reader.
  explicit ContainerReader(std::string_view bytes);

  const Properties& metadata() const { return metadata_; }
  /// Parsed once for all files that have the same schema text.
  const std::shared_ptr<const Node>& schema() const { return schema_; }
  /// The block lasts until the next call.
  std::optional<Block> next_block();
  /// Passes as many whole blocks as hold at most so many records, without inflating them. Gives their number
  /// of records.
  int64_t skip_blocks(int64_t most_records);

 private:
  Decoder file_;
  Properties metadata_;
  std::shared_ptr<const Node> schema_;
  Codec codec_ = Codec::kNone;
  std::string_view sync_;
  std::string buffer_;
};

struct Compression {
  Codec codec = Codec::kDeflate;
  std::optional<int> level;

  /// From `PREFIXcompression-codec` and `PREFIXcompression-level`. Throws InvalidInputError.
  static Compression from_properties(const Properties& properties, const std::string& prefix);
};

/// Writes an Avro file: encode a record with `encoder()`, then call `end_record()`.
class ContainerWriter {
 public:
  ContainerWriter(const std::string& schema_json, const Properties& metadata, Compression compression);

  Encoder encoder() { return Encoder(block_); }
  void end_record();

  /// The bytes of the file that are ready and not yet taken, for callers that stream it.
  std::string take_output();
  /// Ends the last block, and takes the rest.
  std::string finish();
  /// All that was written, taken or not, with the open block as if uncompressed.
  size_t size_in_bytes() const { return taken_ + output_.size() + block_.size(); }

 private:
  void end_block();

  Compression compression_;
  std::string sync_;
  std::string output_;
  std::string block_;
  int64_t block_records_ = 0;
  size_t taken_ = 0;
};

}  // namespace bergy::avro
