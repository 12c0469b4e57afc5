#include "sql/files/verify_pages.h"

#include <parquet_reader.hpp>
#include <thrift_tools.hpp>

#include <algorithm>
#include <memory>
#include <string>

#include "base/bytes/compression.h"
#include "base/formatted.h"
#include "bergy/error.h"

namespace bergy::sql {
namespace {

namespace duckdb_thrift = duckdb_apache::thrift;
using duckdb_parquet::PageHeader;

/// Reads a file in order, a little ahead, since Thrift asks for a header byte by byte.
class PageStream : public duckdb_thrift::transport::TVirtualTransport<PageStream> {
 public:
  PageStream(InputFile& file, int64_t position) : file_(file), position_(position) {}

  int64_t position() const { return position_; }
  void skip(int64_t size) { position_ += size; }

  /// The bytes last until the next call.
  std::string_view take(int64_t size) {
    constexpr int64_t kUsualHeaderBytes = 256;
    if (position_ + size > buffer_end_) {
      const int64_t left = file_.size() - position_;
      if (size > left) throw CorruptFileError("the file ends in the middle of a page");
      const auto wanted = static_cast<size_t>(std::min(size + kUsualHeaderBytes, left));
      if (buffer_.size() < wanted) buffer_.resize(wanted);
      file_.read_at(position_, {buffer_.data(), wanted});
      buffer_start_ = position_;
      buffer_end_ = position_ + static_cast<int64_t>(wanted);
    }
    return std::string_view(buffer_).substr(std::exchange(position_, position_ + size) - buffer_start_, size);
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): Thrift finds it by its name.
  uint32_t read(uint8_t* out, uint32_t size) {
    std::ranges::copy(take(size), out);
    return size;
  }

 private:
  InputFile& file_;
  int64_t position_;
  std::string buffer_;
  int64_t buffer_start_ = 0;
  int64_t buffer_end_ = 0;
};

int64_t value_count(const PageHeader& page) {
  if (page.type == duckdb_parquet::PageType::DATA_PAGE) return page.data_page_header.num_values;
  return page.type == duckdb_parquet::PageType::DATA_PAGE_V2 ? page.data_page_header_v2.num_values : 0;
}

bool has_possible_sizes(const PageHeader& page) {
  if (page.compressed_page_size < 0 || page.uncompressed_page_size < 0 || value_count(page) < 0) return false;
  if (page.type != duckdb_parquet::PageType::DATA_PAGE_V2) return true;
  const duckdb_parquet::DataPageHeaderV2& details = page.data_page_header_v2;
  const int64_t repetitions = details.repetition_levels_byte_length;
  const int64_t definitions = details.definition_levels_byte_length;
  return repetitions >= 0 && definitions >= 0 &&
         repetitions + definitions <= std::min(page.compressed_page_size, page.uncompressed_page_size) &&
         (details.is_compressed || page.compressed_page_size <= page.uncompressed_page_size);
}

int64_t start_of(InputFile& file, const duckdb_parquet::ColumnMetaData& chunk) {
  // As DuckDB finds it: some writers give 0 for a dictionary that is absent.
  const bool has_dictionary = chunk.__isset.dictionary_page_offset && chunk.dictionary_page_offset >= 4;
  const int64_t start = has_dictionary ? chunk.dictionary_page_offset : chunk.data_page_offset;
  if (start < 0 || start > file.size()) throw CorruptFileError("a column starts outside the file");
  return start;
}

void verify_chunk(InputFile& file, const duckdb_parquet::ColumnMetaData& chunk) {
  const int64_t start = start_of(file, chunk);
  const auto stream = std::make_shared<PageStream>(file, start);
  duckdb_thrift::protocol::TCompactProtocolT<PageStream> protocol(stream);
  int64_t values = 0;
  bool has_checksums = false;
  while (values < chunk.num_values && stream->position() - start < chunk.total_compressed_size) {
    const int64_t offset = stream->position();
    PageHeader page;
    page.read(&protocol);
    if (!has_possible_sizes(page))
      throw CorruptFileError(formatted("the page at byte {} has impossible sizes", offset));
    values += value_count(page);
    has_checksums |= page.__isset.crc;
    if (!page.__isset.crc) {
      stream->skip(page.compressed_page_size);
    } else if (crc32(stream->take(page.compressed_page_size)) != static_cast<uint32_t>(page.crc)) {
      throw CorruptFileError(
          formatted("the page at byte {} does not match its checksum; the file is damaged", offset));
    }
  }
  // A checksum leaves out the header's count. Some writers from before checksums miscount in the footer.
  if (has_checksums && values != chunk.num_values)
    throw CorruptFileError(
        formatted("the pages from byte {} do not have the values that its footer counts", start));
}

void verify_leaves(InputFile& file, const duckdb_parquet::RowGroup& group,
                   const duckdb::ParquetColumnSchema& column) {
  for (const duckdb::ParquetColumnSchema& child : column.children) verify_leaves(file, group, child);
  if (column.children.empty()) verify_chunk(file, group.columns.at(column.column_index).meta_data);
}

}  // namespace

void verify_pages(InputFile& file, const duckdb::ParquetReader& reader, size_t row_group, size_t column) {
  verify_leaves(file, reader.GetFileMetadata()->row_groups.at(row_group),
                reader.root_schema->children.at(column));
}

bool has_page_checksums(InputFile& file, const duckdb::ParquetReader& reader) {
  for (const duckdb_parquet::RowGroup& group : reader.GetFileMetadata()->row_groups) {
    if (group.num_rows == 0 || group.columns.empty()) continue;
    duckdb_thrift::protocol::TCompactProtocolT<PageStream> protocol(
        std::make_shared<PageStream>(file, start_of(file, group.columns.front().meta_data)));
    PageHeader page;
    page.read(&protocol);
    return page.__isset.crc;
  }
  return false;
}

}  // namespace bergy::sql
