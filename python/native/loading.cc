// Binds the loader. python/bergy/loading.py names its options.
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/schemas.h"
#include "ingest/files/text_stream.h"
#include "ingest/load.h"
#include "native/handles.h"
#include "native/values.h"

namespace bergy::python {
namespace {

/// Reads the options that were given, and refuses a value of the wrong kind by the option's name.
class GivenOptions {
 public:
  explicit GivenOptions(nb::dict options) : options_(std::move(options)) {}

  template <typename T>
  std::optional<T> find(const char* name, std::string_view kind) const {
    if (!options_.contains(name)) return std::nullopt;
    T value{};
    if (!nb::try_cast(options_[name], value)) refuse(name, kind);
    return value;
  }

  bool flag(const char* name) const { return find<bool>(name, "True or False").value_or(false); }
  Names names(const char* name) const { return find<Names>(name, "a list of texts").value_or(Names()); }
  Properties pairs(const char* name) const {
    return find<Properties>(name, "a mapping of texts").value_or(Properties());
  }

  std::string text(const char* name) const {
    const std::optional<std::string> value = find<std::string>(name, "text");
    if (value == "") refuse(name, "text that is not empty");
    return value.value_or("");
  }

  std::optional<int64_t> number(const char* name, int64_t least, int64_t most) const {
    const std::string kind = formatted("a whole number from {} to {}", least, most);
    const std::optional<int64_t> value = find<int64_t>(name, kind);
    if (value && (*value < least || *value > most)) refuse(name, kind);
    return value;
  }

  template <typename T>
  std::optional<T> choice(const char* name, std::initializer_list<std::pair<const char*, T>> choices) const {
    const std::string given = text(name);
    if (given.empty()) return std::nullopt;
    Names words;
    for (const auto& [word, value] : choices) {
      if (given == word) return value;
      words.push_back(formatted("'{}'", word));
    }
    refuse(name, join(words, " or "));
  }

  [[noreturn]] void refuse(const char* name, std::string_view kind) const {
    throw InvalidInputError(formatted("{} is {}, and not {}", name, kind, nb::repr(options_[name]).c_str()));
  }

