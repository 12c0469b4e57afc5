#include "ingest/infer/settle_spelling.h"

#include <format>
#include <tuple>

#include "format/schema.h"
#include "ingest/names.h"
#include "ingest/values/moments.h"

namespace bergy::ingest {
namespace {

constexpr std::string_view kMarkAdvice =
    "pass --decimal-mark , if decimals follow a comma, or --decimal-mark . if they follow a point";
constexpr std::string_view kOrderAdvice = "pass --date-order dmy or --date-order mdy";

/// Those of a column, and of all fields within it, that are numbers and that are dates.
struct Evidence {
  std::string column;
  bool is_new = false;
  Survey numbers;
  Survey dates;
};

bool is_numeric_type(const Type& type) {
  return type.kind() == TypeKind::kInt || type.kind() == TypeKind::kLong ||
         type.kind() == TypeKind::kDecimal || format::is_floating_point(type);
}

bool holds_numbers(const Survey& column) {
  const Survey::Facts& facts = column.facts();
  if (facts.has_declared_string || facts.has_several_currencies) return false;
  if (!column.has_only({Look::kNumber, Look::kLocalNumber, Look::kDoubtfulNumber})) return false;
  if (column.tally(Look::kLocalNumber)) return true;
  // Versions may be `1.2` and `1.100.200`.
  return column.tally(Look::kNumber) &&
         !(column.tally(Clue::kDecimalPoint) && column.tally(Clue::kDecimalComma));
}

void gather(const Survey& column, const Type* known, Evidence& evidence) {
  const bool is_number = known != nullptr ? is_numeric_type(*known) : holds_numbers(column);
  const bool is_date =
      known != nullptr
          ? known->kind() == TypeKind::kDate || format::is_timestamp(*known)
          : column.has_only({Look::kLocalDate, Look::kDate, Look::kTimestamp, Look::kZonedTimestamp});
  if (is_number) evidence.numbers.merge(column);
  if (is_date) evidence.dates.merge(column);
  if (known != nullptr && !known->is_nested()) return;

  const std::vector<Field> fields = known != nullptr ? known->fields() : std::vector<Field>();
  const bool is_repeated = known != nullptr && known->kind() != TypeKind::kStruct;
  if (column.element() != nullptr)
    gather(*column.element(), is_repeated ? &fields.back().type : nullptr, evidence);
  for (const Survey& member : column.members()) {
    const std::optional<size_t> index = is_repeated ? fields.size() - 1 : find_field(fields, member.name());
    gather(member, index ? &fields[*index].type : nullptr, evidence);
  }
}

[[noreturn]] void refuse_unclear(const Evidence& evidence, const Tally& value, std::string_view problem,
                                 std::string_view advice) {
  const std::string as_text =
      evidence.is_new ? std::format(", or keep it as text with --type '{}=string'", evidence.column) : "";
  fail_at(value.place, evidence.column,
          std::format("{} {}; {}{}", quote_value(value.text), problem, advice, as_text));
}

/// Blames the spelling that fewer values have.
[[noreturn]] void refuse_conflict(const Evidence& evidence, const Tally& one, const Tally& other,
                                  std::string_view advice) {
  const auto& [rare, usual] = one.count < other.count ? std::tie(one, other) : std::tie(other, one);
  refuse_unclear(evidence, rare,
                 std::format("is not written in the same way as {} ({} {})", quote_value(usual.text),
                             usual.place.unit, usual.place.number),
                 advice);
}

class SpellingSettler {
 public:
  SpellingSettler(const std::vector<Evidence>& columns, Habits habits, Notes& notes)
      : habits_(habits), notes_(notes) {
    for (const Evidence& evidence : columns) {
      has_points_ |= evidence.numbers.tally(Clue::kDecimalPoint).count > 0;
      has_commas_ |= evidence.numbers.tally(Clue::kDecimalComma).count > 0;
      has_days_first_ |= evidence.dates.tally(Clue::kDayFirst).count > 0;
      has_months_first_ |= evidence.dates.tally(Clue::kMonthFirst).count > 0;
    }
  }

