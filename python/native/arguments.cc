#include "native/arguments.h"

#include <arrow/api.h>

#include <map>
#include <optional>

#include "base/formatted.h"
#include "base/time/calendar.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"

namespace bergy::python {
namespace {

class ArgumentConverter {
 public:
  sql::Argument convert(nb::handle value) {
    sql::Argument argument;
    if (convert_common(value, argument.typed)) return argument;
    const nb::object described = describe_(value);
    if (convert_common(described, argument.typed)) return argument;
    const auto form = nb::cast<std::string>(described[0]);
    const nb::object content = described[1];
    if (form == "interval") {
      argument = {{types::int64(), nb::cast<int64_t>(content)}, sql::Argument::Form::kInterval};
    } else if (form == "list") {
      argument.form = sql::Argument::Form::kList;
      for (const nb::handle item : content) argument.items.push_back(convert(item));
    } else if (form == "struct") {
      argument.form = sql::Argument::Form::kStruct;
      for (const nb::handle member : content)
        argument.items.emplace_back(convert(nb::object(member[1]))).name = nb::cast<std::string>(member[0]);
    } else {
      const Type type = parse_type(form);
      argument.typed = {type, parse_value(nb::cast<std::string>(content), type)};
    }
    return argument;
  }

  /// False for any other class, subclasses included.
  bool convert_common(nb::handle value, sql::TypedValue& out) const {
    PyObject* object = value.ptr();
    if (value.is_none()) {
      out = {};
    } else if (PyLong_CheckExact(object)) {
      int overflow = 0;
      const int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
      if (overflow != 0) return false;
      out = {std::in_range<int32_t>(number) ? int_ : long_, number};
    } else if (PyFloat_CheckExact(object)) {
      out = {double_, PyFloat_AsDouble(object)};
    } else if (PyUnicode_CheckExact(object)) {
      Py_ssize_t size = 0;
      const char* text = PyUnicode_AsUTF8AndSize(object, &size);
      if (text == nullptr) {
        PyErr_Clear();
        throw InvalidInputError("a parameter has a lone surrogate, which is not valid Unicode");
      }
      out = {string_, std::string(text, size)};
    } else if (PyBool_Check(object)) {
      out = {types::boolean(), object == Py_True};
    } else if (PyBytes_CheckExact(object)) {
      out = {types::binary(), std::string(view_of(nb::borrow<nb::bytes>(value)))};
    } else if (value.type().is(datetime_)) {
      const bool is_naive = value.attr(tzinfo_).is_none() || value.attr("utcoffset")().is_none();
      const nb::object since = value - (is_naive ? epoch_ : epoch_in_utc_);
      const auto part = [&](const nb::str& name) { return nb::cast<int64_t>(since.attr(name)); };
      out = {is_naive ? types::timestamp() : types::timestamptz(),
             (part(days_) * kMicrosPerDay) + (part(seconds_) * kMicrosPerSecond) + part(microseconds_)};
    } else if (value.type().is(date_)) {
      constexpr int64_t kOrdinalOf1970 = 719'163;
      out = {types::date(), nb::cast<int64_t>(value.attr(toordinal_)()) - kOrdinalOf1970};
    } else {
      return false;
    }
    return true;
  }

 private:
  static nb::str interned(const char* name) { return nb::steal<nb::str>(PyUnicode_InternFromString(name)); }

  nb::object describe_ = nb::module_::import_("bergy._parameters").attr("describe");
  nb::module_ dates_ = nb::module_::import_("datetime");
  nb::object date_ = dates_.attr("date");
  nb::object datetime_ = dates_.attr("datetime");
  nb::object epoch_ = datetime_(1970, 1, 1);
  nb::object epoch_in_utc_ = datetime_(1970, 1, 1, 0, 0, 0, 0, dates_.attr("timezone").attr("utc"));
  nb::str tzinfo_ = interned("tzinfo"), toordinal_ = interned("toordinal"), days_ = interned("days"),
          seconds_ = interned("seconds"), microseconds_ = interned("microseconds");
  Type int_ = types::int32(), long_ = types::int64(), double_ = types::float64(), string_ = types::string();
};

/// Gathers each placeholder's values in one Arrow column for each of their types, so that none is converted
/// before it meets the table's column.
class ArgumentColumnsBuilder {
 public:
  explicit ArgumentColumnsBuilder(size_t count) : columns_of_(count) {}

  void add(size_t placeholder, const sql::TypedValue& typed) {
    if (typed.value.is_null()) return;
    Column& column = column_for(placeholder, widest(typed.type));
    pad(column);
    data::append_value(*column.builder, typed.value, column.type);
    if (typed.value.is_bytes()) bytes_ += typed.value.as_bytes().size();
  }

