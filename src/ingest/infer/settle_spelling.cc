// Decides a file's decimal marks, currencies and orders of dates.
#include <tuple>

#include "base/formatted.h"
#include "bergy/spec/schemas.h"
#include "ingest/infer/findings.h"
#include "ingest/names.h"
#include "ingest/values/moments.h"

namespace bergy::ingest {
namespace {

constexpr std::string_view kMarkAdvice =
    "pass `options.decimal_mark = ,` if decimals follow a comma, or `options.decimal_mark = .` if they "
    "follow a point";
constexpr std::string_view kOrderAdvice = "pass `options.date_order = dmy` or `options.date_order = mdy`";

/// Those of a column, and of all fields within it, that are numbers and that are dates.
struct Evidence {
  std::string column;
  bool is_new = false;
  Profile numbers;
  Profile dates;
};

bool holds_numbers(const Profile& column) {
  if (column.has(Trait::kString) || column.has(Trait::kSeveralCurrencies)) return false;
  if (!column.has_only({Trait::kNumber, Trait::kLocalNumber, Trait::kDoubtfulNumber})) return false;
  if (column.tally(Trait::kLocalNumber)) return true;
  // Versions may be `1.2` and `1.100.200`.
  return column.tally(Trait::kNumber) &&
         !(column.tally(Trait::kDecimalPoint) && column.tally(Trait::kDecimalComma));
}

void gather(const Profile& column, Evidence& evidence) {
  const Type* known = column.known;
  const bool is_number = known != nullptr ? is_numeric_type(*known) : holds_numbers(column);
  const bool is_date =
      known != nullptr
          ? known->kind() == TypeKind::kDate || is_timestamp(*known)
          : column.has_only({Trait::kLocalDate, Trait::kDate, Trait::kTimestamp, Trait::kZonedTimestamp});
  if (is_number) evidence.numbers.merge(column);
  if (is_date) evidence.dates.merge(column);
  for (const Profile& element : column.elements) gather(element, evidence);
  for (const Profile& member : column.members) gather(member, evidence);
}

/// After a refusal it goes on with either reading, so that other problems are found too.
struct SpellingSettler {
  char delimiter;
  Currencies& currencies;
  Notes& notes;
  Problems& problems;
  /// Of the numbers and dates of all columns.
  Profile file;

  Spelling settle(const Evidence& evidence, Spelling spelling) const {
    if (!spelling.decimal_mark) spelling.decimal_mark = mark_of(evidence);
    if (!evidence.numbers.has(Trait::kSeveralCurrencies)) spelling.currency = currency_of(evidence);
    if (spelling.date_order == DateOrder::kUnknown) spelling.date_order = order_of(evidence);
    return spelling;
  }

  void refuse(const Evidence& evidence, const Tally& value, std::string_view problem,
              std::string_view advice) const {
    const std::string as_text =
        evidence.is_new
            ? ", or keep it as text with " + quoted_option("types", formatted("{}=string", evidence.column))
            : "";
    problems.add_for_column(evidence.column, describe_fault(value.place, evidence.column,
                                                            formatted("{} {}; {}{}", quote_value(value.text),
                                                                      problem, advice, as_text)));
  }

  /// Blames the spelling that fewer values have.
  void refuse_conflict(const Evidence& evidence, const Tally& one, const Tally& other,
                       std::string_view advice) const {
    const auto& [rare, usual] = one.count < other.count ? std::tie(one, other) : std::tie(other, one);
    refuse(evidence, rare,
           formatted("is not written in the same way as {} ({} {})", quote_value(usual.text),
                     usual.place.unit, usual.place.number),
           advice);
  }

  std::string currency_of(const Evidence& evidence) const {
    std::string currency(evidence.numbers.currency);
    if (currency.empty()) return "";
    if (const std::string& first = currencies.emplace(loose_key(evidence.column), currency).first->second;
        first != currency) {
      refuse(evidence, evidence.numbers.tally(Trait::kLocalNumber),
             "is not in " + first + ", as an earlier file's amounts are",
             "load the files into different columns or tables");
    }
    if (currency != "%") notes.add(formatted("the {} is dropped", currency), evidence.column);
    return currency;
  }

