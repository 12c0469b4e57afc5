#include "cli/load/read_flags.h"

#include "base/formatted.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/output/display.h"
#include "ingest/files/text_stream.h"

namespace bergy::cli {
namespace {

/// Nothing for no text.
template <typename T>
std::optional<T> choose(std::string_view flag, const std::string& text,
                        std::initializer_list<std::pair<const char*, T>> choices) {
  if (text.empty()) return std::nullopt;
  std::vector<std::string> names;
  for (const auto& [name, value] : choices) {
    if (equals_ignoring_case(text, name)) return value;
    names.push_back(formatted("'{}'", name));
  }
  throw UsageError(formatted("{} takes {}, not '{}'", flag, join(names, " or "), text));
}

std::optional<char> parse_delimiter(const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() != 1 || text == "\"" || text == "\n" || text == "\r") {
    throw UsageError(formatted("--delimiter takes one ASCII character or 'tab', not '{}'", printable(text)));
  }
  return text[0];
}

std::optional<char> parse_quote(const std::string& text) {
  return choose<char>("--quote", text, {{"\"", '"'}, {"'", '\''}, {"none", '\0'}});
}

ingest::Spelling spelling_of(const ReadFlags& flags) {
  using ingest::DateOrder;
  // Spreadsheets count days, and the parts of one.
  constexpr int64_t kDays = 0;
  const std::optional<int64_t> unit =
      choose<int64_t>("--time-unit", flags.time_unit,
                      {{"s", 1'000'000'000}, {"ms", 1'000'000}, {"us", 1000}, {"ns", 1}, {"excel", kDays}});
  const std::optional<DateOrder> order = choose<DateOrder>(
      "--date-order", flags.date_order,
      {{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}, {"ymd", DateOrder::kYearFirst}});
  return {.date_order = order.value_or(DateOrder::kUnknown),
          .decimal_mark = choose<char>("--decimal-mark", flags.decimal_mark, {{".", '.'}, {",", ','}}),
          .nanos_per_tick = unit == kDays ? std::nullopt : unit,
          .has_serial_dates = unit == kDays,
          .first_year = flags.first_year,
          .has_percentages = flags.has_percentages};
}

}  // namespace

ingest::ReadOptions read_options(const ReadFlags& flags) {
  using ingest::Escapes;
  using ingest::InputFormat;
  using ingest::Totals;
  const Properties renamed_keys = parse_pairs("--rename-key", flags.renamed_keys);
  if (!flags.encoding.empty() && !ingest::is_known_encoding(flags.encoding)) {
    throw UsageError(
        formatted("--encoding takes a name such as windows-1250 or shift_jis, not '{}'", flags.encoding));
  }
  return {
      .format = choose<InputFormat>("--format", flags.format,
                                    {{"csv", InputFormat::kCsv},
                                     {"json", InputFormat::kJson},
                                     {"jsonl", InputFormat::kJson},
                                     {"xlsx", InputFormat::kXlsx},
                                     {"parquet", InputFormat::kParquet},
                                     {"orc", InputFormat::kOrc},
                                     {"avro", InputFormat::kAvro},
                                     {"debezium", InputFormat::kDebezium}}),
      .encoding = flags.encoding,
      .spelling = spelling_of(flags),
      .null_texts = flags.null_texts,
      .ignored_columns = split_list(flags.ignored_columns),
      .trims = flags.trims,
      .file_column = flags.file_column,
      .has_folder_columns = !flags.has_no_folder_columns,
      .renamed_keys = {renamed_keys.begin(), renamed_keys.end()},
      .source_tables = split_list(flags.source_tables),
      .sheet = flags.sheet,
      .delimiter = parse_delimiter(flags.delimiter),
      .header_line = flags.header_line,
      .data_line = flags.data_line,
      .footer_rows = flags.footer_rows,
      .column_names = split_list(flags.columns),
      .keeps_quoted = flags.keeps_quoted,
      .quote = parse_quote(flags.quote),
      .escapes =
          choose<Escapes>("--escape", flags.escape, {{"quoted", Escapes::kQuoted}, {"all", Escapes::kAll}})
              .value_or(Escapes::kNone),
      .totals = choose<Totals>("--totals", flags.totals, {{"skip", Totals::kSkip}, {"load", Totals::kLoad}})
                    .value_or(Totals::kRefuse),
      .fills_merged = flags.fills_merged};
}

}  // namespace bergy::cli
