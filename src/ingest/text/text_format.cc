#include "ingest/text/text_format.h"

#include <algorithm>
#include <format>
#include <utility>

#include "format/text.h"

namespace bergy::ingest {
namespace {

constexpr size_t kStartBytes = size_t{1} << 20;
constexpr size_t kBlockBytes = size_t{4} << 20;
constexpr size_t kTailBytes = size_t{256} << 10;
constexpr size_t kLongestRowBytes = size_t{256} << 20;

}  // namespace

int64_t TextFormat::count_lines(std::string_view whole_rows) const {
  int64_t lines = 0;
  for (size_t at = 0; (at = whole_rows.find(layout_.line_end, at)) != std::string_view::npos; ++at) ++lines;
  return lines;
}

TextFormat::Start TextFormat::read_start() const {
  Start start;
  TextStream stream = open();
  start.is_whole_file =
      !stream.read_into(start.text, kStartBytes) || !stream.read_into(start.text, kTailBytes);
  return start;
}

BlockReader::BlockReader(const TextFormat& format)
    : format_(format), stream_(format.open()), next_line_(format.layout().first_line) {
  stream_.read_into(rest_, kBlockBytes);
  rest_.erase(0, format.layout().header_bytes);
}

std::optional<TextBlock> BlockReader::next() {
  if (has_ended_) return std::nullopt;
  std::string text = std::exchange(rest_, {});
  size_t size = 0;
  while (!has_ended_) {
    if (text.size() >= kBlockBytes / 2)
      size = format_.whole_rows_size({text.data(), text.size() - kTailBytes});
    if (size > 0) break;
    if (text.size() > kLongestRowBytes) {
      fail_at(format_.place_of(next_line_), "",
              std::format("the row is longer than {} MB; is a quote left open?", kLongestRowBytes >> 20));
    }
    has_ended_ = !stream_.read_into(text, std::max(kBlockBytes, text.size()));
  }
  if (!has_ended_) {
    rest_ = text.substr(size);
    text.resize(size);
  }

  TextBlock block{.text = std::move(text),
                  .first_line = next_line_,
                  .stored_bytes = stream_.stored_bytes_read() - stored_bytes_read_,
                  .is_first = !std::exchange(has_started_, true),
                  .is_last = has_ended_};
  if (!has_ended_) next_line_ += format_.count_lines(block.text);
  stored_bytes_read_ += block.stored_bytes;
  return block;
}

char detect_line_end(std::string_view start) {
  bool is_quoted = false;
  for (size_t i = 0; i < start.size(); ++i) {
    is_quoted = is_quoted != (start[i] == '"');
    if (is_quoted || (start[i] != '\n' && start[i] != '\r')) continue;
    const size_t next = start.find_first_not_of('\r', i);
    return next != std::string_view::npos && start[next] == '\n' ? '\n' : '\r';
  }
  return '\n';
}

void require_utf8(std::string_view text, std::string_view column) {
  if (format::is_valid_utf8(text)) return;
  throw CellError(
      std::format(
          "{} has bytes that are no text; if the file is in another encoding, name it with --encoding",
          quote_value(text)),
      std::string(column));
}

}  // namespace bergy::ingest
