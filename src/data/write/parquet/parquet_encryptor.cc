#include "data/write/parquet/parquet_encryptor.h"

#include <arrow/io/memory.h>
#include <parquet/column_page.h>
#include <parquet/encryption/encryption.h>

#include <bit>
#include <map>

#include "base/bytes/byte_order.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "data/encrypted_files.h"
#include "format/avro/binary.h"

namespace bergy::data {
namespace {

std::shared_ptr<parquet::WriterProperties> encrypting_properties(const FileKey& key,
                                                                 const parquet::WriterProperties& plain) {
  parquet::FileEncryptionProperties::Builder encryption{arrow::util::SecureString(std::string(key.key))};
  encryption.aad_prefix(key.aad_prefix)->disable_aad_prefix_storage();
  return parquet::WriterProperties::Builder(plain).encryption(encryption.build())->build();
}

/// A PageHeader in Thrift's compact protocol, whose numbers are spelt as Avro's. The library would count a
/// page's size before it is encrypted. `details` are the fields of the header of the page's own type.
std::string page_header(const parquet::Page& page, int64_t uncompressed_size, int64_t stored_size,
                        std::initializer_list<int64_t> details) {
  // A field starts with the distance of its id from the last one's, and its type: 5 is an i32, 12 a struct.
  constexpr char kNextNumber = 0x15;
  constexpr char kDataPageStruct = 0x2c;
  constexpr char kDictionaryStruct = 0x4c;
  if (uncompressed_size > INT32_MAX) throw UnsupportedError("a Parquet page takes more than 2 GiB");
  std::string header;
  for (const int64_t number : {int64_t{page.type()}, uncompressed_size, stored_size})
    avro::Encoder(header += kNextNumber).write_long(number);
  header += page.type() == parquet::PageType::DICTIONARY_PAGE ? kDictionaryStruct : kDataPageStruct;
  for (const int64_t number : details) avro::Encoder(header += kNextNumber).write_long(number);
  return header.append(2, '\0');
}

class EncryptingPageWriter final : public parquet::PageWriter {
 public:
  EncryptingPageWriter(arrow::io::OutputStream& sink, const ModuleCipher& cipher, Module chunk,
                       Compression compression, parquet::ColumnChunkMetaDataBuilder& metadata,
                       parquet::PageIndexBuilder& index)
      : sink_(sink),
        cipher_(cipher),
        next_(chunk),
        compressor_(compression),
        metadata_(metadata),
        column_index_(*index.GetColumnIndexBuilder(chunk.column)),
        offset_index_(*index.GetOffsetIndexBuilder(chunk.column)),
        start_(position()) {}

  int64_t WriteDictionaryPage(const parquet::DictionaryPage& page) override {
    GrowingBuffer compressed;
    compressor_.append(std::string_view(*page.buffer()), compressed);
    const std::string body = sealed(Module::Kind::kDictionaryPage, compressed.view());
    ++dictionary_encodings_[page.encoding()];
    const std::string header =
        page_header(page, page.size(), std::ssize(body), {page.num_values(), page.encoding()});
    return write(sealed(Module::Kind::kDictionaryPageHeader, header), body, page.size());
  }

  int64_t WriteDataPage(const parquet::DataPage& page) override {
    const auto& first = dynamic_cast<const parquet::DataPageV1&>(page);
    const int64_t offset = position();
    if (next_.page == 0) first_data_page_ = offset;
    const std::string body = sealed(Module::Kind::kDataPage, std::string_view(*page.buffer()));
    const std::string header =
        page_header(page, page.uncompressed_size(), std::ssize(body),
                    {page.num_values(), page.encoding(), first.definition_level_encoding(),
                     first.repetition_level_encoding()});
    const int64_t bytes =
        write(sealed(Module::Kind::kDataPageHeader, header), body, page.uncompressed_size());
    column_index_.AddPage(page.statistics(), page.size_statistics());
    offset_index_.AddPage(offset, static_cast<int32_t>(position() - offset),
                          page.first_row_index().value_or(0));
    value_count_ += page.num_values();
    ++data_encodings_[page.encoding()];
    ++next_.page;
    return bytes;
  }

  void Close(bool has_dictionary, bool fallback) override {
    column_index_.Finish();
    offset_index_.Finish(0);
    metadata_.Finish(value_count_, has_dictionary ? start_ : 0, -1, first_data_page_,
                     total_compressed_bytes_written(), uncompressed_bytes_, has_dictionary, fallback,
                     dictionary_encodings_, data_encodings_);
  }

  int64_t total_compressed_bytes_written() const override { return position() - start_; }
  /// Data pages come compressed.
  bool has_compressor() override { return false; }
  void Compress(const arrow::Buffer& /*plain*/, arrow::ResizableBuffer* /*out*/) override {
    throw Error("this writer of pages has no compressor to lend");
  }

