// Binds the loader. python/bergy/loading.py names its options.
#include "bergy/load.h"
#include "bergy/spec/schemas.h"
#include "native/given_options.h"
#include "native/handles.h"
#include "native/values.h"

namespace bergy::python {

LoadOptions load_options_from(const GivenOptions& given) {
  LoadOptions options{.properties = given.pairs("properties"),
                      .merge_schema = given.flag("merge_schema"),
                      .overwrite = given.flag("overwrite"),
                      .new_files = given.flag("new_files"),
                      .dry_run = given.flag("dry_run"),
                      .rejects = given.text("rejects"),
                      .memory_limit = given.find<int64_t>("memory_limit", "a whole number").value_or(0),
                      .source_table = given.names("source_table"),
                      .sheet = given.text("sheet"),
                      .columns = given.names("columns"),
                      .ignore = given.names("ignore"),
                      .rename_keys = given.pairs("rename_keys"),
                      .variant_column = given.text("variant_column"),
                      .file_column = given.text("file_column"),
                      .no_folder_columns = given.flag("no_folder_columns"),
                      .null = given.names("null"),
                      .trim = given.flag("trim"),
                      .keep_quoted = given.flag("keep_quoted"),
                      .fill_merged = given.flag("fill_merged"),
                      .percent = given.flag("percent"),
                      .reword = with_arguments};
  for (const char* name : {"format", "encoding", "delimiter", "quote", "escape", "totals", "date_order",
                           "decimal_mark", "time_unit"}) {
    if (const std::string word = given.text(name); !word.empty()) set_load_option(options, name, word);
  }
  for (const char* name : {"header_line", "data_line", "skip_footer", "years_from"}) {
    if (const std::optional<int64_t> number = given.find<int64_t>(name, "a whole number"))
      set_load_option(options, name, std::to_string(*number));
  }
  for (const auto& [name, type] : given.pairs("types")) {
    try {
      options.types.push_back({.name = name, .type = parse_type(type)});
    } catch (const Error&) {
      given.refuse("types", "a mapping to types such as string, long, double, decimal(12,2) or timestamp");
    }
  }
  for (const std::string& term : given.names("partition_by"))
    options.partition_by.push_back(PartitionTerm::parse(term));
  return options;
}

namespace {

nb::dict types_by_name(const std::vector<Field>& fields) {
  nb::dict types;
  for (const Field& field : fields) types[nb::cast(field.name)] = field.type.to_string();
  return types;
}

nb::tuple all_readable(const Names& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(readable(text));
  return nb::tuple(list);
}

/// The fields of `bergy.loading.LoadResult`.
nb::dict load_result_fields(const LoadResult& result) {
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
  fields["changed_files"] = all_readable(result.changed_files);
  fields["rows_read"] = result.rows_read;
  fields["rows_rejected"] = result.rows_rejected;
  fields["first_rejection"] = readable(result.first_rejection);
  fields["notes"] = all_readable(result.notes);
  fields["columns"] = types_by_name(result.columns);
  nb::list rows;
  for (const Names& row : result.first_rows) rows.append(all_readable(row));
  fields["first_rows"] = nb::tuple(rows);
  return fields;
}

nb::dict load_files(Catalog& catalog, const Names& table, const std::vector<nb::bytes>& paths, nb::dict plain,
                    nb::handle replace_where, nb::handle upsert, nb::handle write) {
  const Interrupts interrupts;
  LoadOptions options = load_options_from(GivenOptions(std::move(plain)));
  options.write = write_options_from(write, interrupts);
  if (!replace_where.is_none()) options.replace_where = expression_from(replace_where);
  if (!upsert.is_none()) options.upsert = upsert_options_from(upsert);
  Names files;
  for (const nb::bytes& path : paths) files.emplace_back(view_of(path));
  return load_result_fields(
      call([&] { return load(catalog, identifier_from(table), files, options); }, interrupts));
}

}  // namespace

void bind_loading(nb::module_& module) {
  module.def("load_files", load_files, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg());
}

}  // namespace bergy::python
