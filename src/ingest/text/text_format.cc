#include "ingest/text/text_format.h"

#include <algorithm>
#include <utility>

#include "base/formatted.h"
#include "base/text.h"

namespace bergy::ingest {
namespace {

constexpr size_t kStartBytes = size_t{1} << 20;
constexpr size_t kLongestStartBytes = size_t{16} << 20;
/// Held back for the last block, so that it has all of a footer.
constexpr size_t kTailBytes = size_t{256} << 10;

bool has_three_line_ends(std::string_view text) {
  size_t after = 0;
  for (int count = 0; count < 3; ++count) {
    after = text.find('\n', after) + 1;
    if (after == 0) return false;
  }
  return true;
}

}  // namespace

int64_t TextFormat::count_lines(std::string_view whole_rows) const {
  // With a size that is known and a count that fits in a byte, the compiler compares many bytes at once.
  constexpr size_t kStretch = 128;
  const char line_end = layout_.line_end;
  int64_t lines = 0;
  for (; whole_rows.size() >= kStretch; whole_rows.remove_prefix(kStretch)) {
    uint8_t count = 0;
    for (size_t at = 0; at < kStretch; ++at) count += whole_rows[at] == line_end ? 1 : 0;
    lines += count;
  }
  lines += std::ranges::count(whole_rows, line_end);
  return lines;
}

TextStart read_start(TextStream stream) {
  TextStart start;
  for (size_t size = kStartBytes; size <= kLongestStartBytes; size *= 4) {
    start.is_whole_file = !stream.fill(start.text, size);
    if (start.is_whole_file || has_three_line_ends(start.text)) break;
  }
  return start;
}

BlockReader::BlockReader(const TextFormat& format, size_t longest_row, int64_t most_lines)
    : format_(format),
      longest_row_(longest_row),
      most_lines_(most_lines),
      stream_(format.open()),
      next_line_(format.layout().first_line) {
  stream_.fill(rest_, format.layout().header_bytes);
  rest_.erase(0, format.layout().header_bytes);
}

std::optional<TextBlock> BlockReader::next(std::string& spare, size_t block_bytes) {
  if (has_ended_) return std::nullopt;
  std::string text = std::move(spare.assign(rest_));
  const auto whole_rows_within = [&](size_t bytes) { return format_.whole_rows_size({text.data(), bytes}); };
  size_t size = 0;
  for (size_t wanted = block_bytes; size == 0 && !has_ended_; wanted = std::min(2 * wanted, longest_row_)) {
    has_ended_ = !stream_.fill(text, wanted + kTailBytes);
    size = has_ended_ ? text.size() : whole_rows_within(wanted);
    if (size > 0 || wanted < longest_row_) continue;
    fail_at(
        format_.place_of(next_line_), "",
        formatted("the row is longer than {} MiB; is a quote left open? If not, raise `options.memory_limit`",
                  longest_row_ >> 20));
  }
  int64_t lines = format_.count_lines({text.data(), size});
  for (size_t half = 0; lines > most_lines_ && (half = whole_rows_within(size / 2)) > 0; has_ended_ = false) {
    size = half;
    lines = format_.count_lines({text.data(), size});
  }
  rest_.assign(text, size);
  text.resize(size);

  const size_t line_start = size < 2 ? 0 : text.rfind(format_.layout().line_end, size - 2) + 1;
  std::string line_above =
      std::exchange(last_line_, size - line_start < kTailBytes ? text.substr(line_start) : "");
  const int64_t read = stream_.stored_bytes_read();
  return TextBlock{.text = std::move(text),
                   .first_line = std::exchange(next_line_, next_line_ + lines),
                   .lines = lines,
                   .line_above = std::move(line_above),
                   .stored_bytes = read - std::exchange(stored_bytes_read_, read),
                   .is_first = !std::exchange(has_started_, true),
                   .is_last = has_ended_};
}

void require_utf8(std::string_view text, std::string_view column) {
  if (is_valid_utf8(text)) return;
  throw CellError(
      formatted("{} is not UTF-8; name the file's encoding with `options.encoding`, such as windows-1252",
                quote_value(text)),
      std::string(column));
}

}  // namespace bergy::ingest
