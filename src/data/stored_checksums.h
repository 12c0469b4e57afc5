// Computes and verifies the checksums that cover every byte of bergy's Parquet and ORC files.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "bergy/arrow/plain_files.h"

// Parquet's own checksums leave out page headers, bloom filters and the footer, and ORC has none. So bergy
// stores checksums of all of a file's bytes just before its footer. No offset points there, so other readers
// do not see them, and a tool that rewrites the file cannot carry stale ones along as it would a property.
// docs/reliability.md has the layout.
namespace bergy::data {

/// Computes the checksums of a Parquet or ORC file while it is written.
class ChecksumBuilder {
 public:
  void add(std::string_view bytes);
  /// Takes the rest of the file, which has all of its footer, and returns it with the checksums put in.
  std::string finish(std::string rest, FileFormat format);

 private:
  std::string checksums_;
  std::string open_block_;
  int64_t size_ = 0;
};

/// A file whose reads throw CorruptFileError unless the bytes match their checksums. Errors lack the path.
class VerifiedInput : public InputFile {
 public:
  /// Also reads the bytes that no query needs.
  virtual void verify_all() = 0;
};

/// Verifies the footer. Null if the file has no such checksums, as when another program wrote it.
/// See also `verified_if_possible`.
std::shared_ptr<VerifiedInput> open_verified(const std::shared_ptr<InputFile>& file, FileFormat format);

}  // namespace bergy::data
