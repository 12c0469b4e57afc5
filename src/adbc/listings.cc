#include "adbc/listings.h"

#include <arrow-adbc/adbc.h>
#include <arrow/api.h>
#include <arrow/util/config.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "sql/client/objects.h"
#include "sql/dialect/type_names.h"

namespace bergy::adbc {
namespace {

using arrow::field;
using data::check;

constexpr const char* kTableType = "TABLE";
constexpr const char* kViewType = "VIEW";

bool is_like(const std::optional<std::string>& pattern, const std::string& name) {
  if (!pattern) return true;
  std::string wildcards;
  for (const char c : *pattern) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') wildcards += '\\';
    wildcards += c == '%' ? '*' : (c == '_' ? '?' : c);
  }
  return fnmatch(wildcards.c_str(), name.c_str(), 0) == 0;
}

std::shared_ptr<arrow::DataType> list_of_structs(const arrow::FieldVector& members) {
  return arrow::list(arrow::struct_(members));
}

std::shared_ptr<arrow::DataType> columns_type() {
  return list_of_structs(
      {field("column_name", arrow::utf8(), false), field("ordinal_position", arrow::int32()),
       field("remarks", arrow::utf8()), field("xdbc_data_type", arrow::int16()),
       field("xdbc_type_name", arrow::utf8()), field("xdbc_column_size", arrow::int32()),
       field("xdbc_decimal_digits", arrow::int16()), field("xdbc_num_prec_radix", arrow::int16()),
       field("xdbc_nullable", arrow::int16()), field("xdbc_column_def", arrow::utf8()),
       field("xdbc_sql_data_type", arrow::int16()), field("xdbc_datetime_sub", arrow::int16()),
       field("xdbc_char_octet_length", arrow::int32()), field("xdbc_is_nullable", arrow::utf8()),
       field("xdbc_scope_catalog", arrow::utf8()), field("xdbc_scope_schema", arrow::utf8()),
       field("xdbc_scope_table", arrow::utf8()), field("xdbc_is_autoincrement", arrow::boolean()),
       field("xdbc_is_generatedcolumn", arrow::boolean())});
}

std::shared_ptr<arrow::DataType> catalogs_type() {
  const auto usage = list_of_structs(
      {field("fk_catalog", arrow::utf8()), field("fk_db_schema", arrow::utf8()),
       field("fk_table", arrow::utf8(), false), field("fk_column_name", arrow::utf8(), false)});
  const auto constraints = list_of_structs(
      {field("constraint_name", arrow::utf8()), field("constraint_type", arrow::utf8(), false),
       field("constraint_column_names", arrow::list(arrow::utf8()), false),
       field("constraint_column_usage", usage)});
  const auto tables =
      list_of_structs({field("table_name", arrow::utf8(), false), field("table_type", arrow::utf8(), false),
                       field("table_columns", columns_type()), field("table_constraints", constraints)});
  const auto schemas =
      list_of_structs({field("db_schema_name", arrow::utf8()), field("db_schema_tables", tables)});
  return arrow::struct_({field("catalog_name", arrow::utf8()), field("catalog_db_schemas", schemas)});
}

/// Adds one struct to a builder of them. The members that it is not given are NULL.
class StructRow {
 public:
  explicit StructRow(arrow::ArrayBuilder& structs) : builder_(static_cast<arrow::StructBuilder&>(structs)) {
    check(builder_.Append());
  }

  StructRow& set(const std::string& name, const std::string& text) {
    return set<arrow::StringBuilder>(name, text);
  }

  template <typename Builder, typename Content>
  StructRow& set(const std::string& name, const Content& content) {
    check(static_cast<Builder&>(member(name)).Append(content));
    return *this;
  }

  /// Gives the builder of the list's items.
  arrow::ArrayBuilder& start_list(const std::string& name) {
    auto& list = static_cast<arrow::ListBuilder&>(member(name));
    check(list.Append());
    return *list.value_builder();
  }

  void end() {
    for (int i = 0; i < builder_.num_fields(); ++i) {
      if (builder_.child(i)->length() < builder_.length()) check(builder_.child(i)->AppendNull());
    }
  }

 private:
  arrow::ArrayBuilder& member(const std::string& name) {
    return *builder_.child(static_cast<const arrow::StructType&>(*type_).GetFieldIndex(name));
  }

  arrow::StructBuilder& builder_;
  std::shared_ptr<arrow::DataType> type_ = builder_.type();
};

class ObjectLister {
 public:
  ObjectLister(sql::Session& session, const ObjectSearch& search) : session_(session), search_(search) {}

  void add_catalog(arrow::ArrayBuilder& catalogs, const std::string& name) {
    StructRow row(catalogs);
    row.set("catalog_name", name);
    if (search_.depth != ADBC_OBJECT_DEPTH_CATALOGS) {
      arrow::ArrayBuilder& schemas = row.start_list("catalog_db_schemas");
      const size_t own_levels_from = name == current_ ? 0 : 1;
      for (const Namespace& parent : sql::namespaces_in(session_, name))
        add_schema(schemas, parent, join(std::span(parent.levels).subspan(own_levels_from), "."));
    }
    row.end();
  }

  const std::string& current_catalog() const { return current_; }

 private:
  void add_schema(arrow::ArrayBuilder& schemas, const Namespace& parent, const std::string& name) {
    if (!is_like(search_.schema, name)) return;
    StructRow row(schemas);
    row.set("db_schema_name", name);
    if (search_.depth != ADBC_OBJECT_DEPTH_DB_SCHEMAS) {
      arrow::ArrayBuilder& tables = row.start_list("db_schema_tables");
      for (const sql::ListedRelation& relation : sql::relations_in(session_, parent.levels))
        add_table(tables, relation);
    }
    row.end();
  }

