// Appends the values that need no thought to a column: plain numbers and times, ordinary text, and NULL.
#pragma once

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>

#include <utility>

#include "base/time/calendar.h"
#include "ingest/cell.h"
#include "ingest/values/file_spelling.h"
#include "ingest/values/numbers.h"
#include "ingest/values/words.h"

namespace bergy::ingest {

/// It takes a value only if the general rules would store the same and have nothing to say. It leaves to them
/// every refusal and note, and the growing of the builder.
class PlainColumn {
 public:
  /// Takes nothing.
  PlainColumn() = default;
  PlainColumn(const Field& field, arrow::ArrayBuilder& builder, const FileSpelling& file)
      : builder_(&builder),
        kind_(field.type.kind()),
        is_required_(field.required),
        has_semicolons_(file.delimiter == ';'),
        scale_(kind_ == TypeKind::kDecimal ? field.type.scale() : 0),
        most_whole_digits_(kind_ == TypeKind::kDecimal ? field.type.precision() - scale_ : 0) {}

  /// Returns false, having done nothing, for any other value.
  [[gnu::always_inline]] bool append(const Cell& cell, const Spelling& spelling) const {
    if (builder_ == nullptr || builder_->ArrayBuilder::length() == builder_->capacity()) return false;
    if (cell.value != nullptr || cell.is_nested() || cell.kind == Cell::Kind::kSheetError) return false;
    if (cell.kind == Cell::Kind::kNull) return !is_required_ && !cell.is_unchanged && append_null();
    const PlainValue& plain = cell.plain;
    switch (kind_) {
      case TypeKind::kString: return append_text(cell);
      case TypeKind::kBoolean:
        return (cell.text == "true" || cell.text == "false") &&
               put<arrow::BooleanBuilder>(cell.text[0] == 't');
      case TypeKind::kInt:
        return is_whole(plain) && std::in_range<int32_t>(plain.value) &&
               put<arrow::Int32Builder>(static_cast<int32_t>(plain.value));
      case TypeKind::kLong: return is_whole(plain) && put<arrow::Int64Builder>(plain.value);
      case TypeKind::kFloat: return is_number(cell, spelling) && append_float(plain);
      case TypeKind::kDouble: return is_number(cell, spelling) && append_double(cell);
      case TypeKind::kDecimal: return is_number(cell, spelling) && append_decimal(plain);
      case TypeKind::kDate:
        return plain.form == Form::kDate && put<arrow::Date32Builder>(static_cast<int32_t>(plain.value));
      case TypeKind::kTimestamp: return plain.form != Form::kOffsetTimestamp && append_timestamp(plain, 1);
      case TypeKind::kTimestampTz: return append_timestamp(plain, 1);
      case TypeKind::kTimestampNs:
        return plain.form != Form::kOffsetTimestamp && append_timestamp(plain, kNanosPerMicro);
      case TypeKind::kTimestampTzNs: return append_timestamp(plain, kNanosPerMicro);
      default: return false;
    }
  }

 private:
  using Form = PlainValue::Form;

  template <typename Builder, typename Stored>
  [[gnu::always_inline]] bool put(Stored value) const {
    static_cast<Builder*>(builder_)->UnsafeAppend(value);
    return true;
  }

  bool append_null() const { return builder_->AppendNull().ok(); }

  static bool is_whole(const PlainValue& plain) {
    return plain.form == Form::kNumber && plain.fraction_digits == 0;
  }

  /// And its point, if it has one, cannot be one that groups thousands.
  bool is_number(const Cell& cell, const Spelling& spelling) const {
    if (cell.plain.form != Form::kNumber) return false;
    if (spelling.decimal_mark ? spelling.decimal_mark == '.' : !has_semicolons_) return true;
    const int digits = cell.plain.fraction_digits;
    return cell.kind == Cell::Kind::kNumber || digits == 0 || (!spelling.decimal_mark && digits != 3);
  }

  [[gnu::always_inline]] bool append_text(const Cell& cell) const {
    const auto& builder = static_cast<const arrow::StringBuilder&>(*builder_);
    const std::string_view text = cell.text;
    if (text.empty() || has_blank_end(text) || (cell.is_untyped() && is_usual_null(text))) return false;
    const int64_t room =
        std::min<int64_t>(builder.value_data_capacity(), arrow::StringBuilder::memory_limit());
    return builder.value_data_length() + std::ssize(text) <= room && put<arrow::StringBuilder>(text);
  }

  bool append_float(const PlainValue& number) const {
    // Where both are exact, so is the rounding of their quotient.
    return std::abs(number.value) <= 1 << 24 && number.fraction_digits <= 10 &&
           put<arrow::FloatBuilder>(static_cast<float>(number.value) /
                                    static_cast<float>(kPowersOfTen[number.fraction_digits]));
  }

  /// A whole number must not change, and the user is told if JSON's fractions do.
  bool append_double(const Cell& cell) const {
    const PlainValue& number = cell.plain;
    const bool is_simple = number.fraction_digits == 0
                               ? number.whole_digits <= kDigitsInADouble
                               : cell.kind != Cell::Kind::kNumber || surely_survives_as_double(number);
    return is_simple && put<arrow::DoubleBuilder>(to_double(number));
  }

  bool append_decimal(const PlainValue& number) const {
    const int zeros = scale_ - number.fraction_digits;
    if (zeros < 0 || zeros > 18 || number.whole_digits > most_whole_digits_) return false;
    const Int128 unscaled = Int128{number.value} * kPowersOfTen[zeros];
    return put<arrow::FixedSizeBinaryBuilder>(reinterpret_cast<const uint8_t*>(&unscaled));
  }

  bool append_timestamp(const PlainValue& moment, int64_t ticks_per_micro) const {
    if (moment.form < Form::kDate) return false;
    const int64_t micros = moment.form == Form::kDate ? moment.value * kMicrosPerDay : moment.value;
    int64_t ticks = 0;
    return !__builtin_mul_overflow(micros, ticks_per_micro, &ticks) && put<arrow::TimestampBuilder>(ticks);
  }

  arrow::ArrayBuilder* builder_ = nullptr;
  TypeKind kind_ = TypeKind::kUnknown;
  bool is_required_ = false;
  bool has_semicolons_ = false;
  int scale_ = 0;
  int most_whole_digits_ = 0;
};

}  // namespace bergy::ingest