 private:
  nb::dict options_;
};

ingest::Spelling spelling_from(const GivenOptions& given) {
  using ingest::DateOrder;
  constexpr int64_t kSpreadsheetDays = 0;
  const std::optional<int64_t> unit = given.choice<int64_t>(
      "time_unit",
      {{"s", 1'000'000'000}, {"ms", 1'000'000}, {"us", 1000}, {"ns", 1}, {"excel", kSpreadsheetDays}});
  const std::optional<DateOrder> order = given.choice<DateOrder>(
      "date_order",
      {{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}, {"ymd", DateOrder::kYearFirst}});
  return {.date_order = order.value_or(DateOrder::kUnknown),
          .decimal_mark = given.choice<char>("decimal_mark", {{".", '.'}, {",", ','}}),
          .nanos_per_tick = unit == kSpreadsheetDays ? std::nullopt : unit,
          .has_serial_dates = unit == kSpreadsheetDays,
          .first_year = given.number("years_from", 1000, 9900),
          .has_percentages = given.flag("percent")};
}

std::optional<char> delimiter_from(const GivenOptions& given) {
  const std::string text = given.text("delimiter");
  if (text.empty()) return std::nullopt;
  if (text.size() != 1 || text.find_first_of("\"\r\n") == 0)
    given.refuse("delimiter", "one ASCII character, other than a quote or a line's end");
  return text[0];
}

ingest::ReadOptions read_options_from(const GivenOptions& given) {
  using ingest::Escapes;
  using ingest::InputFormat;
  using ingest::Totals;
  constexpr int64_t kMostLines = 1'000'000;
  const std::string encoding = given.text("encoding");
  if (!encoding.empty() && !ingest::is_known_encoding(encoding))
    given.refuse("encoding", "a name such as windows-1250 or shift_jis");
  return {.format = given.choice<InputFormat>("format", {{"csv", InputFormat::kCsv},
                                                         {"json", InputFormat::kJson},
                                                         {"jsonl", InputFormat::kJson},
                                                         {"xlsx", InputFormat::kXlsx},
                                                         {"parquet", InputFormat::kParquet},
                                                         {"orc", InputFormat::kOrc},
                                                         {"avro", InputFormat::kAvro},
                                                         {"debezium", InputFormat::kDebezium}}),
          .encoding = encoding,
          .spelling = spelling_from(given),
          .null_texts = given.names("null"),
          .ignored_columns = given.names("ignore"),
          .trims = given.flag("trim"),
          .file_column = given.text("file_column"),
          .has_folder_columns = !given.flag("no_folder_columns"),
          .renamed_keys = given.pairs("rename_keys"),
          .source_tables = given.names("source_table"),
          .memory_limit = given.number("memory_limit", 1, INT64_MAX).value_or(0),
          .sheet = given.text("sheet"),
          .delimiter = delimiter_from(given),
          .header_line = given.number("header_line", 1, kMostLines),
          .data_line = given.number("data_line", 1, kMostLines),
          .footer_rows = given.number("skip_footer", 0, kMostLines),
          .column_names = given.names("columns"),
          .keeps_quoted = given.flag("keep_quoted"),
          .quote = given.choice<char>("quote", {{"\"", '"'}, {"'", '\''}, {"none", '\0'}}),
          .escapes = given.choice<Escapes>("escape", {{"quoted", Escapes::kQuoted}, {"all", Escapes::kAll}})
                         .value_or(Escapes::kNone),
          .totals = given.choice<Totals>("totals", {{"skip", Totals::kSkip}, {"load", Totals::kLoad}})
                        .value_or(Totals::kRefuse),
          .fills_merged = given.flag("fill_merged")};
}

nb::dict types_by_name(const std::vector<Field>& fields) {
  nb::dict types;
  for (const Field& field : fields) types[nb::cast(field.name)] = field.type.to_string();
  return types;
}

/// Texts from a file need not be UTF-8.
nb::object readable(const std::string& text) {
  return to_bytes(text).attr("decode")("utf-8", "backslashreplace");
}

nb::tuple readable(const Names& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(readable(text));
  return nb::tuple(list);
}

/// The fields of `bergy.loading.LoadResult`.
nb::dict load_result_fields(const ingest::LoadResult& result) {
  nb::dict fields;
  fields["rows_inserted"] = result.written.rows_inserted;
  fields["rows_updated"] = result.written.rows_updated;
  fields["rows_deleted"] = result.written.rows_deleted;
  fields["already_applied"] = result.written.already_applied;
  fields["rows_unchanged"] = result.written.rows_unchanged;
  fields["rows_outdated"] = result.written.rows_outdated;
  fields["created"] = result.created;
  fields["new_columns"] = types_by_name(result.new_columns);
  fields["files_read"] = result.files_read;
  fields["files_skipped"] = result.files_skipped;
  fields["changed_files"] = readable(result.changed_files);
  fields["rows_read"] = result.rows_read;
  fields["rows_rejected"] = result.rows_rejected;
  fields["first_rejection"] = readable(result.first_rejection);
  fields["notes"] = readable(result.notes);
  fields["columns"] = types_by_name(result.columns);
  nb::list rows;
  for (const Names& row : result.first_rows) rows.append(readable(row));
  fields["first_rows"] = nb::tuple(rows);
  return fields;
}

nb::dict load_files(Catalog& catalog, const Names& table, const std::vector<nb::bytes>& paths, nb::dict plain,
                    nb::handle replaced_rows, nb::handle upsert, nb::handle write) {
  const Interrupts interrupts;
  const GivenOptions given(std::move(plain));
  ingest::LoadOptions options{.read = read_options_from(given),
                              .properties = given.pairs("properties"),
                              .merge_schema = given.flag("merge_schema"),
                              .only_new_files = given.flag("new_files"),
                              .rejects = given.text("rejects"),
                              .is_dry_run = given.flag("dry_run"),
                              .write = write_options_from(write, interrupts)};
  for (const auto& [name, type] : given.pairs("types")) {
    try {
      options.types.push_back({.name = name, .type = parse_type(type)});
    } catch (const Error&) {
      given.refuse("types", "a mapping to types such as string, long, double, decimal(12,2) or timestamp");
    }
  }
  for (const std::string& term : given.names("partition_by"))
    options.partition_by.push_back(PartitionTerm::parse(term));
  if (!replaced_rows.is_none()) options.replaced_rows = expression_from(replaced_rows);
  if (!upsert.is_none()) options.upsert = upsert_options_from(upsert);
  Names files;
  for (const nb::bytes& path : paths) files.emplace_back(view_of(path));
  return load_result_fields(
      call([&] { return ingest::load(catalog, identifier_from(table), files, options); }, interrupts));
}

}  // namespace

void bind_loading(nb::module_& module) {
  module.def("load_files", load_files, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg());
}

}  // namespace bergy::python