  void add_table(arrow::ArrayBuilder& tables, const sql::ListedRelation& relation) {
    const std::string type = relation.is_view ? kViewType : kTableType;
    const auto is_type = [&](const std::string& wanted) { return equals_ignoring_case(wanted, type); };
    if (!is_like(search_.table, relation.name.name) ||
        (search_.table_types && std::ranges::none_of(*search_.table_types, is_type)))
      return;
    std::optional<sql::DescribedRelation> described;
    if (search_.depth != ADBC_OBJECT_DEPTH_TABLES) {
      sql::Name name = relation.name.parent.levels;
      name.push_back(relation.name.name);
      described = sql::describe_relation(session_, name);
      if (!described) return;  // It was dropped meanwhile.
    }
    StructRow row(tables);
    row.set("table_name", relation.name.name).set("table_type", type);
    if (described) {
      add_columns(row.start_list("table_columns"), described->schema);
      add_key(row.start_list("table_constraints"), described->schema);
    }
    row.end();
  }

  void add_columns(arrow::ArrayBuilder& columns, const Schema& schema) const {
    int32_t position = 0;
    for (const Field& column : schema.fields) {
      ++position;
      if (!is_like(search_.column, column.name)) continue;
      StructRow row(columns);
      row.set("column_name", column.name)
          .set<arrow::Int32Builder>("ordinal_position", position)
          .set("xdbc_type_name", sql::type_name(column.type))
          .set<arrow::Int16Builder>("xdbc_nullable", static_cast<int16_t>(column.required ? 0 : 1))
          .set("xdbc_is_nullable", column.required ? "NO" : "YES");
      if (!column.doc.empty()) row.set("remarks", column.doc);
      if (column.type.kind() == TypeKind::kDecimal) {
        row.set<arrow::Int32Builder>("xdbc_column_size", column.type.precision())
            .set<arrow::Int16Builder>("xdbc_decimal_digits", static_cast<int16_t>(column.type.scale()));
      }
      row.end();
    }
  }

  static void add_key(arrow::ArrayBuilder& constraints, const Schema& schema) {
    if (schema.identifier_field_ids.empty()) return;
    StructRow row(constraints);
    auto& names = static_cast<arrow::StringBuilder&>(
        row.set("constraint_type", "PRIMARY KEY").start_list("constraint_column_names"));
    for (const int32_t id : schema.identifier_field_ids) check(names.Append(full_name(schema, id)));
    row.end();
  }

  sql::Session& session_;
  const ObjectSearch& search_;
  std::string current_ = sql::current_catalog_name(session_);
};

}  // namespace

data::BatchPtr list_info(std::optional<std::span<const uint32_t>> codes) {
  enum Member : int8_t { kText, kBoolean, kLong };
  const std::map<uint32_t, Value> known = {{ADBC_INFO_VENDOR_NAME, "bergy"},
                                           {ADBC_INFO_VENDOR_VERSION, BERGY_VERSION},
                                           {ADBC_INFO_VENDOR_ARROW_VERSION, ARROW_VERSION_STRING},
                                           {ADBC_INFO_VENDOR_SQL, true},
                                           {ADBC_INFO_VENDOR_SUBSTRAIT, false},
                                           {ADBC_INFO_DRIVER_NAME, "ADBC bergy driver"},
                                           {ADBC_INFO_DRIVER_VERSION, BERGY_VERSION},
                                           {ADBC_INFO_DRIVER_ARROW_VERSION, ARROW_VERSION_STRING},
                                           {ADBC_INFO_DRIVER_ADBC_VERSION, ADBC_VERSION_1_1_0}};
  const auto type = arrow::dense_union(
      {field("string_value", arrow::utf8()), field("bool_value", arrow::boolean()),
       field("int64_value", arrow::int64()), field("int32_bitmask", arrow::int32()),
       field("string_list", arrow::list(arrow::utf8())),
       field("int32_to_int32_list_map", arrow::map(arrow::int32(), arrow::list(arrow::int32())))});
  arrow::UInt32Builder names;
  const auto builder = data::unwrap(arrow::MakeBuilder(type));
  auto& values = static_cast<arrow::DenseUnionBuilder&>(*builder);
  for (const auto& [code, value] : known) {
    if (codes && std::ranges::count(*codes, code) == 0) continue;
    const Member member = value.is_bytes() ? kText : (value.is_bool() ? kBoolean : kLong);
    check(names.Append(code));
    check(values.Append(member));
    data::append_value(*values.child(member), value,
                       std::array{types::string(), types::boolean(), types::int64()}[member]);
  }
  const int64_t count = names.length();
  return arrow::RecordBatch::Make(
      arrow::schema({field("info_name", arrow::uint32(), false), field("info_value", type)}), count,
      {data::unwrap(names.Finish()), data::unwrap(values.Finish())});
}

data::BatchPtr list_table_types() {
  const std::vector<Value> names = {kTableType, kViewType};
  return arrow::RecordBatch::Make(arrow::schema({field("table_type", arrow::utf8(), false)}),
                                  std::ssize(names), {data::array_of(names, types::string())});
}

data::BatchPtr list_objects(sql::Session& session, const ObjectSearch& search) {
  const auto catalogs = data::unwrap(arrow::MakeBuilder(catalogs_type()));
  ObjectLister lister(session, search);
  for (const std::string& name : sql::catalog_names(session)) {
    const bool is_asked_for =
        search.catalog || search.depth == ADBC_OBJECT_DEPTH_CATALOGS || name == lister.current_catalog();
    if (is_asked_for && is_like(search.catalog, name)) lister.add_catalog(*catalogs, name);
  }
  return data::unwrap(arrow::RecordBatch::FromStructArray(data::unwrap(catalogs->Finish())));
}

}  // namespace bergy::adbc