  /// Nothing for a column whose numbers are all plain.
  std::optional<char> mark_of(const Evidence& evidence) const {
    const Profile& numbers = evidence.numbers;
    const Tally& point = numbers.tally(Trait::kDecimalPoint);
    const Tally& comma = numbers.tally(Trait::kDecimalComma);
    if (point && comma) refuse_conflict(evidence, point, comma, kMarkAdvice);
    if (comma && !point && evidence.is_new && delimiter == ',' && !numbers.has(Trait::kAmount)) {
      refuse(evidence, comma, "has a comma, and may be a number or a list",
             "pass `options.decimal_mark = ,` for a number");
    }
    const bool has_commas = file.has(Trait::kDecimalComma);
    const bool has_doubtful_point = numbers.tally(Trait::kUnclearPoint) && (delimiter == ';' || has_commas);
    if (!numbers.tally(Trait::kLocalNumber) && !numbers.tally(Trait::kDoubtfulNumber) && !has_doubtful_point)
      return {};

    char mark = comma ? ',' : '.';
    if (const Tally& unclear =
            numbers.tally(has_doubtful_point ? Trait::kUnclearPoint : Trait::kUnclearComma);
        unclear && !point && !comma) {
      // Other columns count only where the delimiter agrees: coordinates have points in any country.
      if (file.has(Trait::kDecimalPoint) == has_commas || delimiter == (has_commas ? ',' : ';')) {
        refuse(evidence, unclear, "may have decimals or thousands", kMarkAdvice);
      }
      mark = has_commas ? ',' : '.';
    }
    notes.add(formatted("numbers are written like {}", mark == ',' ? "1.234,5" : "1,234.5"), evidence.column);
    return mark;
  }

  DateOrder order_of(const Evidence& evidence) const {
    const Profile& dates = evidence.dates;
    const Tally& day_first = dates.tally(Trait::kDayFirst);
    const Tally& month_first = dates.tally(Trait::kMonthFirst);
    const Tally& unclear = dates.tally(Trait::kUnclearOrder);
    if (day_first && month_first) refuse_conflict(evidence, day_first, month_first, kOrderAdvice);
    if (!day_first && !month_first && !unclear) {
      // Dates such as 01/01/2026 read the same either way.
      const Tally& local = dates.tally(Trait::kLocalDate);
      return local && scan_moment(local.text, {DateOrder::kDayFirst}) ? DateOrder::kDayFirst
                                                                      : DateOrder::kUnknown;
    }

    bool is_day_first = day_first.count > 0;
    if (!day_first && !month_first) {
      // No country that separates fields with semicolons writes the month first with points.
      const bool is_continental = delimiter == ';' && unclear.text.find('.') <= 2;
      is_day_first = file.has(Trait::kDayFirst) || (is_continental && !file.has(Trait::kMonthFirst));
      if (is_day_first == file.has(Trait::kMonthFirst))
        refuse(evidence, unclear, "may have the day or the month first", kOrderAdvice);
    }
    notes.add(formatted("dates have the {} first", is_day_first ? "day" : "month"), evidence.column);
    return is_day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
};

}  // namespace

void settle_spelling(const Profile& rows, FileSpelling& spelling, Currencies& currencies, Notes& notes,
                     Problems& problems) {
  SpellingSettler settler{spelling.delimiter, currencies, notes, problems};
  std::vector<Evidence> columns;
  for (const Profile& column : rows.members) {
    gather(column, columns.emplace_back(Evidence{column.name, column.known == nullptr}));
    settler.file.merge(columns.back().numbers);
    settler.file.merge(columns.back().dates);
  }
  for (const Evidence& evidence : columns) {
    Spelling settled = settler.settle(evidence, spelling.given);
    if (settled != spelling.given) spelling.settled.emplace(to_lower(evidence.column), std::move(settled));
  }
  spelling.is_settled = true;
}

}  // namespace bergy::ingest
