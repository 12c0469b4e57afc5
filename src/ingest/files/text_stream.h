#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "ingest/files/source_file.h"

namespace bergy::ingest {

/// Whether iconv can read it.
bool is_known_encoding(const std::string& encoding);

/// A file's text from the start, as UTF-8 with no byte order mark. Bytes that are no character come out as
/// bytes that are not UTF-8, for whoever knows the row to refuse.
class TextStream {
 public:
  /// A byte order mark overrules `encoding`. With neither, the first character beyond ASCII decides between
  /// UTF-8 and Windows-1252. The file must outlast this.
  TextStream(const SourceFile& file, std::string encoding);

  /// Appends the text of about `size` bytes. Returns false, having appended none, at the end.
  /// Throws InvalidInputError if the text is in some other encoding.
  bool read_into(std::string& text, size_t size);
  int64_t stored_bytes_read() const { return bytes_.stored_bytes_read(); }

 private:
  enum class State : uint8_t { kAtStart, kAsciiSoFar, kUtf8, kConverting, kGuessingWestern };

  void choose_by_start(std::string& text, size_t start);
  void choose_by_first_accent(std::string& text, size_t start);
  void open_converter(const std::string& encoding, State state);
  void convert(std::string& text, size_t start, bool is_end);

  const SourceFile& file_;
  ByteStream bytes_;
  std::string encoding_;
  State state_ = State::kAtStart;
  std::shared_ptr<void> converter_;
  /// The start of a character that the last read cut in two.
  std::string pending_;
};

}  // namespace bergy::ingest
