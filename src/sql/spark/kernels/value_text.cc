#include "sql/spark/kernels/value_text.h"

#include <bit>
#include <cmath>

#include "base/text.h"
#include "sql/spark/kernels/number_text.h"

namespace bergy::sql::spark {
namespace {

void append_ordered(Int128 number, std::string& key) {
  const auto bits = static_cast<unsigned __int128>(number) ^ (static_cast<unsigned __int128>(1) << 127);
  for (int shift = 120; shift >= 0; shift -= 8) key += static_cast<char>(bits >> shift);
}

void append_order_key(const Datum& value, std::string& key) {
  key += value.IsNull() ? '\1' : '\2';
  if (value.IsNull()) return;
  const LogicalType& type = value.type();
  if (type.IsNested()) {
    for (const Datum& member : members_of(value)) append_order_key(member, key);
    key += '\0';
  } else if (type.InternalType() == duckdb::PhysicalType::VARCHAR) {
    for (const char c : duckdb::StringValue::Get(value)) key.append(1, c).append(c == 0 ? 1 : 0, '\1');
    key.append(2, '\0');
  } else if (type.IsFloating()) {
    const auto number = value.GetValue<double>();
    const int64_t magnitude = std::isnan(number) ? INT64_MAX : std::bit_cast<int64_t>(std::abs(number));
    append_ordered(number < 0 ? -magnitude : magnitude, key);
  } else if (type.id() == LogicalTypeId::INTERVAL) {
    append_ordered(duckdb::IntervalValue::Get(value).months + micros_of(duckdb::IntervalValue::Get(value)),
                   key);
  } else {
    append_ordered(unscaled_of(value), key);
  }
}

}  // namespace

std::string value_text(const Datum& value, const Zone& zone) {
  if (value.IsNull()) return "null";
  using enum LogicalTypeId;
  const LogicalTypeId id = value.type().id();
  if (id == LIST || id == MAP || id == STRUCT) {
    std::vector<std::string> texts;
    for (const Datum& member : members_of(value)) {
      texts.push_back(id == MAP ? value_text(members_of(member)[0], zone) + " -> " +
                                      value_text(members_of(member)[1], zone)
                                : value_text(member, zone));
    }
    return id == LIST ? "[" + join(texts, ", ") + "]" : "{" + join(texts, ", ") + "}";
  }
  switch (id) {
    case FLOAT:
    case DOUBLE: return real_text(value.GetValue<double>(), id == FLOAT);
    case DECIMAL: return decimal_text(unscaled_of(value), scale_of(value.type()));
    case DATE: return date_text(value.GetValueUnsafe<int32_t>());
    case TIMESTAMP: return timestamp_text(value.GetValueUnsafe<int64_t>());
    case TIMESTAMP_TZ: return timestamp_text(zone.to_local(value.GetValueUnsafe<int64_t>()));
    case INTERVAL: throw_unsupported("the text of such an interval");
    case BLOB:
      if (!is_valid_utf8(duckdb::StringValue::Get(value))) throw_unsupported("a string that is not UTF-8");
      return duckdb::StringValue::Get(value);
    default: return value.ToString();
  }
}

std::string order_key(const Datum& value) {
  std::string key;
  append_order_key(value, key);
  return key;
}

const duckdb::vector<Datum>& members_of(const Datum& value) {
  if (value.type().InternalType() == duckdb::PhysicalType::STRUCT)
    return duckdb::StructValue::GetChildren(value);
  return value.type().id() == LogicalTypeId::MAP ? duckdb::MapValue::GetChildren(value)
                                                 : duckdb::ListValue::GetChildren(value);
}

}  // namespace bergy::sql::spark
