#include "ingest/infer/choose_types.h"

#include <algorithm>
#include <array>
#include <bit>
#include <format>

#include "format/text.h"
#include "ingest/names.h"
#include "ingest/values/moments.h"
#include "ingest/values/numbers.h"
#include "table/warnings.h"

namespace bergy::ingest {
namespace {

constexpr size_t kShortDecimalDigits = 18;
/// Numbers with more digits after the point than this were computed, not counted: they are doubles.
constexpr size_t kLongestCountedFraction = 9;

std::optional<Type> number_type(const Survey::Facts& facts) {
  if (facts.is_scientific) {
    if (facts.exceeds_double || !(facts.is_surely_number || facts.has_declared_number)) return std::nullopt;
    return types::float64();
  }
  if (facts.fraction_digits == 0 && !facts.exceeds_long) return types::int64();
  // In a CSV file, so long a row of digits is an identifier.
  if (facts.fraction_digits == 0 && !facts.has_declared_number) return std::nullopt;
  if (facts.fraction_digits > kLongestCountedFraction && !facts.exceeds_double) return types::float64();

  const size_t digits = facts.whole_digits + facts.fraction_digits;
  if (digits > kMostDecimalDigits) return std::nullopt;
  return types::decimal(
      static_cast<int>(digits > kShortDecimalDigits ? kMostDecimalDigits : kShortDecimalDigits),
      static_cast<int>(facts.fraction_digits));
}

/// A column of `NO` alone may be one of countries, and one of `T` and `N` has codes.
bool holds_booleans(const Survey& column) {
  const Survey::Facts& facts = column.facts();
  return column.has_only({Look::kBoolean}) ||
         (column.has_only({Look::kBoolean, Look::kBooleanWord}) && facts.has_true && facts.has_false &&
          std::has_single_bit(facts.boolean_pairs));
}

/// A spreadsheet saves a date as a number if its cell has lost its format.
bool may_count_days(const Survey& numbers) {
  constexpr int64_t kDayIn1970 = 25'569;
  constexpr int64_t kDayIn2064 = 60'000;
  const std::string name = format::to_lower(numbers.name());
  const bool is_named_so =
      std::ranges::any_of(std::array{"date", "datum", "day", "time", "_at", "_on"},
                          [&](const char* word) { return name.ends_with(word) || name.starts_with(word); });
  const std::string& first = numbers.tally(Look::kNumber).text;
  const int64_t days = format::parse_integer(first.substr(0, first.find_first_of(".,"))).value_or(0);
  return is_named_so && numbers.facts().whole_digits == 5 && days >= kDayIn1970 && days <= kDayIn2064;
}

void warn_of_stray_values(const Survey& column, const std::string& path) {
  const auto is_textual = [](Look look) {
    return look == Look::kText || look == Look::kPaddedNumber || look == Look::kDoubtfulNumber ||
           look == Look::kBooleanWord;
  };
  std::vector<Look> looks;
  for (auto look = Look::kBoolean; look != Look::kNullWord;
       look = static_cast<Look>(static_cast<int>(look) + 1)) {
    if (column.tally(look)) looks.push_back(look);
  }
  std::ranges::stable_sort(looks, std::greater(), [&](Look look) { return column.tally(look).count; });
  if (looks.empty() || is_textual(looks[0])) return;
  if (column.facts().has_several_currencies) {
    return table::warn(std::format("column {} is stored as text, because it has several currencies", path));
  }
  // Where some value is plain text, that is the cause, whatever else there is.
  const auto stray = column.tally(Look::kText) ? std::ranges::find(looks, Look::kText) : looks.begin() + 1;
  if (stray == looks.end() || *stray == Look::kPaddedNumber) return;
  const Tally& odd = column.tally(*stray);
  table::warn(std::format("column {} is stored as text, because it has {} ({}) among values such as {}{}",
                          path, quote_value(odd.text), describe_place(odd.place),
                          quote_value(column.tally(looks[0]).text),
                          *stray == Look::kText ? "; --null names text that means NULL, and --type with "
                                                  "--rejects sets such rows aside"
                                                : ""));
}

struct TypeChooser {
  const Spelling& given;
  int format_version;
  Notes& notes;

