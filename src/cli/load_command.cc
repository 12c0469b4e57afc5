#include "cli/load_command.h"

#include <format>

#include "bergy/error.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/interrupt.h"
#include "cli/progress_bar.h"
#include "format/schema.h"
#include "format/text.h"
#include "ingest/load.h"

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

ingest::ReadOptions read_options(const LoadFlags& flags) {
  using ingest::DateOrder;
  using ingest::InputFormat;
  ingest::ReadOptions options{.delimiter = parse_delimiter(flags.delimiter),
                              .header_line = flags.header_line,
                              .column_names = split_list(flags.columns),
                              .null_texts = flags.null_texts};
  options.format = choose<InputFormat>("--format", flags.format,
                                       {{"csv", InputFormat::kCsv},
                                        {"jsonl", InputFormat::kJsonLines},
                                        {"parquet", InputFormat::kParquet},
                                        {"debezium", InputFormat::kDebezium}});
  options.spelling.date_order =
      choose<DateOrder>("--date-order", flags.date_order,
                        {{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}})
          .value_or(DateOrder::kUnknown);
  options.spelling.decimal_mark =
      choose<char>("--decimal-mark", flags.decimal_mark, {{".", '.'}, {",", ','}});
  options.spelling.nanos_per_tick = choose<int64_t>(
      "--time-unit", flags.time_unit, {{"s", 1'000'000'000}, {"ms", 1'000'000}, {"us", 1000}, {"ns", 1}});
  return options;
}

/// The specification's names, and SQL's where they differ.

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

void report(const ingest::LoadResult& result, const std::string& table, const LoadFlags& flags) {
  std::vector<std::string> columns;
  columns.reserve(result.new_columns.size());
  for (const Field& field : result.new_columns)
    columns.push_back(printable(field.name + " " + field.type.to_string()));
  if (!columns.empty()) {
    print_note(std::format("{} {} ({})", result.created ? "created" : "added columns to", table,
                           format::join(columns, ", ")));
  }

  const WriteResult& written = result.written;
  const std::string target = flags.branch.empty() ? table : std::format("{}, branch {}", table, flags.branch);
  if (written.already_applied) {
    print_note(std::format("loaded nothing: {} already has the idempotency key '{}'", target,
                           flags.idempotency_key));
  } else if (flags.upsert && flags.equality_deletes) {
    print_note(std::format("upserted {} into {}, {} deleted",
                           count_of(written.rows_inserted + written.rows_updated, "row"), target,
                           count_of(written.rows_deleted, "key")));
  } else if (flags.upsert) {
    print_note(std::format("upserted into {}: {} inserted, {} updated, {} deleted", target,
                           count_of(written.rows_inserted, "row"), count_of(written.rows_updated, "row"),
                           count_of(written.rows_deleted, "row")));
  } else {
    print_note(std::format("loaded {} into {} as {}", count_of(written.rows_inserted, "row"), target,
                           count_of(written.files_added, "file")));
  }
}

}  // namespace

void run_load(const LoadFlags& flags) {
  const Identifier table = parse_table_name(flags.table);
  ingest::LoadOptions options = load_options(flags);
  Catalog catalog = open_catalog(catalog_options(flags.catalog));

  const InterruptScope interrupts;
  ProgressBar bar;
  options.progress = [&bar](const ingest::Progress& progress) { bar.update(progress); };
  report(ingest::load(catalog, table, flags.files, options), table.to_string(), flags);
}

}  // namespace bergy::cli
