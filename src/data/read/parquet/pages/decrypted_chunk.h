// Shows Parquet's page reader an encrypted column chunk as a plain one.
#pragma once

#include <string>

#include "data/parquet_modules.h"
#include "data/read/parquet/pages/chunk_stream.h"

namespace bergy::data {

/// The library's own decryption copies each page, loses count of the pages when one is skipped, and cannot
/// read Java's second version of pages. This relies on the order in which the page reader asks: it peeks at a
/// header, reads that, and then reads or skips the page. The pages' checksums must not be verified.
class DecryptedChunk final : public ChunkStream {
 public:
  /// `file` and `cipher` must outlive it.
  DecryptedChunk(InputFile& file, ByteRange range, const ModuleCipher& cipher, int row_group, int column,
                 bool has_dictionary)
      : ChunkStream(file, range),
        cipher_(cipher),
        row_group_(row_group),
        column_(column),
        is_at_dictionary_(has_dictionary) {}

  using ChunkStream::Read;
  arrow::Result<std::string_view> Peek(int64_t size) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override;

 private:
  Module module(Module::Kind of_dictionary, Module::Kind of_data) const;
  std::shared_ptr<arrow::Buffer> read_stored(int64_t size);
  void read_header();
  std::shared_ptr<arrow::Buffer> read_page();

  const ModuleCipher& cipher_;
  int row_group_;
  int column_;
  bool is_at_dictionary_;
  int page_ = 0;
  /// The next page's header, with its plain size; empty once the page reader has taken it.
  std::string header_;
  int64_t stored_page_bytes_ = 0;
  /// Only a page of the second version has its levels apart.
  int64_t level_bytes_ = 0;
  std::optional<uint32_t> checksum_;
};

}  // namespace bergy::data