  std::vector<Field> fields_of(const Survey& object, const std::vector<Field>& known,
                               const std::string& path) const {
    const auto matches = match_names(names_of(known), object.member_names());
    std::vector<Field> fields;
    for (const Survey& member : object.members()) {
      const std::optional<size_t> match = matches[fields.size()];
      const std::string member_path = path.empty() ? member.name() : path + "." + member.name();
      fields.push_back({.name = match ? known[*match].name : member.name(),
                        .type = type_of(member, match ? &known[*match].type : nullptr, member_path)});
    }
    return fields;
  }

  Type type_of(const Survey& column, const Type* known, const std::string& path) const {
    const auto may_be = [&](TypeKind kind) { return known == nullptr || known->kind() == kind; };
    if (may_be(TypeKind::kStruct) && column.has_only({Look::kObject}) && !column.members().empty() &&
        !column.has_too_many_members()) {
      return types::struct_of(
          fields_of(column, known != nullptr ? known->fields() : std::vector<Field>(), path));
    }
    if (may_be(TypeKind::kList) && column.has_only({Look::kList})) {
      return types::list_of(type_of(*column.element(), known != nullptr ? &known->fields()[0].type : nullptr,
                                    path + ".element"));
    }
    return known != nullptr ? *known : primitive_type(column, path);
  }

  Type primitive_type(const Survey& column, const std::string& path) const {
    if (holds_booleans(column)) return types::boolean();
    if (column.has_only({Look::kTime})) return types::time();
    if (column.has_only({Look::kNumber})) {
      if (may_count_days(column)) {
        notes.add("if these numbers are a spreadsheet's dates, pass --type and --time-unit excel", path);
      }
      return type_of_numbers(column.facts(), path);
    }
    if (std::optional<Type> moment = moment_type(column, path)) return *moment;
    if (const Tally& dates = column.tally(Look::kLocalDate);
        dates && column.has_only({Look::kLocalDate, Look::kDate, Look::kTimestamp, Look::kZonedTimestamp})) {
      fail_at(dates.place, path,
              std::format("{} {}, or keep it as text with --type '{}=string'", quote_value(dates.text),
                          date_advice(dates.text, dates_of(given)).value_or("is no date"), path));
    }
    warn_of_stray_values(column, path);
    return types::string();
  }

  Type type_of_numbers(const Survey::Facts& facts, const std::string& path) const {
    const std::optional<Type> type = number_type(facts);
    const bool are_codes_in_sheet =
        !facts.has_declared_number && !facts.has_csv_field && !facts.is_surely_number;
    if (type && !facts.has_declared_string && !are_codes_in_sheet) return *type;
    if (type) notes.add("numbers that are saved as text stay text; --type makes them numbers", path);
    return types::string();
  }

  std::optional<Type> moment_type(const Survey& column, const std::string& path) const {
    if (column.has_only({Look::kDate})) return types::date();
    const bool has_zone = column.has_only({Look::kZonedTimestamp});
    if (!has_zone && !column.has_only({Look::kDate, Look::kTimestamp})) return std::nullopt;
    if (!column.facts().has_nanoseconds) return has_zone ? types::timestamptz() : types::timestamp();
    if (format_version >= 3) return has_zone ? types::timestamptz_ns() : types::timestamp_ns();
    table::warn(std::format(
        "column {} is stored as text, because nanoseconds need --property format-version=3", path));
    return std::nullopt;
  }
};

}  // namespace

std::vector<Field> choose_types(const Survey& rows, const std::vector<Field>& known, const Spelling& given,
                                int format_version, Notes& notes) {
  return TypeChooser{given, format_version, notes}.fields_of(rows, known, "");
}

}  // namespace bergy::ingest
