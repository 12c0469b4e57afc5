#include "data/read/parquet/pages/leaf_reader.h"

#include <arrow/api.h>
#include <parquet/column_page.h>
#include <parquet/metadata.h>

#include <bit>

#include "base/bytes/compression.h"
#include "base/formatted.h"
#include "data/arrow/row_mask.h"
#include "data/read/file_reader.h"
#include "data/read/parquet/pages/decrypted_chunk.h"

namespace bergy::data {
namespace {

constexpr int64_t kLevelsAtOnce = 8192;
constexpr size_t kMostBytesKept = 2 << 20;
constexpr int64_t kMostLevels = kLargestColumnBytes / 8;

[[noreturn]] void throw_wrong_row_count() {
  throw CorruptFileError("a row group does not have the rows that its footer records");
}

/// Takes the first `size` bytes off the page.
std::span<const uint8_t> take_levels(std::span<const uint8_t>& page, int64_t size) {
  if (size < 0 || size > std::ssize(page)) throw CorruptFileError("a page's levels are longer than the page");
  return std::exchange(page, page.subspan(size)).first(size);
}

/// In the first version of pages, levels follow their length.
std::span<const uint8_t> take_old_levels(std::span<const uint8_t>& page, parquet::Encoding::type encoding) {
  if (encoding == parquet::Encoding::BIT_PACKED)
    throw UnsupportedError(
        "its levels have the obsolete encoding BIT_PACKED, whose writers disagree on the order of bits");
  if (encoding != parquet::Encoding::RLE) throw CorruptFileError("a page's levels have an unknown encoding");
  return take_levels(page, load_unaligned<int32_t>(take_levels(page, 4).data()));
}

/// How many of the levels are `wanted`.
int64_t count_levels(std::span<const uint8_t> levels, uint8_t wanted, uint8_t highest_allowed) {
  const auto [count, highest] = vectorized([levels, wanted] {
    uint32_t found = 0;
    uint8_t most = 0;
    for (const uint8_t level : levels) {
      found += level == wanted ? 1 : 0;
      most = std::max(most, level);
    }
    return std::pair(found, most);
  });
  if (highest > highest_allowed) throw CorruptFileError("a page has a level that its column cannot have");
  return count;
}

}  // namespace

LeafReader::LeafReader(const ParquetSource& source, int row_group, const parquet::arrow::SchemaField& leaf)
    : leaf_(leaf), max_definition_(leaf.level_info.def_level), max_repetition_(leaf.level_info.rep_level) {
  const parquet::FileMetaData& file = *source.footer->metadata;
  const parquet::ColumnDescriptor& column = *file.schema()->Column(leaf.column_index);
  const auto chunk = file.RowGroup(row_group)->ColumnChunk(leaf.column_index);
  if (chunk->type() != column.physical_type())
    throw CorruptFileError(formatted("its column {} is not stored in the type of its schema", column.name()));
  rows_unseen_ = source.footer->row_groups[row_group].row_count;

  ByteRange bytes = bytes_of(*chunk);
  const int64_t file_size = source.input->size();
  if (bytes.offset < 0 || bytes.size < 0 || bytes.size > file_size - bytes.offset)
    throw CorruptFileError(formatted("its column {} lies outside the file", column.name()));
  using Version = parquet::ApplicationVersion;
  // These old writers left the header of the dictionary out of the size; those did not flag compression.
  if (file.writer_version().VersionLt(Version::PARQUET_816_FIXED_VERSION()))
    bytes.size = std::min(bytes.size + 100, file_size - bytes.offset);
  const bool is_always_compressed =
      file.writer_version().VersionLt(Version::PARQUET_CPP_10353_FIXED_VERSION());

  const std::optional<ModuleCipher>& cipher = source.footer->cipher;
  stream_ = cipher ? std::make_shared<DecryptedChunk>(*source.input, bytes, *cipher, row_group,
                                                      leaf.column_index, chunk->has_dictionary_page())
                   : std::make_shared<ChunkStream>(*source.input, bytes);
  is_zstd_ = chunk->compression() == parquet::Compression::ZSTD && !is_always_compressed;
  pages_ = parquet::PageReader::Open(stream_, chunk->num_values(),
                                     is_zstd_ ? parquet::Compression::UNCOMPRESSED : chunk->compression(),
                                     source.properties, column, is_always_compressed);
  values_ = LeafValues::make(column, leaf.field->type());
  if (max_repetition_ > 0) return;
  if (chunk->num_values() != rows_unseen_) throw_wrong_row_count();
  pages_->set_data_page_filter([this](const parquet::DataPageStats& page) {
    if (page.num_values < 0 || page.num_values > rows_to_skip_) return false;
    rows_to_skip_ -= page.num_values;
    rows_unseen_ -= page.num_values;
    stream_->discard_next_read();
    return true;
  });
}

void LeafReader::skip(int64_t rows) {
  if (max_repetition_ == 0 && rows >= page_levels_left_) {
    rows_to_skip_ = rows - page_levels_left_;
    if (!next_page()) throw_wrong_row_count();
    rows = std::exchange(rows_to_skip_, 0);
  }
  walk(rows, false);
}

std::shared_ptr<arrow::ArrayData> LeafReader::read(int64_t rows) {
  values_->start_batch(max_repetition_ > 0 ? std::max(rows, levels_.count) : rows,
                       rows > 1 ? kLargestColumnBytes : INT32_MAX);
  levels_.count = values_read_ = 0;
  levels_.definitions.clear();
  levels_.repetitions.clear();
  walk(rows, true);
  if (values_read_ == levels_.count) return values_->finish({});

  // Levels below that of the nearest list's items stand for lists that are NULL or empty, and get no slot.
  scratch_.resize(levels_.count);
  const int64_t slots =
      vectorized([definitions = std::span(levels_.definitions), flags = scratch_.data(),
                  present = max_definition_, item = leaf_.level_info.repeated_ancestor_def_level] {
        if (item == 0) {
          for (size_t i = 0; i < definitions.size(); ++i) flags[i] = definitions[i] == present;
          return std::ssize(definitions);
        }
        int64_t slot = 0;
        for (const uint8_t definition : definitions) {
          flags[slot] = definition == present;
          slot += definition >= item ? 1 : 0;
        }
        return slot;
      });
  if (values_read_ == slots) return values_->finish({});
  auto values = values_->finish(std::span(scratch_).first(slots));
  values->buffers[0] =
      RowMask::where(slots, [flags = scratch_.data()](int64_t slot) { return flags[slot]; }).to_bitmap();
  values->null_count = slots - values_read_;
  return values;
}

void LeafReader::walk(int64_t rows, bool keeps) {
  int64_t rows_left = rows;
  while (rows_left > 0 || max_repetition_ > 0) {
    if (page_levels_left_ == 0 && !next_page()) break;
    int64_t count = 0;
    if (max_repetition_ > 0) {
      count = take_repetitions(rows_left, keeps);
      if (count == 0) break;
    } else {
      count = std::min({rows_left, page_levels_left_, keeps ? rows : kLevelsAtOnce});
      rows_left -= count;
    }
    page_levels_left_ -= count;
    const int64_t present = take_definitions(count, keeps);
    if (!keeps) {
      values_->skip(present);
      continue;
    }
    values_->append(present);
    values_read_ += present;
    levels_.count += count;
    if (levels_.count > (rows > 1 ? kMostLevels : INT32_MAX)) throw BatchTooLarge();
  }
  if (rows_left > 0) throw_wrong_row_count();
  if (max_repetition_ == 0) return;
  rows_unseen_ -= rows;
  if (rows_unseen_ == 0 && page_levels_left_ > 0) throw_wrong_row_count();
}

bool LeafReader::next_page() {
  page_levels_left_ = 0;
  while (page_levels_left_ == 0) {
    page_ = pages_->NextPage();
    if (!page_) return false;
    if (page_->type() == parquet::PageType::DICTIONARY_PAGE) {
      set_dictionary(static_cast<const parquet::DictionaryPage&>(*page_));
    } else {
      start_page(static_cast<const parquet::DataPage&>(*page_));
    }
  }
  return true;
}

void LeafReader::set_dictionary(const parquet::DictionaryPage& page) {
  const bool is_plain =
      page.encoding() == parquet::Encoding::PLAIN || page.encoding() == parquet::Encoding::PLAIN_DICTIONARY;
  if (std::exchange(has_dictionary_, true) || !is_plain || page.num_values() < 0)
    throw CorruptFileError("a column has a second dictionary, or one that is not plain");
  // The library does not say how large a dictionary will be.
  thread_local std::string buffer;
  std::string_view bytes(*page.buffer());
  if (is_zstd_ && !bytes.empty()) bytes = decompress(Codec::kZstd, bytes, buffer);
  values_->set_dictionary({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}, page.num_values());
  if (buffer.size() > kMostBytesKept) std::string().swap(buffer);
}

std::span<const uint8_t> LeafReader::decompressed(std::span<const uint8_t> bytes, int64_t size) {
  if (!is_zstd_) return bytes;
  if (size < 0) throw CorruptFileError("a page's levels are longer than the page");
  if (size == 0) return {};
  page_bytes_.resize(size);
  decompress_zstd_into({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                       std::span(page_bytes_.data<char>(), size));
  return std::span(page_bytes_.data(), size);
}

void LeafReader::start_page(const parquet::DataPage& page) {
  page_levels_left_ = page.num_values();
  if (max_repetition_ == 0) rows_unseen_ -= page_levels_left_;
  if (page_levels_left_ < 0 || rows_unseen_ < 0) throw_wrong_row_count();
  std::span<const uint8_t> bytes(page.data(), page.size());
  std::span<const uint8_t> repetitions;
  std::span<const uint8_t> definitions;
  if (page.type() == parquet::PageType::DATA_PAGE_V2) {
    const auto& second = static_cast<const parquet::DataPageV2&>(page);
    repetitions = take_levels(bytes, second.repetition_levels_byte_length());
    definitions = take_levels(bytes, second.definition_levels_byte_length());
    if (second.is_compressed())
      bytes =
          decompressed(bytes, page.uncompressed_size() - std::ssize(repetitions) - std::ssize(definitions));
  } else {
    const auto& first = static_cast<const parquet::DataPageV1&>(page);
    bytes = decompressed(bytes, page.uncompressed_size());
    if (max_repetition_ > 0) repetitions = take_old_levels(bytes, first.repetition_level_encoding());
    if (max_definition_ > 0) definitions = take_old_levels(bytes, first.definition_level_encoding());
  }
  repetitions_ = HybridDecoder(repetitions, std::bit_width(max_repetition_));
  definitions_ = HybridDecoder(definitions, std::bit_width(max_definition_));
  values_->start_page(page.encoding(), bytes, page.num_values());
}

int64_t LeafReader::take_repetitions(int64_t& rows_left, bool keeps) {
  if (next_repetition_ == repetitions_ahead_.size()) {
    const bool is_first = repetitions_ahead_.empty();
    repetitions_ahead_.resize(std::min(page_levels_left_, kLevelsAtOnce));
    repetitions_.read(std::span(repetitions_ahead_));
    next_repetition_ = 0;
    if (is_first && repetitions_ahead_.front() != 0)
      throw CorruptFileError("a column starts in the middle of a row");
  }
  // A row starts at each level of 0.
  std::span<const uint8_t> taken = std::span(repetitions_ahead_).subspan(next_repetition_);
  if (const int64_t starts = count_levels(taken, 0, max_repetition_); starts <= rows_left) {
    rows_left -= starts;
  } else {
    size_t count = 0;
    for (; taken[count] != 0 || rows_left > 0; ++count) rows_left -= taken[count] == 0 ? 1 : 0;
    taken = taken.first(count);
  }
  next_repetition_ += taken.size();
  if (keeps) levels_.repetitions.insert(levels_.repetitions.end(), taken.begin(), taken.end());
  return std::ssize(taken);
}

int64_t LeafReader::take_definitions(int64_t count, bool keeps) {
  if (max_definition_ == 0) return count;
  std::vector<uint8_t>& out = keeps ? levels_.definitions : scratch_;
  const int64_t start = keeps ? levels_.count : 0;
  if (definitions_.skip_run_of(max_definition_, count)) {
    if (keeps && (max_repetition_ > 0 || !out.empty())) out.resize(start + count, max_definition_);
    return count;
  }
  out.resize(start + count, max_definition_);
  const std::span<uint8_t> taken = std::span(out).subspan(start);
  definitions_.read(taken);
  return count_levels(taken, max_definition_, max_definition_);
}

}  // namespace bergy::data