 private:
  int64_t position() const { return unwrap(sink_.Tell()); }

  std::string sealed(Module::Kind kind, std::string_view plain) const {
    return cipher_.seal({kind, next_.row_group, next_.column, next_.page}, plain);
  }

  /// Gives the size of both before compression.
  int64_t write(std::string_view header, std::string_view body, int64_t uncompressed_size) {
    check(sink_.Write(header));
    check(sink_.Write(body));
    uncompressed_bytes_ += std::ssize(header) + uncompressed_size;
    return std::ssize(header) + uncompressed_size;
  }

  arrow::io::OutputStream& sink_;
  const ModuleCipher& cipher_;
  Module next_;
  PageCompressor compressor_;
  parquet::ColumnChunkMetaDataBuilder& metadata_;
  parquet::ColumnIndexBuilder& column_index_;
  parquet::OffsetIndexBuilder& offset_index_;
  int64_t start_;
  int64_t first_data_page_ = 0;
  int64_t value_count_ = 0;
  int64_t uncompressed_bytes_ = 0;
  std::map<parquet::Encoding::type, int32_t> dictionary_encodings_;
  std::map<parquet::Encoding::type, int32_t> data_encodings_;
};

}  // namespace

std::unique_ptr<ParquetEncryptor> ParquetEncryptor::for_file(const OutputFile& file,
                                                             const ParquetSettings& settings) {
  const FileKey* key = parquet_key_of(file);
  return key != nullptr ? std::make_unique<ParquetEncryptor>(*key, settings) : nullptr;
}

ParquetEncryptor::ParquetEncryptor(const FileKey& key, const ParquetSettings& settings)
    : settings_(settings),
      properties_(encrypting_properties(key, *settings.properties)),
      cipher_(key.key, properties_->file_encryption_properties()->file_aad()) {}

std::unique_ptr<parquet::PageWriter> ParquetEncryptor::page_writer(
    arrow::io::OutputStream& sink, int column, parquet::ColumnChunkMetaDataBuilder& metadata,
    parquet::PageIndexBuilder& index) const {
  return std::make_unique<EncryptingPageWriter>(sink, cipher_,
                                                Module{.row_group = row_group_, .column = column},
                                                settings_.compression, metadata, index);
}

void ParquetEncryptor::write_end(arrow::io::OutputStream& sink, parquet::BloomFilterBuilder& bloom_filters,
                                 parquet::PageIndexBuilder& page_index,
                                 parquet::FileMetaDataBuilder& footer) const {
  // The library writes the indexes to memory, and each is sealed from there.
  const auto memory = unwrap(arrow::io::BufferOutputStream::Create());
  const parquet::IndexLocations filters = bloom_filters.WriteTo(memory.get());
  page_index.Finish();
  const auto indexes = page_index.WriteTo(memory.get());
  const std::shared_ptr<arrow::Buffer> plain = unwrap(memory->Finish());
  const auto write_all = [&](parquet::IndexKind what, Module::Kind kind, parquet::IndexLocations locations) {
    for (auto& [chunk, location] : locations) {
      std::string_view bytes = std::string_view(*plain).substr(location.offset, location.length);
      std::string stored;
      if (kind == Module::Kind::kBloomFilterBitset) {
        // The size of the bits is a power of two, and the header before them is shorter.
        const size_t header = bytes.size() - std::bit_floor(bytes.size());
        stored = cipher_.seal({Module::Kind::kBloomFilterHeader, chunk.row_group_index, chunk.column_index},
                              bytes.substr(0, header));
        bytes.remove_prefix(header);
      }
      stored += cipher_.seal({kind, chunk.row_group_index, chunk.column_index}, bytes);
      location = {unwrap(sink.Tell()), static_cast<int32_t>(stored.size())};
      check(sink.Write(std::string_view(stored)));
    }
    footer.SetIndexLocations(what, locations);
  };
  write_all(parquet::IndexKind::kBloomFilter, Module::Kind::kBloomFilterBitset, filters);
  write_all(parquet::IndexKind::kColumnIndex, Module::Kind::kColumnIndex, indexes.column_index_locations);
  write_all(parquet::IndexKind::kOffsetIndex, Module::Kind::kOffsetIndex, indexes.offset_index_locations);

  const int64_t start = unwrap(sink.Tell());
  std::string end = cipher_.seal({}, footer.Finish(settings_.metadata)->SerializeToString());
  footer.GetCryptoMetaData()->WriteTo(&sink);
  append_little_endian(end, static_cast<uint32_t>(unwrap(sink.Tell()) - start + std::ssize(end)));
  check(sink.Write(std::string_view(end.append(kEncryptedParquetMagic))));
}

}  // namespace bergy::data
