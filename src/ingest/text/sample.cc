#include "ingest/text/sample.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"

namespace bergy::ingest {
namespace {

constexpr size_t kSampledRows = 60;
constexpr std::string_view kDelimiters = ",\t;|";

}  // namespace

size_t SampleRow::filled() const { return cells.size() - static_cast<size_t>(std::ranges::count(cells, "")); }

std::pair<size_t, size_t> usual_width(const Sample& sample, size_t fewest) {
  std::map<size_t, size_t> counts;
  for (const SampleRow& row : sample) ++counts[row.cells.size()];
  std::pair<size_t, size_t> usual;
  for (const SampleRow& row : sample) {
    const size_t width = row.cells.size();
    if (width >= fewest && counts[width] > usual.second) usual = {width, counts[width]};
  }
  return usual;
}

Sample take_sample(std::string_view text, bool is_whole, CsvDialect dialect, int64_t first_line) {
  CsvTokenizer tokenizer(text, dialect, first_line);
  Sample sample;
  std::vector<CsvField> fields;
  bool follows_empty_row = false;
  while (sample.size() < kSampledRows && tokenizer.offset() < text.size()) {
    SampleRow row{.line = tokenizer.line()};
    row.fault = tokenizer.next(fields);
    if (row.fault) fields = {{"?"}};
    row.cells.reserve(fields.size());
    for (const CsvField& field : fields) row.cells.emplace_back(trim(field.text));
    row.is_all_quoted = std::ranges::all_of(fields, &CsvField::quoted);
    row.has_space_after_delimiters =
        fields.size() > 1 && std::all_of(fields.begin() + 1, fields.end(), [](const CsvField& field) {
          return !field.quoted && field.text.starts_with(' ');
        });
    row.end_offset = tokenizer.offset();
    row.end_line = tokenizer.line();
    if (!is_whole && row.end_offset == text.size()) break;
    row.follows_empty_row = std::exchange(follows_empty_row, row.filled() == 0);
    if (!follows_empty_row) sample.push_back(std::move(row));
  }
  return sample;
}

char detect_delimiter(std::string_view text, bool is_whole, CsvDialect dialect, bool may_have_title) {
  char best = kDelimiters.front();
  std::tuple<size_t, bool, bool, size_t> best_score;
  for (const char delimiter : kDelimiters) {
    if (text.find(delimiter) == std::string_view::npos) continue;
    dialect.delimiter = delimiter;
    const Sample sample = take_sample(text, is_whole, dialect, 1);
    const auto [width, count] = usual_width(sample, 2);
    if (count == 0) continue;
    const auto first =
        std::ranges::find(sample, width, [](const SampleRow& row) { return row.cells.size(); });
    const bool cuts_first_row = sample[0].cells.size() > 1;
    const bool cuts_table =
        may_have_title && count > 1 && 2 * count > static_cast<size_t>(sample.end() - first);
    if (!cuts_first_row && !cuts_table) continue;
    // A comma is the likeliest to be part of a value.
    const std::tuple score(count, first == sample.begin(), delimiter != ',', width);
    if (score > best_score) std::tie(best, best_score) = std::pair(delimiter, score);
  }
  return best;
}

}  // namespace bergy::ingest
