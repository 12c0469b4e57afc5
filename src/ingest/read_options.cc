#include "ingest/read_options.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/formatted.h"
#include "base/text.h"
#include "ingest/cell.h"
#include "ingest/files/text_stream.h"

namespace bergy::ingest {
namespace {

struct NumberOption {
  std::string_view name;
  std::optional<int64_t> LoadOptions::* value;
  int64_t least;
  int64_t most = 1'000'000;
};

constexpr std::array<NumberOption, 4> kNumberOptions{{{"header_line", &LoadOptions::header_line, 1},
                                                      {"data_line", &LoadOptions::data_line, 1},
                                                      {"skip_footer", &LoadOptions::skip_footer, 0},
                                                      {"years_from", &LoadOptions::years_from, 1000, 9900}}};

/// What a user gave for an option.
struct GivenWord {
  std::string_view name;
  std::string_view text;

  [[noreturn]] void refuse(std::string_view expected) const {
    throw InvalidInputError(formatted("`options.{}` takes {}, not {}", name, expected, quote_value(text)));
  }

  template <typename T>
  T among(std::initializer_list<std::pair<const char*, T>> choices) const {
    std::vector<std::string> words;
    for (const auto& [word, value] : choices) {
      if (equals_ignoring_case(text, word)) return value;
      words.push_back(formatted("'{}'", word));
    }
    refuse(join(words, " or "));
  }

  int64_t number(int64_t least, int64_t most) const {
    const std::optional<int64_t> value = parse_integer(text);
    if (!value || *value < least || *value > most)
      refuse(formatted("a whole number from {} to {}", least, most));
    return *value;
  }

  char delimiter() const {
    if (text == "tab" || text == "\\t") return '\t';
    if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) refuse("one ASCII character or 'tab'");
    return text[0];
  }

  int64_t milliseconds() const {
    if (text == "0") return 0;
    static const std::map<char, int64_t> kUnitMs{
        {'s', 1000}, {'m', 60'000}, {'h', 3'600'000}, {'d', 86'400'000}};
    const auto unit = kUnitMs.find(text.empty() ? '\0' : text.back());
    const int64_t count = parse_integer(text.substr(0, text.size() - 1)).value_or(-1);
    int64_t ms = 0;
    if (unit == kUnitMs.end() || count < 0 || __builtin_mul_overflow(count, unit->second, &ms))
      refuse("a time such as 90m, 12h or 30d, or 0");
    return ms;
  }
};

}  // namespace

Spelling ReadOptions::spelling() const {
  static const std::map<TimeUnit, std::optional<int64_t>> kNanos{
      {TimeUnit::kUnknown, std::nullopt},   {TimeUnit::kSeconds, 1'000'000'000},
      {TimeUnit::kMilliseconds, 1'000'000}, {TimeUnit::kMicroseconds, 1000},
      {TimeUnit::kNanoseconds, 1},          {TimeUnit::kExcel, std::nullopt}};
  return {.date_order = date_order,
          .decimal_mark = decimal_mark,
          .nanos_per_tick = kNanos.at(time_unit),
          .has_serial_dates = time_unit == TimeUnit::kExcel,
          .first_year = years_from,
          .has_percentages = percent};
}

void check_options(const LoadOptions& options) {
  // A value that was set directly must be one that some word gives.
  LoadOptions scratch;
  for (const NumberOption& number : kNumberOptions) {
    if (const auto value = options.*number.value)
      set_load_option(scratch, number.name, std::to_string(*value));
  }
  if (!options.encoding.empty()) set_load_option(scratch, "encoding", options.encoding);
  if (options.delimiter) set_load_option(scratch, "delimiter", {&*options.delimiter, 1});
  if (options.decimal_mark) set_load_option(scratch, "decimal_mark", {&*options.decimal_mark, 1});
  if (options.quote && *options.quote != '\0') set_load_option(scratch, "quote", {&*options.quote, 1});

  if (options.memory_limit < 0) throw InvalidInputError("`options.memory_limit` cannot be negative");
  if (options.overwrite && options.replace_where)
    throw InvalidInputError("`options.overwrite` replaces all rows, so it takes no `options.replace_where`");
  if ((options.overwrite || options.replace_where) && (options.upsert || options.new_files)) {
    throw InvalidInputError(
        "`options.overwrite` and `options.replace_where` go with neither `options.upsert` nor "
        "`options.new_files`");
  }
  if (options.write.progress && !options.write.progress->files.empty())
    throw InvalidInputError(
        "a load records its own files, so the progress of its write may only have values");
}

}  // namespace bergy::ingest

void bergy::set_load_option(LoadOptions& options, std::string_view name, std::string_view text) {
  using ingest::kNumberOptions;
  const ingest::GivenWord given{name, text};
  if (const auto* number = std::ranges::find(kNumberOptions, name, &ingest::NumberOption::name);
      number != kNumberOptions.end()) {
    options.*number->value = given.number(number->least, number->most);
  } else if (name == "format") {
    using enum InputFormat;
    options.format = given.among<InputFormat>({{"csv", kCsv},
                                               {"json", kJson},
                                               {"jsonl", kJson},
                                               {"xlsx", kXlsx},
                                               {"parquet", kParquet},
                                               {"orc", kOrc},
                                               {"avro", kAvro},
                                               {"debezium", kDebezium}});
  } else if (name == "encoding") {
    if (!ingest::is_known_encoding(std::string(text)))
      given.refuse("a name such as windows-1250 or shift_jis");
    options.encoding = text;
  } else if (name == "delimiter") {
    options.delimiter = given.delimiter();
  } else if (name == "quote") {
    options.quote = given.among<char>({{"\"", '"'}, {"'", '\''}, {"none", '\0'}});
  } else if (name == "escape") {
    options.escape = given.among<Escapes>({{"quoted", Escapes::kQuoted}, {"all", Escapes::kAll}});
  } else if (name == "totals") {
    options.totals = given.among<Totals>({{"skip", Totals::kSkip}, {"load", Totals::kLoad}});
  } else if (name == "date_order") {
    using enum DateOrder;
    options.date_order =
        given.among<DateOrder>({{"dmy", kDayFirst}, {"mdy", kMonthFirst}, {"ymd", kYearFirst}});
  } else if (name == "decimal_mark") {
    options.decimal_mark = given.among<char>({{".", '.'}, {",", ','}});
  } else if (name == "time_unit") {
    using enum TimeUnit;
    options.time_unit = given.among<TimeUnit>({{"s", kSeconds},
                                               {"ms", kMilliseconds},
                                               {"us", kMicroseconds},
                                               {"ns", kNanoseconds},
                                               {"excel", kExcel}});
  } else if (name != "missing_columns" && name != "remember") {
    throw InvalidInputError(
        formatted("a load has no option {} that takes a word", ingest::quote_value(name)));
  } else if (!options.upsert) {
    throw InvalidInputError(formatted("`options.{}` needs `options.upsert`", name));
  } else if (name == "remember") {
    options.upsert->remember_ms = given.milliseconds();
  } else {
    options.upsert->missing_columns =
        given.among<MissingColumns>({{"keep", MissingColumns::kKeep}, {"null", MissingColumns::kNull}});
  }
}
