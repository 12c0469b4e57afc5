#include "ingest/text/json_rows.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "ingest/text/json_parser.h"
#include "ingest/text/marks.h"
#include "ingest/values/words.h"
#include "ingest/variant_columns.h"

namespace bergy::ingest {
namespace {

constexpr size_t kNoEnd = std::string_view::npos;
constexpr std::string_view kBetweenValues = " \t\r\n,";

/// Just after the value that starts at `at`, going by brackets and quotes alone.
size_t end_of_value(std::string_view text, size_t at) {
  if (text[at] != '{' && text[at] != '[' && text[at] != '"') return text.find_first_of(",]\r\n", at + 1);
  Marks<6> marks(text.substr(at), {'"', '\\', '{', '[', '}', ']'});
  const size_t start = at;
  bool is_in_string = false;
  for (int64_t depth = 0; at < text.size(); at = start + marks.next(at + 1 - start)) {
    const char c = text[at];
    if (c == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      at += c == '\\' ? 1 : 0;
    } else if (c != '\\') {
      depth += c == '{' || c == '[' ? 1 : -1;
    }
    if (depth == 0 && !is_in_string) return at + 1;
  }
  return kNoEnd;
}

/// The length of the whole values at the start of the text, and their number.
std::pair<size_t, int64_t> whole_values(std::string_view text) {
  size_t size = 0;
  for (int64_t count = 0;; ++count) {
    const size_t start = text.find_first_not_of(kBetweenValues, size);
    const size_t end = start == kNoEnd ? kNoEnd : end_of_value(text, start);
    if (end == kNoEnd) return {size, count};
    size = end;
  }
}

/// Whether the first object goes on in the next line, rather than being cut short.
bool is_not_one_a_line(std::string_view text, char line_end) {
  const std::string_view line = trim(text.substr(0, text.find(line_end)));
  if (!line.starts_with('{') || end_of_value(line, 0) != kNoEnd) return false;
  const std::string_view rest = trim(text.substr(line.size()));
  return !rest.empty() && (!rest.starts_with('{') || line.ends_with('['));
}

class JsonFormat final : public TextFormat {
 public:
  JsonFormat(const SourceFile& file, const ReadOptions& options, MessageReader read_message)
      : TextFormat(file, options.encoding), options_(options), read_message_(std::move(read_message)) {
    const TextStart start = read_start(open());
    const std::string_view text = trim(start.text);
    // JSON has no line ends in its strings, so any that there is counts.
    layout_.line_end = text.find('\n') == kNoEnd && text.find('\r') != kNoEnd ? '\r' : '\n';
    if (is_not_one_a_line(text, layout_.line_end)) shape_ = Shape::kObjects;
    if (!text.starts_with('[')) return;
    shape_ = Shape::kArray;
    layout_.header_bytes = start.text.find('[') + 1;
    counts_items_ = text.find(layout_.line_end) == kNoEnd;
    if (counts_items_) layout_.unit = "item";
    if (!counts_items_)
      layout_.first_line += TextFormat::count_lines({start.text.data(), layout_.header_bytes});
  }

  size_t whole_rows_size(std::string_view text) const override {
    return shape_ == Shape::kLines ? text.rfind(layout_.line_end) + 1 : whole_values(text).first;
  }

  int64_t count_lines(std::string_view whole_rows) const override {
    if (!counts_items_) return TextFormat::count_lines(whole_rows);
    const auto [size, count] = whole_values(whole_rows);
    // A bare word ends only at what follows it.
    return count + (size < whole_rows.size() ? 1 : 0);
  }

