#include "ingest/files/text_stream.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy::ingest {
namespace {

using namespace std::string_view_literals;

constexpr size_t kFirstReadBytes = size_t{64} << 10;
constexpr char kNoCharacter = '\xff';

constexpr std::array<std::pair<std::string_view, const char*>, 5> kByteOrderMarks{{
    {"\xef\xbb\xbf", "UTF-8"},
    {"\xff\xfe\0\0"sv, "UTF-32LE"},
    {"\0\0\xfe\xff"sv, "UTF-32BE"},
    {"\xff\xfe", "UTF-16LE"},
    {"\xfe\xff", "UTF-16BE"},
}};

std::shared_ptr<void> open_iconv(const std::string& encoding) {
  // A suffix such as //IGNORE would drop what cannot be read.
  if (encoding.find('/') != std::string::npos) return nullptr;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) return nullptr;
  return {converter, [](iconv_t open) { iconv_close(open); }};
}

}  // namespace

bool is_known_encoding(const std::string& encoding) { return open_iconv(encoding) != nullptr; }

TextStream::TextStream(const SourceFile& file, std::string encoding) : bytes_(file) {
  bytes_.read_into(raw_, kFirstReadBytes);
  const auto* marked =
      std::ranges::find_if(kByteOrderMarks, [&](const auto& mark) { return raw_.starts_with(mark.first); });
  if (marked != kByteOrderMarks.end()) {
    encoding = marked->second;
    raw_.erase(0, marked->first.size());
  } else if (encoding.empty() ? raw_.find('\0') < 2 : equals_ignoring_case(encoding, "UTF-16")) {
    throw InvalidInputError(formatted(
        "{} is not UTF-8, and has no byte order mark; name its `options.encoding`, such as utf-16le",
        file.name()));
  }
  if (encoding.empty() || equals_ignoring_case(encoding, "UTF-8")) return;
  converter_ = open_iconv(encoding);
  if (!converter_) throw UnsupportedError(formatted("there is no encoding {}", encoding));
  const std::string name = to_lower(encoding);
  unit_ = name.starts_with("utf-16") ? 2 : (name.starts_with("utf-32") ? 4 : 1);
  file.notes().add("the text is " + encoding);
}

bool TextStream::fill(std::string& text, size_t size) {
  while (true) {
    converter_ ? convert(text) : void(text += std::exchange(raw_, {}));
    if (has_ended_ || text.size() >= size) return !has_ended_;
    // Reads start small, since most files are, and the room for a read is cleared first.
    const size_t most = kFirstReadBytes + (8 * static_cast<size_t>(stored_bytes_read()));
    has_ended_ =
        !bytes_.read_into(converter_ ? raw_ : text, std::clamp(size - text.size(), kFirstReadBytes, most));
  }
}

void TextStream::convert(std::string& text) {
  char* in = raw_.data();
  size_t in_left = raw_.size();
  // With no input, iconv gives up the character that it may be holding for an accent to follow.
  const auto step = [&](char** input) {
    std::array<char, 16384> buffer;
    char* out = buffer.data();
    size_t out_left = buffer.size();
    const int error = iconv(converter_.get(), input, &in_left, &out, &out_left) == SIZE_MAX ? errno : 0;
    text.append(buffer.data(), out);
    return error;
  };
  while (in_left > 0) {
    const int error = step(&in);
    if (error == EINVAL && !has_ended_) break;
    if (error == 0 || error == E2BIG) continue;
    text += kNoCharacter;
    const size_t skipped = std::min(unit_, in_left);
    in += skipped;
    in_left -= skipped;
  }
  raw_.erase(0, raw_.size() - in_left);
  if (has_ended_) step(nullptr);
}

}  // namespace bergy::ingest
