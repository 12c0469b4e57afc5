// Chooses the types that hold all values of new columns.
#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "bergy/engine/target_table.h"
#include "ingest/infer/findings.h"
#include "ingest/values/moments.h"

namespace bergy::ingest {
namespace {

constexpr size_t kShortDecimalDigits = 18;
/// Numbers with more digits after the point than this were computed, not counted: they are doubles.
constexpr size_t kLongestCountedFraction = 9;

std::optional<Type> number_type(const Profile& column) {
  const bool fits_double = !column.has(Trait::kExceedsDouble);
  const bool is_declared = column.has(Trait::kJsonNumber) || column.has(Trait::kSheetNumber);
  if (column.has(Trait::kScientific)) {
    if (!fits_double || !(column.has(Trait::kSurelyNumber) || is_declared)) return std::nullopt;
    return types::float64();
  }
  if (column.fraction_digits == 0 && !column.has(Trait::kExceedsLong)) return types::int64();
  // In a CSV file, so long a row of digits is an identifier.
  if (column.fraction_digits == 0 && !is_declared) return std::nullopt;
  // JSON's writers print no more digits than a value needs, so the next file may have more.
  const bool is_json = column.has(Trait::kJsonNumber) && !column.has(Trait::kCsvField);
  if (fits_double && column.fraction_digits > (is_json ? 0 : kLongestCountedFraction))
    return types::float64();

  const size_t digits = column.whole_digits + column.fraction_digits;
  if (digits > kMostDecimalDigits) return std::nullopt;
  return types::decimal(
      static_cast<int>(digits > kShortDecimalDigits ? kMostDecimalDigits : kShortDecimalDigits),
      static_cast<int>(column.fraction_digits));
}

/// A column of `NO` alone may be one of countries, and one of `T` and `N` has codes.
bool holds_booleans(const Profile& column) {
  return column.has_only({Trait::kBoolean}) ||
         (column.has_only({Trait::kBoolean, Trait::kBooleanWord}) && column.has(Trait::kTrue) &&
          column.has(Trait::kFalse) && std::has_single_bit(column.boolean_pairs));
}

/// A spreadsheet saves a date as a number if its cell has lost its format.
bool may_count_days(const Profile& numbers) {
  constexpr int64_t kDayIn1970 = 25'569;
  constexpr int64_t kDayIn2064 = 60'000;
  const std::string name = to_lower(numbers.name);
  const bool is_named_so =
      std::ranges::any_of(std::array{"date", "datum", "day", "time", "_at", "_on"},
                          [&](const char* word) { return name.ends_with(word) || name.starts_with(word); });
  const std::string& first = numbers.tally(Trait::kNumber).text;
  const int64_t days = parse_integer(first.substr(0, first.find_first_of(".,"))).value_or(0);
  return is_named_so && numbers.whole_digits == 5 && days >= kDayIn1970 && days <= kDayIn2064;
}

void warn_as_text(const Profile& column, std::string_view reason) {
  warn(formatted("column {} is stored as text, because {}", column.path, reason));
}

void warn_of_stray_values(const Profile& column) {
  std::vector<Tally> looks = column.tallies;
  std::erase_if(looks, [](const Tally& tally) { return tally.trait >= Trait::kBlank; });
  std::ranges::sort(looks, {}, [](const Tally& look) { return std::pair(-look.count, look.trait); });
  constexpr std::array kTextual{Trait::kText, Trait::kPaddedNumber, Trait::kDoubtfulNumber,
                                Trait::kBooleanWord};
  if (looks.empty() || std::ranges::count(kTextual, looks[0].trait) > 0) return;
  if (column.has(Trait::kSeveralCurrencies)) return warn_as_text(column, "it has several currencies");
  if (looks.size() == 1) return;
  // Where some value is plain text, that is the cause, whatever else there is.
  const Tally& odd = column.has(Trait::kText) ? column.tally(Trait::kText) : looks[1];
  if (odd.trait == Trait::kPaddedNumber) return;
  warn_as_text(column,
               formatted("it has {} ({}) among values such as {}{}", quote_value(odd.text),
                         describe_place(odd.place), quote_value(looks[0].text),
                         odd.trait == Trait::kText
                             ? "; `options.null` names text that means NULL, and `options.types` with "
                               "`options.rejects` sets such rows aside"
                             : ""));
}

std::vector<Field> possible_fields(std::vector<Field> fields);

/// Nothing for a struct that is left with no field, or for what holds one.
std::optional<Type> possible_type(const Type& type) {
  if (!type.is_nested()) return type;
  std::vector<Field> fields = possible_fields(type.fields());
  const bool is_whole =
      type.kind() == TypeKind::kStruct ? !fields.empty() : fields.size() == type.fields().size();
  return is_whole ? std::optional(type.with_fields(std::move(fields))) : std::nullopt;
}

/// Without those that no table can have. The rows that have values for them are then bad, and no others.
std::vector<Field> possible_fields(std::vector<Field> fields) {
  std::vector<Field> possible;
  std::set<std::string> names;
  for (Field& field : fields) {
    std::optional<Type> type = possible_type(field.type);
    if (!type || field.name.empty() || !names.insert(to_lower(field.name)).second) continue;
    field.type = std::move(*type);
    possible.push_back(std::move(field));
  }
  return possible;
}

struct TypeChooser {
  const Spelling& given;
  int format_version;
  Notes& notes;
  Problems& problems;

