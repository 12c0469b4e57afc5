#include "ingest/text_format.h"

#include <arrow/util/utf8.h>

#include <algorithm>
#include <format>
#include <utility>

namespace bergy::ingest {
namespace {

constexpr size_t kBlockBytes = size_t{4} << 20;
constexpr size_t kLongestRowBytes = size_t{256} << 20;

int64_t count_lines(std::string_view text, char line_end) {
  int64_t lines = 0;
  for (size_t at = text.find(line_end); at != std::string_view::npos; at = text.find(line_end, at + 1))
    ++lines;
  return lines;
}

}  // namespace

BlockReader::BlockReader(const SourceFile& file, const TextFormat& format)
    : name_(file.name()),
      format_(format),
      layout_(format.layout()),
      stream_(file),
      next_line_(layout_.first_line) {
  stream_.read_into(rest_, layout_.header_bytes + kBlockBytes);
  rest_.erase(0, layout_.header_bytes);
}

std::optional<TextBlock> BlockReader::next() {
  std::string text = std::exchange(rest_, {});
  size_t size = text.size() < kBlockBytes / 2 ? 0 : format_.whole_rows_size(text);
  while (size == 0) {
    if (text.size() > kLongestRowBytes) {
      fail_at_line(
          name_, next_line_,
          std::format("the row is longer than {} MB; is a quote left open?", kLongestRowBytes >> 20));
    }
    if (stream_.read_into(text, std::max(kBlockBytes, text.size()))) {
      size = format_.whole_rows_size(text);
    } else if (text.empty()) {
      return std::nullopt;
    } else {
      size = text.size();
    }
  }
  rest_ = text.substr(size);
  text.resize(size);

  TextBlock block{.text = std::move(text), .first_line = next_line_};
  next_line_ += count_lines(block.text, layout_.line_end);
  block.stored_bytes = stream_.stored_bytes_read() - stored_bytes_read_;
  stored_bytes_read_ += block.stored_bytes;
  return block;
}

void require_utf8(std::string_view text, std::string_view file, int64_t first_line, char line_end) {
  arrow::util::InitializeUTF8();
  if (arrow::util::ValidateUTF8(text)) return;
  int64_t line = first_line;
  for (size_t end = text.find(line_end);
       end != std::string_view::npos && arrow::util::ValidateUTF8(text.substr(0, end));
       end = text.find(line_end)) {
    text.remove_prefix(end + 1);
    ++line;
  }
  fail_at_line(file, line,
               "the text is not UTF-8; convert the file, for example with `iconv -f WINDOWS-1252 -t UTF-8`");
}

}  // namespace bergy::ingest
