#include "data/encrypted_files.h"

#include <utility>

#include "bergy/error.h"
#include "data/parquet_modules.h"
#include "format/encryption/gcm_stream.h"

namespace bergy::data {
namespace {

class KeyedParquetInput final : public InputFile {
 public:
  KeyedParquetInput(FileKey key, std::shared_ptr<InputFile> file)
      : key_(std::move(key)), file_(std::move(file)) {}

  const FileKey& key() const { return key_; }

  int64_t size() override { return file_->size(); }
  void read_at(int64_t offset, std::span<char> out) override { file_->read_at(offset, out); }
  bool is_remote() const override { return file_->is_remote(); }
  std::string version() override { return version_under(key_, *file_); }
  Prefetched prefetch(std::span<const ByteRange> ranges) override { return file_->prefetch(ranges); }

 private:
  FileKey key_;
  std::shared_ptr<InputFile> file_;
};

/// Takes nothing from an encoder that has overlooked the key.
class KeyedParquetOutput final : public OutputFile {
 public:
  KeyedParquetOutput(FileKey key, std::unique_ptr<OutputFile> file)
      : key_(std::move(key)), file_(std::move(file)) {}

  const FileKey& key() const { return key_; }

  void write(std::string_view bytes) override {
    if (!has_begun_ && !bytes.starts_with(kEncryptedParquetMagic))
      throw Error("a Parquet file of an encrypted table would have been plain");
    has_begun_ = true;
    file_->write(bytes);
  }
  void close() override { file_->close(); }

 private:
  FileKey key_;
  std::unique_ptr<OutputFile> file_;
  bool has_begun_ = false;
};

}  // namespace

void require_encryptable(FileFormat format) {
  if (format == FileFormat::kOrc)
    throw UnsupportedError("encrypted ORC files are not supported; an encrypted table takes Parquet or Avro");
}

std::shared_ptr<InputFile> with_key_of(const DataFile& file, std::shared_ptr<InputFile> input) {
  std::optional<FileKey> key = file_key_of(file.key_metadata, file.file_size_in_bytes);
  if (!key) return input;
  require_encryptable(file.format);
  if (file.format != FileFormat::kParquet) return decrypting_stream(std::move(*key), std::move(input));
  return std::make_shared<KeyedParquetInput>(std::move(*key), std::move(input));
}

std::unique_ptr<OutputFile> with_key_of(const DataFile& file, std::unique_ptr<OutputFile> output) {
  std::optional<FileKey> key = file_key_of(file.key_metadata, 0);
  if (!key) return output;
  require_encryptable(file.format);
  if (file.format != FileFormat::kParquet) return encrypting_stream(std::move(*key), std::move(output));
  return std::make_unique<KeyedParquetOutput>(std::move(*key), std::move(output));
}

const FileKey* parquet_key_of(const InputFile& input) {
  const auto* keyed = dynamic_cast<const KeyedParquetInput*>(&input);
  return keyed != nullptr ? &keyed->key() : nullptr;
}

const FileKey* parquet_key_of(const OutputFile& output) {
  const auto* keyed = dynamic_cast<const KeyedParquetOutput*>(&output);
  return keyed != nullptr ? &keyed->key() : nullptr;
}

void set_written_size(DataFile& file, int64_t bytes) {
  const bool is_stream = has_key(file.key_metadata) && file.format != FileFormat::kParquet;
  file.file_size_in_bytes = is_stream ? gcm_stream_size(bytes) : bytes;
  if (file.key_metadata) file.key_metadata = with_file_length(*file.key_metadata, file.file_size_in_bytes);
}

}  // namespace bergy::data