  std::vector<Field> fields_of(const Profile& object) const {
    std::vector<Field> fields;
    for (const Profile& member : object.members) {
      if (member.known != nullptr || !member.is_void()) {
        fields.push_back({.name = member.name, .type = type_of(member)});
      } else {
        notes.add(
            "no value yet, so no column; `options.types` makes one now, and `options.merge_schema` when a "
            "value comes",
            member.path);
      }
    }
    return fields;
  }

  Type type_of(const Profile& column) const {
    if (column.declared) return storable_type(*column.declared, format_version);
    const Type* known = column.known;
    const auto may_be = [&](TypeKind kind) { return known == nullptr || known->kind() == kind; };
    if (may_be(TypeKind::kStruct) && column.has_only({Trait::kObject}) && !column.has(Trait::kDataForKeys)) {
      if (std::vector<Field> fields = fields_of(column); !fields.empty())
        return types::struct_of(std::move(fields));
    }
    if (may_be(TypeKind::kList) && column.has_only({Trait::kList}))
      return types::list_of(type_of(column.elements[0]));
    return known != nullptr ? *known : primitive_type(column);
  }

  Type primitive_type(const Profile& column) const {
    if (holds_booleans(column)) return types::boolean();
    if (column.has_only({Trait::kTime})) return types::time();
    if (column.has_only({Trait::kNumber})) return type_of_numbers(column);
    if (std::optional<Type> moment = moment_type(column)) return *moment;
    if (const Tally& dates = column.tally(Trait::kLocalDate);
        dates &&
        column.has_only({Trait::kLocalDate, Trait::kDate, Trait::kTimestamp, Trait::kZonedTimestamp})) {
      problems.add_for_column(
          column.path, describe_fault(dates.place, column.path,
                                      formatted("{} {}, or keep it as text with {}", quote_value(dates.text),
                                                date_advice(dates.text, given).value_or("is no date"),
                                                quoted_option("types", column.path + "=string"))));
    }
    if (!problems.any()) warn_of_stray_values(column);
    return types::string();
  }

  Type type_of_numbers(const Profile& column) const {
    if (may_count_days(column))
      notes.add(
          "if these numbers are a spreadsheet's dates, pass `options.types` and `options.time_unit = excel`",
          column.path);
    const std::optional<Type> type = number_type(column);
    const bool is_declared = column.has(Trait::kJsonNumber) || column.has(Trait::kSheetNumber);
    const bool are_codes_in_sheet =
        !is_declared && !column.has(Trait::kCsvField) && !column.has(Trait::kSurelyNumber);
    if (type && !column.has(Trait::kString) && !are_codes_in_sheet) return *type;
    if (type)
      notes.add("numbers that are saved as text stay text; `options.types` makes them numbers", column.path);
    if (!type && is_declared) warn_as_text(column, "no type of numbers holds all its digits");
    return types::string();
  }

  std::optional<Type> moment_type(const Profile& column) const {
    if (column.has_only({Trait::kDate})) return types::date();
    const bool has_zone = column.has_only({Trait::kZonedTimestamp});
    if (!has_zone && !column.has_only({Trait::kDate, Trait::kTimestamp})) return std::nullopt;
    if (!column.has(Trait::kNanoseconds)) return has_zone ? types::timestamptz() : types::timestamp();
    if (format_version >= 3) return has_zone ? types::timestamptz_ns() : types::timestamp_ns();
    warn_as_text(column, "nanoseconds need `options.properties = format-version=3`");
    return std::nullopt;
  }
};

}  // namespace

std::vector<Field> choose_types(const Profile& rows, const Spelling& given, int format_version, Notes& notes,
                                Problems& problems) {
  return possible_fields(TypeChooser{given, format_version, notes, problems}.fields_of(rows));
}

}  // namespace bergy::ingest
