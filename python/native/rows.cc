#include "native/rows.h"

#include <arrow/api.h>

#include <algorithm>
#include <array>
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

/// For values that cannot change. Where one comes again soon, its object is shared and not made anew.
template <typename View>
class RecentObjects {
 public:
  template <typename Make>
  nb::object get(View value, const Make& make) {
    if (++calls_ == kCallsWorthATable) slots_.resize(size_t{1} << kSlotBits);
    if (slots_.empty()) return make(value);
    auto& [known, object] = slots_[(std::hash<View>()(value) * 0x9E3779B97F4A7C15) >> (64 - kSlotBits)];
    if (object && known == value) {
      credit_ += 2;
      return object;
    }
    nb::object made = make(value);
    known = value;
    object = made;
    // Values that seldom repeat are not worth looking for.
    if (--credit_ < 0) slots_.clear();
    return made;
  }

 private:
  static constexpr int kSlotBits = 12;
  static constexpr int64_t kCallsWorthATable = 256;

  std::vector<std::pair<View, nb::object>> slots_;
  int64_t calls_ = 0;
  int64_t credit_ = int64_t{1} << kSlotBits;
};

template <typename Array, typename Convert>
Converter sharing(const data::ArrayPtr& values, const Convert& convert) {
  using View = decltype(std::declval<Array>().GetView(0));
  return [array = std::static_pointer_cast<Array>(values), convert = convert, recent = RecentObjects<View>()](
             int64_t row) mutable { return recent.get(array->GetView(row), convert); };
}

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

template <typename Array>
Converter numbers(const data::ArrayPtr& values) {
  return viewing<Array>(values, [](auto number) { return nb::cast(number); });
}

nb::object text_of(std::string_view text) { return nb::str(text.data(), text.size()); }

/// Makes `datetime`s from the ten bytes that pickle stores, as their constructor has allowed since Python 2.
/// The stable ABI has no function for them, and adding a `timedelta` takes three times as long.
class Datetimes {
 public:
  explicit Datetimes(nb::object zone) : zone_(std::move(zone)) {}

  nb::object operator()(int64_t micros) const {
    const CivilDate date = civil_from_days(floor_div(micros, kMicrosPerDay));
    if (date.year < 1 || date.year > 9999) {
      PyErr_SetString(PyExc_OverflowError, "date value out of range");
      throw nb::python_error();
    }
    const int64_t seconds = floor_mod(micros, kMicrosPerDay) / kMicrosPerSecond;
    const int64_t fraction = floor_mod(micros, kMicrosPerSecond);
    const auto byte = [](int64_t number) { return static_cast<char>(number & 0xFF); };
    const std::array state{byte(date.year >> 8), byte(date.year),      byte(date.month),
                           byte(date.day),       byte(seconds / 3600), byte(seconds / 60 % 60),
                           byte(seconds % 60),   byte(fraction >> 16), byte(fraction >> 8),
                           byte(fraction)};
    return type_(nb::bytes(state.data(), state.size()), zone_);
  }

 private:
  nb::object type_ = imported("datetime", "datetime");
  nb::object zone_;
};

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
      [datetime = Datetimes(zone), zone, unit = type.unit(),
       with_nanoseconds = imported("bergy._values", "with_nanoseconds")](int64_t value) -> nb::object {
        if (unit == arrow::TimeUnit::NANO && value % kNanosPerMicro != 0)
          return with_nanoseconds(value, zone);
        return datetime(micros_of(value, unit));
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
  const int32_t scale = static_cast<const arrow::Decimal128Type&>(*values->type()).scale();
  return sharing<arrow::Decimal128Array>(
      values, [scale, decimal = imported("decimal", "Decimal")](std::string_view bytes) {
        return decimal(
            text_of(arrow::Decimal128(reinterpret_cast<const uint8_t*>(bytes.data())).ToString(scale)));
      });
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
    case Id::STRING: return sharing<arrow::StringArray>(values, text_of);
    case Id::LARGE_STRING: return sharing<arrow::LargeStringArray>(values, text_of);
    case Id::BINARY: return viewing<arrow::BinaryArray>(values, to_bytes);
    case Id::LARGE_BINARY: return viewing<arrow::LargeBinaryArray>(values, to_bytes);
    case Id::FIXED_SIZE_BINARY: return viewing<arrow::FixedSizeBinaryArray>(values, to_bytes);
    case Id::DATE32:
      return sharing<arrow::Date32Array>(values, [epoch = imported("datetime", "date")(1970, 1, 1),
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
  // A union's NULLs are its members'.
  if (values->null_count() == 0) return present_values(values);
  return [values, present = present_values(values)](int64_t row) {
    return values->IsNull(row) ? nb::none() : present(row);
  };
}

bool gives_no_container(const data::ArrayPtr& values) {
  const Id::type id = values->type_id();
  return !arrow::is_nested(id) && id != Id::DICTIONARY && id != Id::EXTENSION;
}

}  // namespace

void append_rows(const arrow::RecordBatch& batch, nb::list& rows) {
  std::vector<Converter> columns;
  for (const data::ArrayPtr& column : batch.columns()) columns.push_back(converter_for(column));
  const bool is_flat = std::ranges::all_of(batch.columns(), gives_no_container);
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    const nb::object cells = checked(PyTuple_New(std::ssize(columns)));
    // It can be in no cycle, which the collector would otherwise take long to find out for each row.
    if (is_flat && !columns.empty()) PyObject_GC_UnTrack(cells.ptr());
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
