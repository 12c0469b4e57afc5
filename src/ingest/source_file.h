#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "ingest/read_options.h"

namespace bergy::ingest {

/// A file that the user named. It can be read any number of times, and is open only while it is.
class SourceFile {
 public:
  /// `-` is standard input. That, and any other pipe, is first copied to a temporary file.
  explicit SourceFile(const std::string& path);

  /// For messages.
  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }

  std::shared_ptr<arrow::io::RandomAccessFile> open() const;

 private:
  std::string name_;
  int64_t size_ = 0;
  std::shared_ptr<arrow::io::RandomAccessFile> copy_;
};

/// A file's text from the start, without its gzip or zstd compression and its byte order mark.
class TextStream {
 public:
  explicit TextStream(const SourceFile& file);

  /// Appends about `size` bytes. Returns false, having appended none, at the end.
  bool read_into(std::string& text, size_t size);
  /// How much of the stored file has been read.
  int64_t stored_bytes_read() const;

 private:
  void drop_byte_order_mark(std::string& text) const;

  std::string name_;
  std::shared_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::InputStream> stored_;
  std::shared_ptr<arrow::io::InputStream> text_;
  bool at_start_ = true;
};

/// Goes by the first bytes, then by the name. Throws UnsupportedError for a kind that bergy cannot load.
InputFormat detect_format(const SourceFile& file);

}  // namespace bergy::ingest
