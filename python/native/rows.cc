#include "native/rows.h"

#include <arrow/api.h>

#include <functional>

#include "base/formatted.h"
#include "base/time/calendar.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"

namespace bergy::python {
namespace {

using Id = arrow::Type;
using Converter = std::function<nb::object(int64_t row)>;

Converter converter_for(const data::ArrayPtr& values);

nb::object imported(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

/// `convert` gets each row's value as the array gives it.
template <typename Array, typename Convert>
Converter viewing(const data::ArrayPtr& values, const Convert& convert) {
  return [array = std::static_pointer_cast<Array>(values), convert = convert](int64_t row) -> nb::object {
    return convert(array->GetView(row));
  };
}

template <typename Array>
Converter numbers(const data::ArrayPtr& values) {
  return viewing<Array>(values, [](auto number) { return nb::cast(number); });
}

nb::object text_of(std::string_view text) { return nb::str(text.data(), text.size()); }

int64_t micros_of(int64_t value, arrow::TimeUnit::type unit) {
  if (unit == arrow::TimeUnit::NANO) {
    if (value % kNanosPerMicro == 0) return value / kNanosPerMicro;
    PyErr_SetString(PyExc_ValueError, "it has nanoseconds");
    throw nb::python_error();
  }
  const int64_t factor =
      unit == arrow::TimeUnit::MICRO ? 1 : (unit == arrow::TimeUnit::MILLI ? 1000 : 1'000'000);
  return std::clamp(value, INT64_MIN / factor, INT64_MAX / factor) * factor;
}

Converter timestamps(const data::ArrayPtr& values) {
  const auto& type = static_cast<const arrow::TimestampType&>(*values->type());
  const nb::object zone = type.timezone().empty() ? nb::none() : imported("datetime", "timezone").attr("utc");
  return viewing<arrow::TimestampArray>(
      values,
      [epoch = imported("datetime", "datetime")(1970, 1, 1, 0, 0, 0, 0, zone), zone,
       timedelta = imported("datetime", "timedelta"), unit = type.unit(),
       with_nanoseconds = imported("bergy._values", "with_nanoseconds")](int64_t value) -> nb::object {
        if (unit == arrow::TimeUnit::NANO && value % kNanosPerMicro != 0)
          return with_nanoseconds(value, zone);
        return epoch + timedelta(0, 0, micros_of(value, unit));
      });
}

Converter times(const data::ArrayPtr& values) {
  return viewing<arrow::Time64Array>(
      values, [time = imported("datetime", "time"),
               unit = static_cast<const arrow::Time64Type&>(*values->type()).unit()](int64_t value) {
        const int64_t micros = micros_of(value, unit);
        const int64_t seconds = micros / 1'000'000;
        return time(seconds / 3600, seconds / 60 % 60, seconds % 60, micros % 1'000'000);
      });
}

/// A month is 30 days, as in DuckDB's comparisons.
Converter intervals(const data::ArrayPtr& values) {
  return viewing<arrow::MonthDayNanoIntervalArray>(
      values, [timedelta = imported("datetime", "timedelta")](auto value) {
        return timedelta((int64_t{value.months} * 30) + value.days, 0, value.nanoseconds / 1000);
      });
}

Converter decimals(const data::ArrayPtr& values) {
  return [array = std::static_pointer_cast<arrow::Decimal128Array>(values),
          decimal = imported("decimal", "Decimal")](int64_t row) { return decimal(array->FormatValue(row)); };
}

template <typename Array>
Converter lists(const data::ArrayPtr& values) {
  const auto array = std::static_pointer_cast<Array>(values);
  return [array, item = converter_for(array->values())](int64_t row) -> nb::object {
    nb::list items;
    for (int64_t i = 0; i < array->value_length(row); ++i) items.append(item(array->value_offset(row) + i));
    return items;
  };
}

Converter maps(const data::ArrayPtr& values) {
  const auto array = std::static_pointer_cast<arrow::MapArray>(values);
  // A list or a dict cannot be the key of a dict.
  if (arrow::is_nested(array->keys()->type_id())) return lists<arrow::MapArray>(values);
  return [array, key = converter_for(array->keys()),
          item = converter_for(array->items())](int64_t row) -> nb::object {
    nb::dict entries;
    for (int64_t i = array->value_offset(row); i < array->value_offset(row + 1); ++i)
      entries[key(i)] = item(i);
    return entries;
  };
}

Converter structs(const data::ArrayPtr& values) {
  const auto& array = static_cast<const arrow::StructArray&>(*values);
  std::vector<std::pair<nb::object, Converter>> members;
  for (int i = 0; i < array.num_fields(); ++i) {
    const std::string& name = array.type()->field(i)->name();
    members.emplace_back(text_of(name.empty() ? formatted("col{}", i + 1) : name),
                         converter_for(array.field(i)));
  }
  return [members](int64_t row) -> nb::object {
    nb::dict result;
    for (const auto& [name, member] : members) result[name] = member(row);
    return result;
  };
}

Converter unions(const data::ArrayPtr& values) {
  const auto array = std::static_pointer_cast<arrow::SparseUnionArray>(values);
  std::vector<Converter> members(array->num_fields());
  for (int i = 0; i < array->num_fields(); ++i) members[i] = converter_for(array->field(i));
  return [array, members](int64_t row) { return members[array->child_id(row)](row); };
}

Converter uuids(const data::ArrayPtr& values) {
  return viewing<arrow::FixedSizeBinaryArray>(values,
                                              [uuid = imported("uuid", "UUID")](std::string_view bytes) {
                                                return uuid(nb::none(), to_bytes(bytes));
                                              });
}

Converter present_values(const data::ArrayPtr& values) {
  switch (values->type_id()) {
    case Id::NA: return [](int64_t) { return nb::none(); };
    case Id::BOOL: return numbers<arrow::BooleanArray>(values);
    case Id::INT8: return numbers<arrow::Int8Array>(values);
    case Id::INT16: return numbers<arrow::Int16Array>(values);
    case Id::INT32: return numbers<arrow::Int32Array>(values);
    case Id::INT64: return numbers<arrow::Int64Array>(values);
    case Id::UINT8: return numbers<arrow::UInt8Array>(values);
    case Id::UINT16: return numbers<arrow::UInt16Array>(values);
    case Id::UINT32: return numbers<arrow::UInt32Array>(values);
    case Id::UINT64: return numbers<arrow::UInt64Array>(values);
    case Id::FLOAT: return numbers<arrow::FloatArray>(values);
    case Id::DOUBLE: return numbers<arrow::DoubleArray>(values);
    case Id::DECIMAL128: return decimals(values);
    case Id::STRING: return viewing<arrow::StringArray>(values, text_of);
    case Id::LARGE_STRING: return viewing<arrow::LargeStringArray>(values, text_of);
    case Id::BINARY: return viewing<arrow::BinaryArray>(values, to_bytes);
    case Id::LARGE_BINARY: return viewing<arrow::LargeBinaryArray>(values, to_bytes);
    case Id::FIXED_SIZE_BINARY: return viewing<arrow::FixedSizeBinaryArray>(values, to_bytes);
    case Id::DATE32:
      return viewing<arrow::Date32Array>(values, [epoch = imported("datetime", "date")(1970, 1, 1),
                                                  timedelta = imported("datetime", "timedelta")](
                                                     int32_t days) { return epoch + timedelta(days); });
    case Id::TIME64: return times(values);
    case Id::TIMESTAMP: return timestamps(values);
    case Id::INTERVAL_MONTH_DAY_NANO: return intervals(values);
    case Id::LIST: return lists<arrow::ListArray>(values);
    case Id::LARGE_LIST: return lists<arrow::LargeListArray>(values);
    case Id::FIXED_SIZE_LIST: return lists<arrow::FixedSizeListArray>(values);
    case Id::MAP: return maps(values);
    case Id::STRUCT: return structs(values);
    case Id::SPARSE_UNION: return unions(values);
    case Id::DICTIONARY: {
      const auto array = std::static_pointer_cast<arrow::DictionaryArray>(values);
      return [array, word = converter_for(array->dictionary())](int64_t row) {
        return word(array->GetValueIndex(row));
      };
    }
    case Id::EXTENSION: {
      const auto& array = static_cast<const arrow::ExtensionArray&>(*values);
      const bool is_uuid = array.extension_type()->extension_name() == "arrow.uuid";
      return is_uuid ? uuids(array.storage()) : converter_for(array.storage());
    }
    default:
      throw UnsupportedError(formatted("values of the type {} cannot be fetched as rows; use to_arrow()",
                                       values->type()->ToString()));
  }
}

Converter converter_for(const data::ArrayPtr& values) {
  return [values, present = present_values(values)](int64_t row) {
    return values->IsNull(row) ? nb::none() : present(row);
  };
}

}  // namespace

void append_rows(const arrow::RecordBatch& batch, nb::list& rows) {
  std::vector<Converter> columns;
  for (const data::ArrayPtr& column : batch.columns()) columns.push_back(converter_for(column));
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    const nb::object cells = nb::steal(PyTuple_New(std::ssize(columns)));
    if (!cells) throw nb::python_error();
    for (int i = 0; i < std::ssize(columns); ++i) {
      try {
        PyTuple_SetItem(cells.ptr(), i, columns[i](row).release().ptr());
      } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_OverflowError) && !error.matches(PyExc_ValueError)) throw;
        throw InvalidInputError(
            formatted("column '{}' has a value that Python's types cannot hold ({}); use to_arrow()",
                      batch.column_name(i), nb::str(error.value()).c_str()));
      }
    }
    rows.append(cells);
  }
}

nb::object to_python(const Value& value, const Type& type) {
  if (value.is_null() || type.kind() == TypeKind::kUnknown) return nb::none();
  const data::ArrayPtr array = data::array_of({&value, 1}, type);
  return (type.kind() == TypeKind::kUuid ? uuids(array) : converter_for(array))(0);
}

}  // namespace bergy::python