  Spelling settle(const Evidence& evidence, Spelling spelling) const {
    if (!spelling.decimal_mark) spelling.decimal_mark = mark_of(evidence);
    if (const Survey::Facts& facts = evidence.numbers.facts();
        !facts.currency.empty() && !facts.has_several_currencies) {
      spelling.currency = facts.currency;
      notes_.add(std::format("the {} is dropped", facts.currency), evidence.column);
    }
    if (spelling.date_order == DateOrder::kUnknown) spelling.date_order = order_of(evidence);
    return spelling;
  }

 private:
  /// Nothing for a column whose numbers are all plain.
  std::optional<char> mark_of(const Evidence& evidence) const {
    const Survey& numbers = evidence.numbers;
    const Tally& point = numbers.tally(Clue::kDecimalPoint);
    const Tally& comma = numbers.tally(Clue::kDecimalComma);
    if (point && comma) refuse_conflict(evidence, point, comma, kMarkAdvice);
    if (comma && evidence.is_new && habits_.delimiter == ',' && !numbers.tally(Clue::kAmount)) {
      refuse_unclear(evidence, comma, "has a comma, and may be a number or a list",
                     "pass --decimal-mark , for a number");
    }
    const bool has_doubtful_point =
        numbers.tally(Clue::kUnclearPoint) && (habits_.delimiter == ';' || has_commas_);
    if (!numbers.tally(Look::kLocalNumber) && !numbers.tally(Look::kDoubtfulNumber) && !has_doubtful_point)
      return {};

    char mark = comma ? ',' : '.';
    if (const Tally& unclear = numbers.tally(has_doubtful_point ? Clue::kUnclearPoint : Clue::kUnclearComma);
        unclear && !point && !comma) {
      // Other columns count only where the delimiter agrees: coordinates have points in any country.
      if (has_points_ == has_commas_ || habits_.delimiter == (has_commas_ ? ',' : ';')) {
        refuse_unclear(evidence, unclear, "may have decimals or thousands", kMarkAdvice);
      }
      mark = has_commas_ ? ',' : '.';
    }
    notes_.add(std::format("numbers are written like {}", mark == ',' ? "1.234,5" : "1,234.5"),
               evidence.column);
    return mark;
  }

  DateOrder order_of(const Evidence& evidence) const {
    const Survey& dates = evidence.dates;
    const Tally& day_first = dates.tally(Clue::kDayFirst);
    const Tally& month_first = dates.tally(Clue::kMonthFirst);
    const Tally& unclear = dates.tally(Clue::kUnclearOrder);
    if (day_first && month_first) refuse_conflict(evidence, day_first, month_first, kOrderAdvice);
    if (!day_first && !month_first && !unclear) {
      // Dates such as 01/01/2026 read the same either way.
      const Tally& local = dates.tally(Look::kLocalDate);
      return local && scan_moment(local.text, {DateOrder::kDayFirst}) ? DateOrder::kDayFirst
                                                                      : DateOrder::kUnknown;
    }

    bool is_day_first = day_first.count > 0;
    if (!day_first && !month_first) {
      // No country that separates fields with semicolons writes the month first with points.
      const bool is_continental = habits_.delimiter == ';' && unclear.text.find('.') <= 2;
      is_day_first = has_days_first_ || (is_continental && !has_months_first_);
      if (is_day_first == has_months_first_)
        refuse_unclear(evidence, unclear, "may have the day or the month first", kOrderAdvice);
    }
    notes_.add(std::format("dates have the {} first", is_day_first ? "day" : "month"), evidence.column);
    return is_day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }

  Habits habits_;
  Notes& notes_;
  // In any column of the file.
  bool has_points_ = false;
  bool has_commas_ = false;
  bool has_days_first_ = false;
  bool has_months_first_ = false;
};

}  // namespace

void settle_spelling(const Survey& rows, const std::vector<Field>& known, FileSpelling& spelling,
                     Notes& notes) {
  const auto matches = match_names(names_of(known), rows.member_names());
  std::vector<Evidence> columns;
  for (const Survey& column : rows.members()) {
    const std::optional<size_t> match = matches[columns.size()];
    gather(column, match ? &known[*match].type : nullptr,
           columns.emplace_back(Evidence{column.name(), !match}));
  }
  const SpellingSettler settler(columns, spelling.habits, notes);
  for (const Evidence& evidence : columns) {
    Spelling settled = settler.settle(evidence, spelling.given);
    if (settled != spelling.given) spelling.settled.emplace_back(evidence.column, std::move(settled));
  }
  spelling.is_settled = true;
}

}  // namespace bergy::ingest