  void end_row() {
    constexpr int64_t kRowsOfBatch = 65'536;
    constexpr size_t kBytesOfBatch = size_t{64} << 20;
    if (++rows_ == kRowsOfBatch || bytes_ > kBytesOfBatch) end_batch();
  }

  sql::ArgumentColumns finish() {
    for (size_t i = 0; i < columns_of_.size(); ++i) {
      if (columns_of_[i].empty()) column_for(i, types::unknown());
    }
    if (rows_ > 0) end_batch();
    Schema schema;
    for (const Column& column : columns_) {
      const auto id = static_cast<int32_t>(schema.fields.size() + 1);
      schema.fields.push_back({.id = id, .name = formatted("c{}", id), .type = column.type});
    }
    const auto layout = data::to_arrow_schema(schema);
    std::vector<data::BatchPtr> batches;
    for (auto& [rows, arrays] : batches_) {
      while (std::ssize(arrays) < layout->num_fields())
        arrays.push_back(data::unwrap(
            arrow::MakeArrayOfNull(layout->field(static_cast<int>(arrays.size()))->type(), rows)));
      batches.push_back(arrow::RecordBatch::Make(layout, rows, std::move(arrays)));
    }
    const auto open = [layout, batches] {
      return data::to_batch_stream(data::unwrap(arrow::RecordBatchReader::Make(batches, layout)));
    };
    return {{schema, open}, std::move(columns_of_)};
  }

 private:
  struct Column {
    Type type;
    std::unique_ptr<arrow::ArrayBuilder> builder;
  };

  static Type widest(const Type& type) {
    if (type.kind() == TypeKind::kInt) return types::int64();
    return type.kind() == TypeKind::kDecimal ? types::decimal(38, type.scale()) : type;
  }

  Column& column_for(size_t placeholder, const Type& type) {
    for (const size_t index : columns_of_[placeholder]) {
      if (columns_[index].type == type) return columns_[index];
    }
    columns_of_[placeholder].push_back(columns_.size());
    columns_.push_back({type, data::unwrap(arrow::MakeBuilder(data::to_arrow_type(type)))});
    return columns_.back();
  }

  void pad(Column& column) const {
    if (column.builder->length() < rows_)
      data::check(column.builder->AppendNulls(rows_ - column.builder->length()));
  }

  void end_batch() {
    arrow::ArrayVector arrays;
    for (Column& column : columns_) {
      pad(column);
      arrays.push_back(data::unwrap(column.builder->Finish()));
    }
    batches_.emplace_back(std::exchange(rows_, 0), std::move(arrays));
    bytes_ = 0;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }

  std::vector<std::vector<size_t>> columns_of_;
  std::vector<Column> columns_;
  /// Each has its number of rows, and lacks the columns that were added after it.
  std::vector<std::pair<int64_t, arrow::ArrayVector>> batches_;
  /// Of the batch that is being built.
  int64_t rows_ = 0;
  size_t bytes_ = 0;
};

std::optional<sql::ArgumentColumns> argument_columns_from(const nb::list& rows, size_t count,
                                                          ArgumentConverter& converter) {
  ArgumentColumnsBuilder columns(count);
  sql::TypedValue typed;
  for (const nb::handle row : rows) {
    for (size_t i = 0; i < count; ++i) {
      const nb::object value = row[i];
      if (!converter.convert_common(value, typed)) {
        sql::Argument argument = converter.convert(value);
        if (argument.form != sql::Argument::Form::kTyped) return std::nullopt;
        typed = std::move(argument.typed);
      }
      columns.add(i, typed);
    }
    columns.end_row();
  }
  return columns.finish();
}

}  // namespace

sql::ArgumentList arguments_from(const nb::list& values) {
  ArgumentConverter converter;
  sql::ArgumentList arguments;
  for (const nb::handle value : values) arguments.push_back(converter.convert(value));
  return arguments;
}

sql::ArgumentRows argument_rows_from(const nb::list& rows, size_t count, bool as_columns) {
  ArgumentConverter converter;
  if (as_columns && count > 0 && !rows.empty()) {
    if (auto columns = argument_columns_from(rows, count, converter)) return std::move(*columns);
  }
  std::vector<sql::ArgumentList> all;
  for (const nb::handle row : rows) {
    sql::ArgumentList& arguments = all.emplace_back();
    for (size_t i = 0; i < count; ++i) arguments.push_back(converter.convert(nb::object(row[i])));
  }
  return all;
}

}  // namespace bergy::python
