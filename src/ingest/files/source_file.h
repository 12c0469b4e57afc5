// Finds and opens users' files, wherever they lie and however they are compressed.
#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/files/spool.h"
#include "ingest/notes.h"
#include "ingest/read_options.h"

namespace bergy::ingest {

struct FoundFile {
  /// `-` is standard input. The time is 0 where it is not known.
  ListedFile listed;
  /// Only a file that is not local needs it.
  std::shared_ptr<FileIO> io;
  /// Its bytes, if they have been fetched.
  std::shared_ptr<InputFile> copy;
};

/// The files that the paths name, with those that a pattern matches in its place.
/// A path that matches nothing is a NotFoundError, except for a pattern with `allows_no_match`.
std::vector<FoundFile> find_files(const std::vector<std::string>& paths, const std::shared_ptr<FileIO>& io,
                                  bool allows_no_match = false);

/// A load opens each file several times, which for many small objects would be mostly waiting.
std::vector<FoundFile> with_small_objects_fetched(std::vector<FoundFile> files);

/// A file that the user named. It can be read any number of times, and is open only while it is.
class SourceFile {
 public:
  /// Standard input, and any other pipe, is first copied to a temporary file.
  explicit SourceFile(const FoundFile& found);
  SourceFile(std::string name, std::shared_ptr<InputFile> copy);

  /// For messages.
  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }
  Notes& notes() const { return *notes_; }

  /// Say if it will be read from its start to its end, so that an object is fetched ahead.
  std::shared_ptr<InputFile> open(bool is_read_in_order = false) const;

 private:
  std::string name_;
  int64_t size_ = 0;
  std::shared_ptr<FileIO> io_;
  /// An object is opened several times, and must be the same each time.
  std::string version_;
  std::shared_ptr<InputFile> copy_;
  std::unique_ptr<Notes> notes_ = std::make_unique<Notes>();
};

/// A file's bytes from the start, without its gzip or zstd compression.
class ByteStream {
 public:
  explicit ByteStream(const SourceFile& file);

  /// Appends `size` bytes, or all that are left. Returns false, having appended none, at the end.
  bool read_into(std::string& bytes, size_t size);
  void copy_to(const ByteSink& sink);
  bool is_compressed() const { return codec_ != nullptr; }
  /// How much of the stored file has been read.
  int64_t stored_bytes_read() const;

 private:
  std::string name_;
  std::shared_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::InputStream> stored_;
  std::shared_ptr<arrow::io::InputStream> plain_;
};

/// For formats that are not read from start to end.
void decompress(SourceFile& file);

/// Goes by the first bytes, then by the name. Throws UnsupportedError for a kind that bergy cannot load.
InputFormat detect_format(const SourceFile& file, const std::string& encoding);

}  // namespace bergy::ingest
