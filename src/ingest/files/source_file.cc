#include "ingest/files/source_file.h"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "bergy/arrow/io.h"
#include "bergy/error.h"
#include "bergy/storage/file_io.h"

namespace bergy::ingest {
namespace {

constexpr size_t kCopyBufferBytes = size_t{1} << 20;

[[noreturn]] void fail_to_read(const std::string& name, std::string_view cause) {
  throw_if_cancelled();
  throw IoError(formatted("cannot read {}: {}", name, cause));
}

template <typename T>
T value_or_fail(arrow::Result<T> result, const std::string& name) {
  if (!result.ok()) fail_to_read(name, result.status().message());
  return std::move(result).ValueUnsafe();
}

std::shared_ptr<InputFile> copy_pipe(std::FILE* pipe, const std::string& name) {
  if (pipe == nullptr) fail_to_read(name, std::strerror(errno));
  return spool_pieces([&](const ByteSink& sink) {
    std::string buffer(kCopyBufferBytes, '\0');
    while (std::feof(pipe) == 0) {
      throw_if_cancelled();
      const size_t size = std::fread(buffer.data(), 1, buffer.size(), pipe);
      if (std::ferror(pipe) != 0) fail_to_read(name, std::strerror(errno));
      sink({buffer.data(), size});
    }
  });
}

}  // namespace

SourceFile::SourceFile(const FoundFile& found)
    : name_(found.listed.location), size_(found.listed.size), io_(found.io), copy_(found.copy) {
  if (!is_local(name_)) {
    if (!copy_) version_ = io_->open(name_, size_)->version();
    return;
  }
  if (std::error_code error; name_ == "-") {
    name_ = "standard input";
    copy_ = copy_pipe(stdin, name_);
  } else if (!std::filesystem::is_regular_file(name_, error)) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> pipe(std::fopen(name_.c_str(), "rb"), std::fclose);
    copy_ = copy_pipe(pipe.get(), name_);
  }
  io_ = local_file_io();
  size_ = open()->size();
}

SourceFile::SourceFile(std::string name, std::shared_ptr<InputFile> copy)
    : name_(std::move(name)), size_(copy->size()), copy_(std::move(copy)) {}

std::shared_ptr<InputFile> SourceFile::open(bool is_read_in_order) const {
  if (copy_) return copy_;
  auto file = is_read_in_order ? open_from_start(*io_, name_) : io_->open(name_, size_);
  if (!is_local(name_) && (file->size() != size_ || file->version() != version_))
    fail_to_read(name_, "it was replaced during the load");
  return file;
}

ByteStream::ByteStream(const SourceFile& file) : name_(file.name()) {
  const auto bytes = data::as_arrow_file(file.open(true));
  plain_ = stored_ = value_or_fail(arrow::io::RandomAccessFile::GetStream(bytes, 0, file.size()), name_);
  const std::string start =
      value_or_fail(bytes->ReadAt(0, std::min<int64_t>(4, file.size())), name_)->ToString();
  const bool is_gzip = start.starts_with("\x1f\x8b");
  if (!is_gzip && start != "\x28\xb5\x2f\xfd") return;
  const auto compression = is_gzip ? arrow::Compression::GZIP : arrow::Compression::ZSTD;
  codec_ = value_or_fail(arrow::util::Codec::Create(compression), name_);
  plain_ = value_or_fail(arrow::io::CompressedInputStream::Make(codec_.get(), stored_), name_);
}

bool ByteStream::read_into(std::string& bytes, size_t size) {
  const size_t start = bytes.size();
  bytes.resize(start + size);
  const int64_t count = value_or_fail(plain_->Read(static_cast<int64_t>(size), bytes.data() + start), name_);
  bytes.resize(start + static_cast<size_t>(count));
  return count > 0;
}

int64_t ByteStream::stored_bytes_read() const { return value_or_fail(stored_->Tell(), name_); }

void ByteStream::copy_to(const ByteSink& sink) {
  for (std::string bytes; read_into(bytes, kCopyBufferBytes); bytes.clear()) sink(bytes);
}

void decompress(SourceFile& file) {
  if (ByteStream stream(file); stream.is_compressed())
    file = SourceFile(file.name(), spool_pieces(std::bind_front(&ByteStream::copy_to, &stream)));
}

}  // namespace bergy::ingest
