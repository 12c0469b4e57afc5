#include "ingest/infer/profile.h"

#include <algorithm>
#include <utility>

#include "base/cursor.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "ingest/limits.h"
#include "ingest/names.h"
#include "ingest/new_fields.h"
#include "ingest/values/moments.h"
#include "ingest/values/words.h"

namespace bergy::ingest {
namespace {

constexpr size_t kMostMembers = 500;
constexpr int64_t kTextsThatDecide = 100;
constexpr size_t kLongestExample = 100;

/// Such as a hash or a UUID. It has a letter that no number has, more digits than a date, and no time of day.
bool is_code(std::string_view text) {
  constexpr int kMostDigitsInADate = 8;
  int digits = 0;
  bool has_letter = false;
  for (const char c : text) {
    if (c == ':' || c == 'T') return false;
    digits += is_digit(c) ? 1 : 0;
    has_letter |= is_letter(c) && (c | ' ') != 'e';
  }
  return has_letter && digits > kMostDigitsInADate;
}

}  // namespace

struct Profile::Context {
  const Spelling& spelling;
  const std::vector<std::string>& null_texts;
  const Place& place;
  bool is_json;
};

Profile::Profile(const std::vector<std::string>& columns) {
  for (const std::string& column : columns) add_member(column).mark(Trait::kBlank);
}

inline void Profile::note(Trait trait, const Cell& cell, const Context& context) {
  const uint8_t number = tally_numbers_[static_cast<size_t>(trait)];
  number != 0 ? void(++tallies[number - 1].count) : add_tally(trait, cell, context);
}

inline void Profile::mark_origin(const Cell& cell, const Context& context) {
  if (cell.kind == Cell::Kind::kUntyped) return mark(Trait::kCsvField);
  if (cell.kind == Cell::Kind::kString) return mark(Trait::kString);
  if (cell.kind == Cell::Kind::kNumber) mark(context.is_json ? Trait::kJsonNumber : Trait::kSheetNumber);
}

/// Another word can change neither the type of such a column nor its spelling.
inline bool Profile::is_one_more_word(std::string_view text) const {
  const uint8_t number = tally_numbers_[static_cast<size_t>(Trait::kText)];
  return number != 0 && !text.empty() && is_letter(text[0]) && tallies[number - 1].count > kTextsThatDecide;
}

/// What `observe_closely` would find, without reading the text again. Returns false if that is needed.
[[gnu::always_inline]] inline bool Profile::observe_plain(const Cell& cell, const Context& context) {
  using Form = PlainValue::Form;
  const PlainValue& plain = cell.plain;
  const bool is_number = cell.kind == Cell::Kind::kNumber;
  if (plain.form == Form::kNone) {
    if (is_number || cell.kind == Cell::Kind::kBoolean || !is_one_more_word(cell.text)) return false;
    note(Trait::kText, cell, context);
    return true;
  }
  if (plain.form == Form::kNumber) {
    const bool is_long = size_t{plain.whole_digits} + plain.fraction_digits > kDigitsInADouble;
    if (is_long && !has(Trait::kExceedsDouble) && !surely_survives_as_double(plain)) return false;
    if (plain.fraction_digits > 0) {
      if (!is_number && context.spelling.decimal_mark == ',') return false;
      const bool is_unclear =
          plain.fraction_digits == 3 && plain.whole_digits <= 3 && std::abs(plain.value) >= 1000;
      if (!is_number) note(is_unclear ? Trait::kUnclearPoint : Trait::kDecimalPoint, cell, context);
      mark(Trait::kSurelyNumber);
      fraction_digits = std::max<size_t>(fraction_digits, plain.fraction_digits);
    }
    whole_digits = std::max<size_t>(whole_digits, plain.whole_digits);
    note(Trait::kNumber, cell, context);
  } else if (plain.form == Form::kDate) {
    note(Trait::kDate, cell, context);
  } else {
    note(plain.form == Form::kLocalTimestamp ? Trait::kTimestamp : Trait::kZonedTimestamp, cell, context);
  }
  mark_origin(cell, context);
  return true;
}

[[gnu::always_inline]] inline void Profile::observe(const Cell& cell, const Context& context) {
  if (cell.declared != nullptr) return declare(*cell.declared);
  if (cell.kind == Cell::Kind::kNull || cell.kind == Cell::Kind::kSheetError) return;
  if (cell.is_nested() || !observe_plain(cell, context)) observe_closely(cell, context);
}

/// Null for a member that can be no field.
[[gnu::always_inline]] inline Profile* Profile::member_for(const Cell& object, size_t position) {
  if (position == 0) ++objects_;
  const std::string_view key = object.items[position].name;
  Profile* member = position < members.size() && is_same_text(members[position].name, key)
                        ? &members[position]
                        : find_member(object, key);
  if (member != nullptr && std::exchange(member->last_object_, objects_) != objects_) return member;
  mark(Trait::kDataForKeys);
  return nullptr;
}

void Profile::observe_row(const Cell& row, const FileSpelling& spelling, const ReadOptions& options,
                          const Place& place) {
  for (size_t i = 0; i < row.items.size(); ++i) {
    Profile* column = row.has_header ? &members[i] : member_for(row, i);
    if (column == nullptr) continue;
    if (column->spelling_ == nullptr) {
      column->spelling_ = &spelling.of(column->name);
      const std::optional<size_t> given = find_field(options.types, column->name);
      column->is_variant_ = given && options.types[*given].type.kind() == TypeKind::kVariant;
    }
    column->observe(row.items[i], {*column->spelling_, options.null, place, !row.has_header});
  }
}

void Profile::observe_closely(const Cell& cell, const Context& context) {
  const std::optional<Trait> look = look_at(cell, context);
  if (look) note(*look, cell, context);
  if (look == Trait::kList) elements.resize(1);
  if (is_variant_) return;
  for (size_t i = 0; cell.is_nested() && i < cell.items.size(); ++i) {
    if (Profile* part = look == Trait::kList ? elements.data() : member_for(cell, i))
      part->observe(cell.items[i], context);
  }
}

std::optional<Trait> Profile::look_at(const Cell& cell, const Context& context) {
  if (cell.is_nested()) return cell.kind == Cell::Kind::kList ? Trait::kList : Trait::kObject;
  if (cell.kind == Cell::Kind::kBoolean) return Trait::kBoolean;
  if (cell.kind == Cell::Kind::kNumber) {
    mark_origin(cell, context);
    return look_at_number(cell, cell.text, context);
  }
  const std::string_view text = trimmed(cell.text);
  if (is_one_more_word(text)) return Trait::kText;
  if (means_null(text, cell.kind == Cell::Kind::kString, context.null_texts)) return Trait::kBlank;
  mark_origin(cell, context);
  if (text.empty()) return Trait::kText;

  if (is_letter(text[0]) && !is_non_finite(text))
    return may_be_date(text) ? look_at_moment(cell, text, context).value_or(Trait::kText)
                             : look_at_word(cell, text);
  std::optional<Trait> look = look_at_number(cell, text, context);
  if (!look && is_code(text)) return Trait::kText;
  if (!look) look = look_at_moment(cell, text, context);
  if (!look) look = look_at_local_number(cell, text, context);
  return look.value_or(Trait::kText);
}

Trait Profile::look_at_word(const Cell& cell, std::string_view text) {
  const std::optional<BooleanWord> word = cell.is_untyped() ? scan_boolean_word(text) : std::nullopt;
  if (!word) return Trait::kText;
  mark(word->value ? Trait::kTrue : Trait::kFalse);
  if (word->pair == 0) return Trait::kBoolean;
  boolean_pairs |= 1U << word->pair;
  return Trait::kBooleanWord;
}

std::optional<Trait> Profile::look_at_number(const Cell& cell, std::string_view text,
                                             const Context& context) {
  const std::optional<Number> number = scan_number(text);
  if (!number) {
    if (!is_non_finite(text)) return std::nullopt;
    mark(Trait::kScientific);
    mark(Trait::kSurelyNumber);
    return Trait::kNumber;
  }
  if (!number->fraction.empty() && cell.kind != Cell::Kind::kNumber) {
    if (context.spelling.decimal_mark == ',') return std::nullopt;
    note(may_be_grouped(*number) ? Trait::kUnclearPoint : Trait::kDecimalPoint, cell, context);
  }
  return measure(text, *number);
}

std::optional<Trait> Profile::look_at_local_number(const Cell& cell, std::string_view text,
                                                   const Context& context) {
  const auto holds = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (!context.spelling.has_percentages && holds("%")) return std::nullopt;
  if (const std::optional<char> decimal_mark = context.spelling.decimal_mark) {
    const std::optional<LocalNumber> number = scan_local_number(text, *decimal_mark);
    if (!number) return std::nullopt;
    note_currency(number->currency);
    if (!number->currency.empty() && number->currency != context.spelling.currency)
      return Trait::kLocalNumber;
    return measure(number->plain, *scan_number(number->plain));
  }
  const std::optional<LocalNumber> by_point = scan_local_number(text, '.');
  const std::optional<LocalNumber> by_comma = scan_local_number(text, ',');
  if (!by_point && !by_comma) return std::nullopt;
  const LocalNumber& number = by_point ? *by_point : *by_comma;
  if (scan_number(number.plain)->is_padded) return Trait::kPaddedNumber;
  note_currency(number.currency);

  // Only the euro is written with either mark, when it is before the number.
  const bool is_english_amount =
      !number.currency.empty() && number.currency != "€" && is_digit(text.back()) && holds(",");
  if (!by_point) {
    note(Trait::kDecimalComma, cell, context);
  } else if (!by_comma || is_english_amount) {
    note(Trait::kDecimalPoint, cell, context);
  } else if (by_point->plain != by_comma->plain) {
    note(holds(",") ? Trait::kUnclearComma : Trait::kUnclearPoint, cell, context);
  }
  mark(Trait::kAmount, !number.currency.empty() || (holds(",") && holds(".")));
  const bool is_surely_number = holds(",") || holds("\u2212") || !number.currency.empty() ||
                                number.plain.find('.') != std::string::npos;
  return is_surely_number ? Trait::kLocalNumber : Trait::kDoubtfulNumber;
}

Trait Profile::measure(std::string_view text, const Number& number) {
  constexpr size_t kDigitsInALong = 18;
  if (number.is_padded) return Trait::kPaddedNumber;
  whole_digits = std::max(whole_digits, number.whole.size());
  fraction_digits = std::max(fraction_digits, number.fraction.size());
  mark(Trait::kExceedsLong, number.whole.size() > kDigitsInALong && !parse_integer(text));
  mark(Trait::kExceedsDouble, !has(Trait::kExceedsDouble) && !survives_as_double(text, number));
  mark(Trait::kScientific, !number.exponent.empty());
  mark(Trait::kSurelyNumber,
       !number.fraction.empty() || (!number.exponent.empty() && !is_digit(number.exponent[1])));
  return Trait::kNumber;
}

std::optional<Trait> Profile::look_at_moment(const Cell& cell, std::string_view text,
                                             const Context& context) {
  if (const std::optional<Moment> moment = scan_moment(text, context.spelling)) {
    if (!moment->nanos_of_day) return Trait::kDate;
    mark(Trait::kNanoseconds, *moment->nanos_of_day % kNanosPerMicro != 0);
    return moment->offset_seconds ? Trait::kZonedTimestamp : Trait::kTimestamp;
  }
  // Without seconds or `PM`, `12:30` may as well be a score or a duration.
  if (const std::optional<int64_t> nanos = scan_time(text);
      nanos && *nanos % kNanosPerMicro == 0 &&
      (std::ranges::count(text, ':') == 2 || is_letter(text.back()))) {
    return Trait::kTime;
  }
  if (!may_be_date(text)) return std::nullopt;
  const std::optional<Moment> day_first = scan_moment(text, {DateOrder::kDayFirst});
  const std::optional<Moment> month_first = scan_moment(text, {DateOrder::kMonthFirst});
  if (!day_first && !month_first)
    return date_advice(text, context.spelling) ? std::optional(Trait::kLocalDate) : std::nullopt;
  if (!day_first || !month_first) {
    note(day_first ? Trait::kDayFirst : Trait::kMonthFirst, cell, context);
  } else if (day_first->days != month_first->days) {
    note(Trait::kUnclearOrder, cell, context);
  }
  return Trait::kLocalDate;
}

void Profile::add_tally(Trait trait, const Cell& cell, const Context& context) {
  mark(trait);
  const std::string text = cell.is_nested() ? to_json(cell) : std::string(trim(cell.text));
  tallies.push_back({trait, 1, std::string(utf8_prefix(text, kLongestExample)), context.place});
  tally_numbers_[static_cast<size_t>(trait)] = static_cast<uint8_t>(tallies.size());
}

const Tally& Profile::tally(Trait trait) const {
  static const Tally kNone;
  const auto found = std::ranges::find(tallies, trait, &Tally::trait);
  return found != tallies.end() ? *found : kNone;
}

void Profile::note_currency(std::string_view sign) {
  if (currency.empty()) currency = sign;
  mark(Trait::kSeveralCurrencies, !sign.empty() && sign != currency);
}

void Profile::declare(const Type& type) {
  if (declared != type) declared = common_type(declared.value_or(type), type);
}

/// Adds it if there is room.
Profile* Profile::find_member(const Cell& object, std::string_view key) {
  if (const auto found = positions_.find(to_lower(key)); found != positions_.end())
    return &members[found->second];
  // Two spellings of a name are two fields only where one object has both.
  if (const std::string loose = loose_key(key); loose_positions_.count(loose) == 1) {
    Profile& alike = members[loose_positions_.find(loose)->second];
    const auto is_its_own = [&](const Cell& item) { return equals_ignoring_case(item.name, alike.name); };
    if (alike.last_object_ != objects_ && std::ranges::none_of(object.items, is_its_own)) return &alike;
  }
  // A row has no look, and may have more members than an object within it.
  return members.size() >= kMostMembers && has(Trait::kObject) ? nullptr : &add_member(key);
}

Profile& Profile::add_member(std::string_view key) {
  require_few_columns(members.size() + 1);
  positions_.emplace(to_lower(key), members.size());
  loose_positions_.emplace(loose_key(key), members.size());
  members.emplace_back().name = key;
  return members.back();
}

void Profile::merge(const Profile& later) {
  traits_ |= later.traits_;
  for (const Tally& more : later.tallies) {
    uint8_t& number = tally_numbers_[static_cast<size_t>(more.trait)];
    number != 0 ? void(tallies[number - 1].count += more.count) : tallies.push_back(more);
    if (number == 0) number = static_cast<uint8_t>(tallies.size());
  }
  whole_digits = std::max(whole_digits, later.whole_digits);
  fraction_digits = std::max(fraction_digits, later.fraction_digits);
  boolean_pairs |= later.boolean_pairs;
  note_currency(later.currency);
  if (later.declared) declare(*later.declared);
  for (const Profile& element : later.elements)
    (elements.empty() ? elements.emplace_back() : elements[0]).merge(element);
  if (has(Trait::kObject) && members.size() > kMostMembers) return;

  const auto matches = match_names(names_of(members), names_of(later.members));
  for (size_t i = 0; i < matches.size(); ++i)
    (matches[i] ? members[*matches[i]] : add_member(later.members[i].name)).merge(later.members[i]);
  mark(Trait::kDataForKeys, members.size() > kMostMembers);
}

void Profile::expect(const Type* type, const std::vector<Field>& given, const std::string& own_path) {
  path = own_path;
  known = type;
  const bool is_struct = type != nullptr && type->kind() == TypeKind::kStruct;
  // What lies in a column of text is text too.
  const Type* inner =
      type == nullptr || is_struct ? nullptr : (type->is_nested() ? &type->fields().back().type : type);
  Names paths = names_of(members);
  const auto by_name = match_names(is_struct ? names_of(type->fields()) : Names(), paths);
  if (!elements.empty()) paths.emplace_back("element");
  for (std::string& part : paths) part.insert(0, path.empty() ? "" : path + ".");
  const auto by_path = match_names(names_of(given), paths);
  for (size_t i = 0; i < paths.size(); ++i) {
    const bool is_member = i < members.size();
    const Type* stored = is_member && by_name[i] ? &type->fields()[*by_name[i]].type : inner;
    (is_member ? members[i] : elements[0])
        .expect(by_path[i] ? &given[*by_path[i]].type : stored, given, paths[i]);
  }
}

bool Profile::has_only(std::initializer_list<Trait> looks) const {
  const auto is_allowed = [&](const Tally& seen) {
    return seen.trait >= Trait::kBlank || std::ranges::count(looks, seen.trait) > 0;
  };
  return std::ranges::any_of(looks, [&](Trait look) { return has(look); }) &&
         std::ranges::all_of(tallies, is_allowed);
}

bool Profile::is_void() const {
  return !declared && traits_.count() == size_t{has(Trait::kList)} + size_t{has(Trait::kObject)} &&
         std::ranges::all_of(members, &Profile::is_void) && std::ranges::all_of(elements, &Profile::is_void);
}

}  // namespace bergy::ingest
