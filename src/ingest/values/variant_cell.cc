// Encodes cells as variants.
#include <algorithm>

#include "base/bytes/byte_order.h"
#include "base/formatted.h"
#include "bergy/engine/json_numbers.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/variant.h"
#include "ingest/values/numbers.h"
#include "ingest/values/value_reader.h"
#include "ingest/values/words.h"

namespace bergy::ingest {
namespace {

using variant::Primitive;

std::string encode_number(std::string_view text) {
  const std::optional<Number> number = scan_number(text);
  const size_t digit_count = number ? number->whole.size() + number->fraction.size() : 0;
  if (number && number->exponent.empty() && digit_count <= kMostDecimalDigits) {
    const Decimal value = parse_decimal(text).value_or(Decimal());
    const bool is_short = digit_count <= 18;
    if (value.scale == 0 && value.unscaled >= INT64_MIN && value.unscaled <= INT64_MAX) {
      return variant::encode_primitive(Primitive::kInt64,
                                       little_endian(static_cast<int64_t>(value.unscaled)));
    }
    const std::string digits =
        little_endian(value.unscaled).substr(0, is_short ? sizeof(int64_t) : sizeof(Int128));
    return variant::encode_primitive(is_short ? Primitive::kDecimal8 : Primitive::kDecimal16,
                                     static_cast<char>(value.scale) + digits);
  }
  if (number && !survives_as_double(text, *number)) {
    throw CellError(formatted("{} has more digits than a variant can hold", quote_value(text)));
  }
  return variant::encode_primitive(Primitive::kDouble,
                                   little_endian(read_plain_value(text, types::float64()).as_double()));
}

Cell::Kind kind_of(const Cell& cell) {
  if (cell.kind != Cell::Kind::kUntyped) return cell.kind;
  if (scan_boolean(cell.text)) return Cell::Kind::kBoolean;
  const std::optional<Number> number = scan_number(cell.text);
  return number && !number->is_padded ? Cell::Kind::kNumber : Cell::Kind::kString;
}

std::string encode(const Cell& cell, variant::Dictionary& dictionary) {
  switch (kind_of(cell)) {
    case Cell::Kind::kNull: return variant::encode_primitive(Primitive::kNull);
    case Cell::Kind::kBoolean:
      return variant::encode_primitive(scan_boolean(cell.text) == true ? Primitive::kTrue
                                                                       : Primitive::kFalse);
    case Cell::Kind::kNumber: return encode_number(cell.text);
    case Cell::Kind::kObject: {
      std::vector<variant::Member> members;
      members.reserve(cell.items.size());
      for (const Cell& item : cell.items) members.push_back({item.name, encode(item, dictionary)});
      std::ranges::sort(members, {}, &variant::Member::key);
      if (const auto twice = std::ranges::adjacent_find(members, {}, &variant::Member::key);
          twice != members.end())
        throw CellError(formatted("the key {} appears twice", quote_value(twice->key)));
      return variant::encode_object(members, "", dictionary);
    }
    case Cell::Kind::kList: {
      std::vector<std::string> elements;
      elements.reserve(cell.items.size());
      for (const Cell& item : cell.items) elements.push_back(encode(item, dictionary));
      return variant::encode_array(elements);
    }
    default: return variant::encode_primitive(Primitive::kString, cell.text);
  }
}

}  // namespace

Value to_variant(const Cell& cell) {
  variant::Dictionary dictionary;
  std::string value = encode(cell, dictionary);
  return Value(Value::List{dictionary.encode(), std::move(value)});
}

}  // namespace bergy::ingest

std::string bergy::encode_json_number(std::string_view text) { return ingest::encode_number(text); }
