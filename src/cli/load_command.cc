#include "cli/load_command.h"

#include <format>

#include "bergy/error.h"
#include "catalog/open.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/interrupt.h"
#include "cli/load_report.h"
#include "cli/progress_bar.h"
#include "format/text.h"
#include "ingest/files/text_stream.h"
#include "ingest/load.h"
#include "sql/workspace.h"

namespace bergy::cli {
namespace {

/// Of the memory limit, the percentage for rows that wait to be written. The rest reads and encodes.
constexpr int64_t kWriterPercent = 40;

/// Nothing for no text.
template <typename T>
std::optional<T> choose(std::string_view flag, const std::string& text,
                        std::initializer_list<std::pair<const char*, T>> choices) {
  if (text.empty()) return std::nullopt;
  std::vector<std::string> names;
  for (const auto& [name, value] : choices) {
    if (format::equals_ignoring_case(text, name)) return value;
    names.push_back(std::format("'{}'", name));
  }
  throw UsageError(std::format("{} takes {}, not '{}'", flag, format::join(names, " or "), text));
}

std::optional<char> parse_delimiter(const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() != 1 || text == "\"" || text == "\n" || text == "\r") {
    throw UsageError(
        std::format("--delimiter takes one ASCII character or 'tab', not '{}'", printable(text)));
  }
  return text[0];
}

ingest::Spelling spelling_of(const LoadFlags& flags) {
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
          .first_year = flags.first_year};
}

ingest::ReadOptions read_options(const LoadFlags& flags) {
  using ingest::InputFormat;
  if (!flags.encoding.empty() && !ingest::is_known_encoding(flags.encoding)) {
    throw UsageError(
        std::format("--encoding takes a name such as windows-1250 or shift_jis, not '{}'", flags.encoding));
  }
  return {.format = choose<InputFormat>("--format", flags.format,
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
          .sheet = flags.sheet,
          .delimiter = parse_delimiter(flags.delimiter),
          .header_line = flags.header_line,
          .data_line = flags.data_line,
          .footer_rows = flags.footer_rows,
          .column_names = split_list(flags.columns),
          .keeps_quoted = flags.keeps_quoted};
}

std::vector<PartitionTerm> parse_partitioning(const std::vector<std::string>& texts) {
  std::vector<PartitionTerm> terms;
  try {
    for (const std::string& text : split_list(texts)) terms.push_back(PartitionTerm::parse(text));
  } catch (const Error& error) {
    throw UsageError(std::format("--partition-by: {}", error.what()));
  }
  return terms;
}

ingest::LoadOptions load_options(const LoadFlags& flags) {
  ingest::LoadOptions options{
      .read = read_options(flags),
      .partition_by = parse_partitioning(flags.partition_by),
      .properties = parse_pairs("--property", flags.properties),
      .merge_schema = flags.merge_schema,
      .rejects = flags.rejects,
      .is_dry_run = flags.is_dry_run,
      .write = {
          .branch = flags.branch, .idempotency_key = flags.idempotency_key, .cancelled = is_interrupted}};
  for (const auto& [name, type] : parse_pairs("--type", split_list(flags.types))) {
    options.types.push_back({.name = name, .type = parse_type_flag(type)});
  }
  if (flags.upsert) {
    options.upsert = {.keys = split_list(flags.keys),
                      .operation_column = flags.operation_column,
                      .ordering_column = flags.ordering_column,
                      .equality_deletes = flags.equality_deletes};
  }
  if (const int64_t limit = parse_memory_limit(flags.memory_limit); limit > 0) {
    options.write.memory_limit = limit / 100 * kWriterPercent;
  }
  return options;
}

}  // namespace

void run_load(const LoadFlags& flags) {
  parse_table_name(flags.table);  // For its error.
  ingest::LoadOptions options = load_options(flags);
  sql::Workspace workspace(catalog::open(catalog_options(flags.catalog)), other_catalogs(flags.catalog, {}));
  const Identifier table = workspace.table_named(Namespace(flags.table).levels);

  const InterruptScope interrupts;
  ProgressBar bar;
  options.progress = [&bar](const ingest::Progress& progress) { bar.update(progress); };
  report_load(ingest::load(workspace.catalog(), table, flags.files, options), table.to_string(), flags);
}

}  // namespace bergy::cli