  void for_each_row(TextBlock& block, const RowVisitor& visit,
                    const BadRowHandler& set_aside) const override {
    JsonParser parser(Limits(options_.memory_limit).json_values, reads_plain_values(options_) &&
                                                                     options_.rename_keys.empty() &&
                                                                     options_.variant_column.empty());
    KeyGatherer gatherer(options_);
    const bool is_all_utf8 = is_valid_utf8(block.text);
    const size_t only_size = block.is_first && block.is_last ? trim(block.text).size() : 0;
    const auto read = [&](std::string_view text, const Place& place) {
      // In a feed, `null` is a tombstone.
      if (text.empty() || (read_message_ && text == "null")) return;
      try {
        if (!is_all_utf8) require_utf8(text, "");
        if (!text.starts_with('{')) throw CellError(formatted("{} is not a JSON object", quote_value(text)));
        Cell& object = parser.parse(text);
        if (read_message_) return read_message_(object, [&](const Cell& row) { visit(row, place); });
        rename_members(object, options_.rename_keys);
        if (text.size() == only_size) note_wrapped_rows(object);
        visit(gatherer.row_of(object), place);
      } catch (const CellError& error) {
        set_aside({place, error, std::string(text)});
      }
    };
    shape_ == Shape::kLines ? for_each_line(block, read) : for_each_value(block, read);
  }

 private:
  enum class Shape : uint8_t { kLines, kObjects, kArray };
  using TextVisitor = std::function<void(std::string_view trimmed_text, const Place& place)>;

  void note_wrapped_rows(const Cell& only_row) const {
    for (const Cell& member : only_row.items) {
      if (member.kind != Cell::Kind::kList || member.items.empty() ||
          member.items[0].kind != Cell::Kind::kObject)
        continue;
      file_.notes().add(formatted(
          "the file is one object, and so one row; for the rows in {}, pipe it through `jq '.\"{}\"'`",
          quote_value(member.name), member.name));
    }
  }

  void for_each_line(const TextBlock& block, const TextVisitor& visit) const {
    std::string_view rest = block.text;
    for (Place place = place_of(block.first_line); !rest.empty(); ++place.number) {
      const std::string_view line = rest.substr(0, rest.find(layout_.line_end));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      visit(trimmed(line), place);
    }
  }

  void for_each_value(const TextBlock& block, const TextVisitor& visit) const {
    const std::string_view text = block.text;
    const bool must_close = shape_ == Shape::kArray && block.is_last;
    Place place = place_of(block.first_line);
    size_t counted = 0;
    for (size_t end = 0, start = 0; (start = text.find_first_not_of(kBetweenValues, end)) != kNoEnd;) {
      if (!counts_items_) place.number += TextFormat::count_lines(text.substr(counted, start - counted));
      counted = start;
      if (text[start] == ']' || text[start] == '}') {
        if (must_close && trim(text.substr(start)) == "]") return;
        fail_at(place, "",
                "this is not valid JSON: there is more text after the last bracket; a file holds one "
                "array of objects, or one object on each line");
      }
      end = end_of_value(text, start);
      if (end == kNoEnd && block.is_last)
        fail_at(place, "", "this is not valid JSON: the file ends inside this value");
      visit(trim(text.substr(start, end - start)), place);
      if (counts_items_) ++place.number;
    }
    if (must_close) fail_at(place, "", "the file ends before its array does; it may have been cut short");
  }

  const ReadOptions& options_;
  MessageReader read_message_;
  Shape shape_ = Shape::kLines;
  /// For an array on one line, where a line's number would not help.
  bool counts_items_ = false;
};

}  // namespace

void rename_members(Cell& object, const Properties& names) {
  for (const auto& [key, column] : names) {
    const auto member = std::ranges::find(object.items, key, &Cell::name);
    if (member != object.items.end()) member->name = column;
  }
}

std::unique_ptr<TextFormat> open_json(const SourceFile& file, const ReadOptions& options,
                                      MessageReader read_message) {
  return std::make_unique<JsonFormat>(file, options, std::move(read_message));
}

std::vector<std::string> first_json_texts(const SourceFile& file, const ReadOptions& options) {
  constexpr size_t kCount = 100;
  const std::string start = read_start({file, options.encoding}).text;
  std::vector<std::string> texts;
  for (size_t end = trim(start).starts_with('[') ? start.find('[') + 1 : 0, at = 0;
       texts.size() < kCount && (at = start.find_first_not_of(kBetweenValues, end)) != kNoEnd;) {
    end = end_of_value(start, at);
    texts.emplace_back(trim(start.substr(at, end - at)));
  }
  return texts;
}

}  // namespace bergy::ingest
