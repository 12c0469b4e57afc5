#include "ingest/source_file.h"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <format>

#include "bergy/error.h"
#include "format/text.h"

namespace bergy::ingest {
namespace {

using namespace std::string_view_literals;

constexpr size_t kSniffedBytes = 4096;
constexpr size_t kCopyBufferBytes = size_t{1} << 20;

using CFile = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

[[noreturn]] void fail_to_read(const std::string& name, std::string_view cause) {
  throw IoError(std::format("cannot read {}: {}", name, cause));
}

template <typename T>
T value_or_fail(arrow::Result<T> result, const std::string& name) {
  if (!result.ok()) fail_to_read(name, result.status().message());
  return std::move(result).ValueUnsafe();
}

/// The copy has no name, so it goes when the process does, however that ends.
std::shared_ptr<arrow::io::RandomAccessFile> copy_to_temporary_file(std::FILE* pipe,
                                                                    const std::string& name) {
  std::string path = (std::filesystem::temp_directory_path() / "bergy-input-XXXXXX").string();
  const int descriptor = mkstemp(path.data());
  const CFile copy(descriptor < 0 ? nullptr : fdopen(descriptor, "wb"));
  const auto fail_to_copy = [&] {
    throw IoError(std::format("cannot copy {} to {}: {}", name, path, std::strerror(errno)));
  };
  if (!copy) fail_to_copy();
  unlink(path.c_str());

  std::string buffer(kCopyBufferBytes, '\0');
  while (std::feof(pipe) == 0) {
    const size_t size = std::fread(buffer.data(), 1, buffer.size(), pipe);
    if (std::ferror(pipe) != 0) fail_to_read(name, std::strerror(errno));
    if (std::fwrite(buffer.data(), 1, size, copy.get()) != size) fail_to_copy();
  }
  if (std::fflush(copy.get()) != 0) fail_to_copy();
  return value_or_fail(arrow::io::ReadableFile::Open(dup(descriptor)), name);
}

std::optional<arrow::Compression::type> compression_of(std::string_view first_bytes) {
  if (first_bytes.starts_with("\x1f\x8b")) return arrow::Compression::GZIP;
  if (first_bytes.starts_with("\x28\xb5\x2f\xfd")) return arrow::Compression::ZSTD;
  return std::nullopt;
}

void refuse_other_formats(std::string_view first_bytes, const std::string& name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kSignatures{{
      {"ORC\n", "an ORC file"},
      {"Obj\x01", "an Avro file"},
      {"PK\x03\x04", "a ZIP archive or a spreadsheet"},
      {"\xd0\xcf\x11\xe0", "a spreadsheet"},
  }};
  for (const auto& [signature, kind] : kSignatures) {
    if (first_bytes.starts_with(signature)) {
      throw UnsupportedError(std::format("{} is {}; bergy loads CSV, JSON Lines and Parquet", name, kind));
    }
  }
}

/// Such as `.csv`, also for `orders.CSV.gz`.
std::string extension_of(const std::string& name) {
  std::filesystem::path path = format::to_lower(name);
  if (path.extension() == ".gz" || path.extension() == ".zst") path = path.stem();
  return path.extension().string();
}

}  // namespace

SourceFile::SourceFile(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  std::error_code error;
  if (path == "-") {
    copy_ = copy_to_temporary_file(stdin, name_);
  } else if (const auto status = std::filesystem::status(path, error); error) {
    if (status.type() != std::filesystem::file_type::not_found) fail_to_read(name_, error.message());
    throw NotFoundError(std::format("cannot read {}: there is no such file", name_));
  } else if (std::filesystem::is_directory(status)) {
    throw InvalidInputError(std::format("{} is a folder; name the files in it, as in {}", name_,
                                        (std::filesystem::path(path) / "*").string()));
  } else if (!std::filesystem::is_regular_file(status)) {
    const CFile pipe(std::fopen(path.c_str(), "rb"));
    if (!pipe) fail_to_read(name_, std::strerror(errno));
    copy_ = copy_to_temporary_file(pipe.get(), name_);
  }
  size_ = value_or_fail(open()->GetSize(), name_);
}

std::shared_ptr<arrow::io::RandomAccessFile> SourceFile::open() const {
  if (copy_) return copy_;
  return value_or_fail(arrow::io::ReadableFile::Open(name_), name_);
}

TextStream::TextStream(const SourceFile& file) : name_(file.name()) {
  const auto bytes = file.open();
  stored_ = value_or_fail(arrow::io::RandomAccessFile::GetStream(bytes, 0, file.size()), name_);
  text_ = stored_;
  if (const auto compression = compression_of(value_or_fail(bytes->ReadAt(0, 4), name_)->ToString())) {
    codec_ = value_or_fail(arrow::util::Codec::Create(*compression), name_);
    text_ = value_or_fail(arrow::io::CompressedInputStream::Make(codec_.get(), stored_), name_);
  }
}

bool TextStream::read_into(std::string& text, size_t size) {
  const size_t start = text.size();
  text.resize(start + size);
  const int64_t count = value_or_fail(text_->Read(static_cast<int64_t>(size), text.data() + start), name_);
  text.resize(start + static_cast<size_t>(count));
  if (std::exchange(at_start_, false)) drop_byte_order_mark(text);
  return count > 0;
}

int64_t TextStream::stored_bytes_read() const { return value_or_fail(stored_->Tell(), name_); }

void TextStream::drop_byte_order_mark(std::string& text) const {
  constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.find("\0"sv) < 2) {
    throw InvalidInputError(std::format(
        "{} is not UTF-8 text; if it is UTF-16, convert it with `iconv -f UTF-16 -t UTF-8`", name_));
  }
  if (text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
}

InputFormat detect_format(const SourceFile& file) {
  std::string start;
  TextStream(file).read_into(start, kSniffedBytes);
  if (start.starts_with("PAR1\x15")) return InputFormat::kParquet;
  refuse_other_formats(start, file.name());

  const std::string extension = extension_of(file.name());
  if (extension == ".parquet") return InputFormat::kParquet;
  if (extension == ".csv" || extension == ".tsv") return InputFormat::kCsv;
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") return InputFormat::kJsonLines;
  if (start.starts_with("PAR1") && file.size() > 8 && start.find('\0') != std::string::npos) {
    return InputFormat::kParquet;
  }
  return format::trim(start).starts_with('{') ? InputFormat::kJsonLines : InputFormat::kCsv;
}

}  // namespace bergy::ingest
