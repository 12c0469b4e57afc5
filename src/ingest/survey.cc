#include "ingest/survey.h"

#include <algorithm>
#include <format>

#include "format/calendar.h"
#include "format/text.h"
#include "ingest/names.h"
#include "ingest/text_values.h"
#include "table/warnings.h"

namespace bergy::ingest {
namespace {

/// A nested object with more keys than this has data for keys, and is kept as JSON text.
constexpr size_t kMostMembers = 500;
constexpr size_t kDigitsInALong = 18;
/// Numbers with more digits after the point than this were computed, not counted: they are doubles.
constexpr size_t kLongestCountedFraction = 9;

}  // namespace

struct Survey::Choice {
  std::string path;
  DateOrder date_order;
  int format_version;

  Choice below(std::string_view name) const {
    return {path.empty() ? std::string(name) : std::format("{}.{}", path, name), date_order, format_version};
  }
};

Survey::Survey(const std::vector<std::string>& columns) {
  for (const std::string& name : columns) member(members_.size(), name);
}

void Survey::observe(const Cell& cell, const Spelling& spelling, Place place) {
  const std::optional<Look> look = look_at(cell, spelling);
  if (!look) return;
  Tally& seen = tallies_[static_cast<size_t>(*look)];
  if (seen.count++ == 0) {
    seen.text = cell.is_nested() ? to_json(cell) : std::string(cell.text);
    seen.place = place;
  }
  if (*look == Look::kList) {
    element_.resize(1);
    for (const Cell& item : cell.items) element_[0].observe(item, spelling, place);
  } else if (*look == Look::kObject) {
    for (size_t i = 0; i < cell.items.size(); ++i) {
      if (Survey* survey = member(i, cell.items[i].name)) survey->observe(cell.items[i], spelling, place);
    }
  }
}

std::optional<Survey::Look> Survey::look_at(const Cell& cell, const Spelling& spelling) {
  switch (cell.kind) {
    case Cell::Kind::kNull: return std::nullopt;
    case Cell::Kind::kList: return Look::kList;
    case Cell::Kind::kObject: return Look::kObject;
    case Cell::Kind::kBoolean: return Look::kBoolean;
    case Cell::Kind::kNumber: digits_.is_from_json = true; return look_at_number(cell.text, std::nullopt);
    case Cell::Kind::kString:
    case Cell::Kind::kUntyped: break;
  }
  const std::string_view text = format::trim(cell.text);
  if (text.empty()) return std::nullopt;
  if (cell.kind == Cell::Kind::kUntyped) {
    if (scan_boolean(text)) return Look::kBoolean;
    if (const std::optional<Look> look = look_at_number(text, spelling.decimal_mark)) return look;
  }
  if (const std::optional<Look> look = look_at_moment(text, spelling.date_order)) return look;
  const bool may_be_number = text[0] == '-' || (text[0] >= '0' && text[0] <= '9');
  if (cell.kind == Cell::Kind::kUntyped && may_be_number && text.find(',') != std::string_view::npos &&
      !spelling.decimal_mark && (to_plain_number(text, ',') || to_plain_number(text, '.'))) {
    return Look::kLocalNumber;
  }
  return Look::kText;
}

std::optional<Survey::Look> Survey::look_at_number(std::string_view text, std::optional<char> decimal_mark) {
  const std::optional<std::string> plain = decimal_mark ? to_plain_number(text, *decimal_mark) : std::nullopt;
  if (plain) text = *plain;
  if (const std::optional<Number> number = scan_number(text); number && (plain || !decimal_mark)) {
    if (number->is_padded) return Look::kPaddedNumber;
    measure(text, *number);
    return Look::kNumber;
  }
  if (!is_non_finite(text)) return std::nullopt;
  digits_.is_scientific = digits_.is_surely_number = true;
  return Look::kNumber;
}

void Survey::measure(std::string_view text, const Number& number) {
  digits_.whole = std::max(digits_.whole, number.whole.size());
  digits_.fraction = std::max(digits_.fraction, number.fraction.size());
  digits_.exceeds_long |= number.whole.size() > kDigitsInALong && !format::parse_integer(text);
  digits_.exceeds_double = digits_.exceeds_double || !survives_as_double(text, number);
  digits_.is_scientific |= !number.exponent.empty();
  digits_.is_surely_number |=
      !number.fraction.empty() ||
      (!number.exponent.empty() && (number.exponent[1] == '-' || number.exponent[1] == '+'));
}

std::optional<Survey::Look> Survey::look_at_moment(std::string_view text, DateOrder order) {
  if (text[0] < '0' || text[0] > '9') return std::nullopt;
  if (const std::optional<Moment> moment = scan_moment(text, order)) {
    if (!moment->nanos_of_day) return Look::kDate;
    digits_.has_nanoseconds |= *moment->nanos_of_day % format::kNanosPerMicro != 0;
    return moment->offset_seconds ? Look::kZonedTimestamp : Look::kTimestamp;
  }
  // Without seconds, `12:30` may as well be a score or a duration.
  if (const std::optional<int64_t> nanos = scan_time(text);
      nanos && *nanos % format::kNanosPerMicro == 0 && std::ranges::count(text, ':') == 2) {
    return Look::kTime;
  }
  return date_advice(text, order) ? std::optional(Look::kLocalDate) : std::nullopt;
}

Survey* Survey::member(size_t likely_position, std::string_view name) {
  if (likely_position < members_.size() && members_[likely_position].name_ == name)
    return &members_[likely_position];
  if (has_too_many_members_) return nullptr;
  for (Survey& survey : members_) {
    if (format::equals_ignoring_case(survey.name_, name)) return &survey;
  }
  has_too_many_members_ = members_.size() == kMostMembers && !name_.empty();
  members_.emplace_back().name_ = name;
  return &members_.back();
}

void Survey::merge(const Survey& later) {
  for (size_t i = 0; i < kLooks; ++i) {
    const int64_t count = tallies_[i].count + later.tallies_[i].count;
    if (tallies_[i].count == 0) tallies_[i] = later.tallies_[i];
    tallies_[i].count = count;
  }
  digits_.whole = std::max(digits_.whole, later.digits_.whole);
  digits_.fraction = std::max(digits_.fraction, later.digits_.fraction);
  for (bool Digits::* flag : {&Digits::exceeds_long, &Digits::exceeds_double, &Digits::is_scientific,
                              &Digits::is_surely_number, &Digits::is_from_json, &Digits::has_nanoseconds}) {
    digits_.*flag |= later.digits_.*flag;
  }
  for (size_t i = 0; i < later.members_.size(); ++i) {
    if (Survey* survey = member(i, later.members_[i].name_)) survey->merge(later.members_[i]);
  }
  has_too_many_members_ |= later.has_too_many_members_;
  if (!later.element_.empty()) {
    element_.resize(1);
    element_[0].merge(later.element_[0]);
  }
}

std::vector<Field> Survey::fields(const std::vector<Field>& known, const Spelling& spelling,
                                  int format_version) const {
  return member_fields(known, {"", spelling.date_order, format_version});
}

std::vector<Field> Survey::member_fields(const std::vector<Field>& known, const Choice& choice) const {
  std::vector<Field> fields;
  for (const Survey& survey : members_) {
    const std::optional<size_t> index = find_field(known, survey.name_);
    const Field* same = index ? &known[*index] : nullptr;
    fields.push_back(
        {.name = same != nullptr ? same->name : survey.name_,
         .type = survey.type(same != nullptr ? &same->type : nullptr, choice.below(survey.name_))});
  }
  return fields;
}

bool Survey::has_only(std::initializer_list<Look> looks) const {
  int64_t chosen = 0;
  int64_t all = 0;
  for (const Look look : looks) chosen += tally(look).count;
  for (const Tally& seen : tallies_) all += seen.count;
  return chosen > 0 && chosen == all;
}

Type Survey::type(const Type* known, const Choice& choice) const {
  const auto may_be = [&](TypeKind kind) { return known == nullptr || known->kind() == kind; };
  if (may_be(TypeKind::kStruct) && has_only({Look::kObject}) && !members_.empty() && !has_too_many_members_) {
    return types::struct_of(member_fields(known != nullptr ? known->fields() : std::vector<Field>(), choice));
  }
  if (may_be(TypeKind::kList) && has_only({Look::kList})) {
    return types::list_of(
        element_[0].type(known != nullptr ? &known->fields()[0].type : nullptr, choice.below("element")));
  }
  if (known != nullptr) return *known;

  if (has_only({Look::kBoolean})) return types::boolean();
  if (has_only({Look::kTime})) return types::time();
  if (std::optional<Type> number = number_type()) return *number;
  if (std::optional<Type> moment = moment_type(choice)) return *moment;
  refuse_ambiguity(choice);
  warn_of_stray_values(choice);
  return types::string();
}

std::optional<Type> Survey::number_type() const {
  if (!has_only({Look::kNumber})) return std::nullopt;
  if (digits_.is_scientific) {
    if (digits_.exceeds_double || !(digits_.is_surely_number || digits_.is_from_json)) return std::nullopt;
    return types::float64();
  }
  if (digits_.fraction == 0 && !digits_.exceeds_long) return types::int64();
  // In a CSV file, so long a row of digits is an identifier.
  if (digits_.fraction == 0 && !digits_.is_from_json) return std::nullopt;
  if (digits_.fraction > kLongestCountedFraction && !digits_.exceeds_double) return types::float64();

  const size_t digits = digits_.whole + digits_.fraction;
  if (digits > kMostDecimalDigits) return std::nullopt;
  return types::decimal(static_cast<int>(digits > kDigitsInALong ? kMostDecimalDigits : kDigitsInALong),
                        static_cast<int>(digits_.fraction));
}

std::optional<Type> Survey::moment_type(const Choice& choice) const {
  if (has_only({Look::kDate})) return types::date();
  const bool has_zone = has_only({Look::kZonedTimestamp});
  if (!has_zone && !has_only({Look::kDate, Look::kTimestamp})) return std::nullopt;
  if (!digits_.has_nanoseconds) return has_zone ? types::timestamptz() : types::timestamp();
  if (choice.format_version >= 3) return has_zone ? types::timestamptz_ns() : types::timestamp_ns();
  table::warn(std::format("column {} is stored as text, because nanoseconds need --property format-version=3",
                          choice.path));
  return std::nullopt;
}

void Survey::refuse_ambiguity(const Choice& choice) const {
  const auto refuse = [&](const Tally& example, std::string_view advice) {
    CellError error(std::format("{} {}, or keep it as text with --type '{}=string'",
                                quote_value(example.text), advice, choice.path));
    error.add_parent(choice.path);
    fail_at_line(example.place.file, example.place.line, error);
  };
  if (const Tally& dates = tally(Look::kLocalDate);
      dates.count > 0 && has_only({Look::kLocalDate, Look::kDate, Look::kTimestamp, Look::kZonedTimestamp})) {
    refuse(dates, date_advice(format::trim(dates.text), choice.date_order).value_or(""));
  }
  if (const Tally& numbers = tally(Look::kLocalNumber);
      numbers.count > 0 && has_only({Look::kLocalNumber, Look::kNumber})) {
    refuse(numbers,
           "has a comma; pass --decimal-mark , if decimals follow it or --decimal-mark . if thousands do");
  }
}

void Survey::warn_of_stray_values(const Choice& choice) const {
  const Tally* usual = &*std::ranges::max_element(tallies_, {}, &Tally::count);
  if (usual == &tally(Look::kText) || usual == &tally(Look::kPaddedNumber)) return;
  for (const Tally& stray : tallies_) {
    if (&stray == usual || stray.count == 0 || &stray == &tally(Look::kPaddedNumber)) continue;
    table::warn(std::format(
        "column {} is stored as text, because it has {} ({}) among values such as {}{}", choice.path,
        quote_value(stray.text), describe_line(stray.place.file, stray.place.line), quote_value(usual->text),
        &stray == &tally(Look::kText) ? "; for CSV, --null names text that means NULL" : ""));
    return;
  }
}

}  // namespace bergy::ingest
