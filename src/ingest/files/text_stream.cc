#include "ingest/files/text_stream.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <format>
#include <utility>

#include "bergy/error.h"
#include "format/text.h"
#include "ingest/cell.h"

namespace bergy::ingest {
namespace {

using namespace std::string_view_literals;

constexpr size_t kLongestCharacter = 4;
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

/// In UTF-16, the first character or else the first line end has a zero byte.
const char* unmarked_utf16(std::string_view bytes) {
  for (const size_t at : {size_t{0}, bytes.find('\n') & ~size_t{1}}) {
    if (at >= bytes.size() || at + 1 == bytes.size()) continue;
    if ((bytes[at] == '\0') != (bytes[at + 1] == '\0')) return bytes[at] == '\0' ? "UTF-16BE" : "UTF-16LE";
  }
  return nullptr;
}

bool is_beyond_ascii(char c) { return static_cast<unsigned char>(c) >= 0x80; }

/// Eight bytes at a time, since all of a plain file passes through here on one thread.
bool is_all_ascii(std::string_view bytes) {
  uint64_t seen = 0;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    seen |= word;
  }
  return (seen & 0x8080808080808080) == 0 && std::ranges::none_of(bytes, is_beyond_ascii);
}

/// Whether Windows-1252 would make nonsense of the byte at `at`, as it does of other scripts and code pages.
bool is_not_western(std::string_view bytes, size_t at) {
  constexpr std::string_view kUnassigned = "\x81\x8d\x8f\x90\x9d";
  constexpr std::string_view kCapitals = "\x8a\x8c\x8e\x9f";
  constexpr std::string_view kSigns =
      "\x82\x83\x86\x87\x88\x89\x8b\x98\x9b\xa3\xa4\xa5\xa6\xa8\xac\xaf\xb1\xb3\xb6\xb8\xb9\xbc\xbe\xbf";
  const auto is_in = [&](std::string_view set) { return set.find(bytes[at]) != std::string_view::npos; };
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_letter = [&](char c) {
    return is_small(static_cast<char>(c | ' ')) || static_cast<unsigned char>(c) >= 0xc0;
  };
  const char before = at > 0 ? bytes[at - 1] : ' ';
  const std::string_view run = bytes.substr(at, 4);
  const bool is_other_script = run.size() == 4 && run.find_first_not_of(run[0]) != std::string_view::npos &&
                               std::ranges::all_of(run, [](unsigned char c) { return c > 0xa0; });
  const bool is_utf8 = run.starts_with("\xe2\x80") ||
                       (run[0] == '\xc3' && run.size() > 1 && format::is_valid_utf8(run.substr(0, 2)));
  return is_in(kUnassigned) || is_other_script || is_utf8 || (is_in(kCapitals) && is_small(before)) ||
         (is_in(kSigns) && is_letter(before) && run.size() > 1 && is_letter(run[1]));
}

void require_western(std::string_view bytes, const std::string& file) {
  constexpr size_t kShownBytes = 10;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (!is_beyond_ascii(bytes[at]) || !is_not_western(bytes, at)) continue;
    throw InvalidInputError(
        std::format("{} is not UTF-8, and {} does not look like Windows-1252; name its encoding with "
                    "--encoding, such as windows-1250, windows-1251, shift_jis or windows-1252",
                    file, quote_value(bytes.substr(at - std::min(at, kShownBytes), 2 * kShownBytes))));
  }
}

}  // namespace

bool is_known_encoding(const std::string& encoding) { return open_iconv(encoding) != nullptr; }

TextStream::TextStream(const SourceFile& file, std::string encoding)
    : file_(file), bytes_(file), encoding_(std::move(encoding)) {}

bool TextStream::read_into(std::string& text, size_t size) {
  const size_t start = text.size();
  text += std::exchange(pending_, {});
  const bool is_end = !bytes_.read_into(text, size);
  if (state_ == State::kAtStart) choose_by_start(text, start);
  if (state_ == State::kAsciiSoFar) choose_by_first_accent(text, start);
  if (state_ == State::kGuessingWestern) require_western(std::string_view(text).substr(start), file_.name());
  if (converter_) convert(text, start, is_end);
  return !is_end || text.size() > start;
}

void TextStream::choose_by_start(std::string& text, size_t start) {
  const std::string_view bytes = std::string_view(text).substr(start);
  const auto* marked =
      std::ranges::find_if(kByteOrderMarks, [&](const auto& mark) { return bytes.starts_with(mark.first); });
  if (marked != kByteOrderMarks.end()) {
    encoding_ = marked->second;
    text.erase(start, marked->first.size());
  } else if (encoding_.empty() || format::equals_ignoring_case(encoding_, "UTF-16")) {
    if (const char* utf16 = unmarked_utf16(bytes)) encoding_ = utf16;
  }
  state_ = encoding_.empty() ? State::kAsciiSoFar : State::kUtf8;
  if (encoding_.empty() || format::equals_ignoring_case(encoding_, "UTF-8")) return;
  open_converter(encoding_, State::kConverting);
  file_.notes().add("the text is " + encoding_);
}

void TextStream::choose_by_first_accent(std::string& text, size_t start) {
  if (is_all_ascii(std::string_view(text).substr(start))) return;
  while (!is_beyond_ascii(text[start])) ++start;
  if (text.size() - start < kLongestCharacter) bytes_.read_into(text, kLongestCharacter);
  for (size_t size = 2; size <= kLongestCharacter; ++size) {
    if (format::is_valid_utf8(std::string_view(text).substr(start, size))) state_ = State::kUtf8;
  }
  if (state_ == State::kUtf8) return;
  open_converter("WINDOWS-1252", State::kGuessingWestern);
  file_.notes().add("the text is not UTF-8, and is read as Windows-1252; --encoding names another");
}

void TextStream::open_converter(const std::string& encoding, State state) {
  converter_ = open_iconv(encoding);
  if (!converter_) throw UnsupportedError(std::format("there is no encoding {}", encoding));
  state_ = state;
}

void TextStream::convert(std::string& text, size_t start, bool is_end) {
  std::string raw = text.substr(start);
  text.resize(start);
  const size_t unit = encoding_.starts_with("UTF-16") ? 2 : (encoding_.starts_with("UTF-32") ? 4 : 1);
  char* in = raw.data();
  size_t in_left = raw.size();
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
    if (error == EINVAL && !is_end) break;
    if (error == 0 || error == E2BIG) continue;
    text += kNoCharacter;
    in += std::min(unit, in_left);
    in_left -= std::min(unit, in_left);
  }
  pending_.assign(in, in_left);
  if (is_end) step(nullptr);
}

}  // namespace bergy::ingest
