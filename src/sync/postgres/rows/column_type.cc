#include "sync/postgres/rows/column_type.h"

#include <functional>

namespace bergy::syncing::postgres {
namespace {

Codec codec_of(Oid oid, const TypeFacts& facts) {
  switch (oid) {
    case 16: return Codec::kBoolean;
    case 17: return Codec::kBytes;
    case 21: return Codec::kInt16;
    case 23: return Codec::kInt32;
    case 20:
    case 790: return Codec::kInt64;  // bigint, money
    case 26: return Codec::kUnsigned32;
    case 700: return Codec::kFloat;
    case 701: return Codec::kDouble;
    case 1700: return Codec::kNumericText;
    case 1082: return Codec::kDate;
    case 1083: return Codec::kTime;
    case 1114: return Codec::kTimestamp;
    case 1184: return Codec::kTimestampTz;
    case 1186: return Codec::kInterval;
    case 2950: return Codec::kUuid;
    case 3802: return Codec::kJsonb;
    case kTextOid:
    case kVarcharOid:
    case 19:
    case 114:
    case 1042: return Codec::kText;  // name, json, char(n)
    default: return facts.is_enum ? Codec::kEnum : Codec::kPrinted;
  }
}

/// A scale may be negative, or above the precision; Iceberg's may be neither.
void use_decimal_if_one_fits(ColumnType& type, int32_t modifier) {
  constexpr int kHeaderBytes = 4;
  constexpr int kMostDigits = 38;
  if (modifier < kHeaderBytes) return;
  const int precision = (modifier - kHeaderBytes) >> 16;
  const int scale = (((modifier - kHeaderBytes) & 0x7ff) ^ 0x400) - 0x400;
  const int digits = scale < 0 ? precision - scale : std::max(precision, scale);
  if (digits > kMostDigits) return;
  type.codec = Codec::kDecimal;
  type.precision = digits;
  type.scale = std::max(scale, 0);
}

void visit_types(const KnownTypes& types, Oid oid, const std::function<void(const TypeFacts&)>& visit) {
  if (oid == 0) return;
  const TypeFacts& facts = types.at(oid);
  visit(facts);
  visit_types(types, facts.base, visit);
  visit_types(types, facts.element, visit);
  for (const Oid member : facts.members) visit_types(types, member, visit);
}

Type value_type(const ColumnType& type) {
  switch (type.codec) {
    case Codec::kBoolean: return types::boolean();
    case Codec::kInt16:
    case Codec::kInt32: return types::int32();
    case Codec::kInt64:
    case Codec::kUnsigned32: return types::int64();
    case Codec::kFloat: return types::float32();
    case Codec::kDouble: return types::float64();
    case Codec::kDecimal: return types::decimal(type.precision, type.scale);
    case Codec::kDate: return types::date();
    case Codec::kTime: return types::time();
    case Codec::kTimestamp: return types::timestamp();
    case Codec::kTimestampTz: return types::timestamptz();
    case Codec::kUuid: return types::uuid();
    case Codec::kBytes: return types::binary();
    default: return types::string();
  }
}

}  // namespace

Type ColumnType::iceberg_type() const {
  return is_array ? types::list_of(value_type(*this)) : value_type(*this);
}

ColumnType column_type(const KnownTypes& types, Oid oid, int32_t modifier) {
  const TypeFacts& facts = types.at(oid);
  if (facts.base != 0) return column_type(types, facts.base, facts.base_modifier);
  ColumnType type;
  if (facts.element != 0) {
    const ColumnType element = column_type(types, facts.element, modifier);
    if (element.codec != Codec::kPrinted && !element.is_array) {
      type = element;
      type.is_array = true;
    }
  } else {
    type.codec = codec_of(oid, facts);
    type.labels = facts.labels;
    std::ranges::sort(type.labels);
    if (type.codec == Codec::kNumericText) use_decimal_if_one_fits(type, modifier);
  }
  type.base = oid;
  if (facts.has_binary_form)
    visit_types(types, oid, [&](const TypeFacts& inside) { type.can_be_sent &= inside.has_binary_form; });
  return type;
}

std::vector<std::string> type_marks(const KnownTypes& types, Oid oid) {
  std::vector<std::string> marks;
  visit_types(types, oid, [&](const TypeFacts& facts) {
    marks.insert(marks.end(), facts.marks.begin(), facts.marks.end());
  });
  std::ranges::sort(marks);
  return marks;
}

}  // namespace bergy::syncing::postgres
