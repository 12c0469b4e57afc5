// What the values of each column of text files look like.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "bergy/types.h"
#include "ingest/cell.h"
#include "ingest/values/file_spelling.h"
#include "ingest/values/numbers.h"

namespace bergy::ingest {

enum class Trait : uint8_t {
  // Each value has one of these looks.
  kBoolean,
  kBooleanWord,  // `yes`, `N`
  kNumber,
  kPaddedNumber,    // It would lose its `0` or `+`.
  kLocalNumber,     // `1,5`, `$1,234.50`
  kDoubtfulNumber,  // `123 456 789`, `192.168.100.200` and `(2)` are numbers only among others.
  kDate,
  kTimestamp,
  kZonedTimestamp,
  kLocalDate,  // `01/02/2024`
  kTime,
  kList,
  kObject,
  kText,
  kBlank,  // Empty text, or a word such as `N/A`. It goes with any other look.

  // Clues to the spelling.
  kDecimalPoint,
  kDecimalComma,
  kUnclearPoint,  // `1.234`
  kUnclearComma,  // `1,234`
  kDayFirst,
  kMonthFirst,
  kUnclearOrder,

  // The rest have no tally.
  kAmount,  // It has both marks, or a currency, and so is no list such as `1,2`.
  kSeveralCurrencies,
  kExceedsLong,
  kExceedsDouble,
  kScientific,    // An exponent, a NaN or an infinity.
  kSurelyNumber,  // A point or a signed exponent, which a code such as `12E3` lacks.
  kJsonNumber,
  kSheetNumber,
  kString,
  kCsvField,
  kNanoseconds,
  kTrue,
  kFalse,
  kDataForKeys,  // An object has very many keys, or two that would be one field.
};

/// How many values had a trait, and the first of them.
struct Tally {
  Trait trait{};
  int64_t count = 0;
  std::string text;
  Place place;

  explicit operator bool() const { return count > 0; }
};

/// Of one column. Its type follows from all its values, not from a sample, so that a `007` in the last row
/// still makes it text. Whole rows are profiled as objects.
class Profile {
 public:
  Profile() = default;
  /// Of rows with these columns, so that a file without rows has them too.
  explicit Profile(const std::vector<std::string>& columns);

  /// All rows of one profile must be of one file.
  void observe_row(const Cell& row, const FileSpelling& spelling, const ReadOptions& options,
                   const Place& place);
  /// Adds what was seen further on, where names may be spelt otherwise.
  void merge(const Profile& later);
  /// Sets `known` and `path` at every depth. The names of `given` are paths. Both must outlast their use.
  void expect(const Type* type, const std::vector<Field>& given, const std::string& own_path = "");

  bool has(Trait trait) const { return traits_[static_cast<size_t>(trait)]; }
  const Tally& tally(Trait trait) const;
  /// Whether there are values, and all have one of these looks or mean NULL.
  bool has_only(std::initializer_list<Trait> looks) const;
  /// Whether it has had nothing but JSON's `null`, and objects and arrays with nothing else in them.
  bool is_void() const;

  std::string name;
  std::string path;
  /// Null if the type is to be inferred.
  const Type* known = nullptr;
  /// By the file's own schema.
  std::optional<Type> declared;
  std::vector<Tally> tallies;
  size_t whole_digits = 0;
  size_t fraction_digits = 0;
  /// A bit for each pair of words such as `yes` and `no`.
  uint32_t boolean_pairs = 0;
  std::string_view currency;
  std::vector<Profile> members;
  /// One if there was a list, and otherwise none.
  std::vector<Profile> elements;

 private:
  struct Context;

  void observe(const Cell& cell, const Context& context);
  bool observe_plain(const Cell& cell, const Context& context);
  void observe_closely(const Cell& cell, const Context& context);
  bool is_one_more_word(std::string_view text) const;
  std::optional<Trait> look_at(const Cell& cell, const Context& context);
  Trait look_at_word(const Cell& cell, std::string_view text);
  std::optional<Trait> look_at_number(const Cell& cell, std::string_view text, const Context& context);
  std::optional<Trait> look_at_local_number(const Cell& cell, std::string_view text, const Context& context);
  std::optional<Trait> look_at_moment(const Cell& cell, std::string_view text, const Context& context);
  Trait measure(std::string_view text, const Number& number);
  void mark(Trait trait, bool holds = true) { traits_ |= uint64_t{holds} << static_cast<int>(trait); }
  void mark_origin(const Cell& cell, const Context& context);
  void note(Trait trait, const Cell& cell, const Context& context);
  void add_tally(Trait trait, const Cell& cell, const Context& context);
  void note_currency(std::string_view sign);
  void declare(const Type& type);
  Profile* member_for(const Cell& object, size_t position);
  Profile* find_member(const Cell& object, std::string_view key);
  Profile& add_member(std::string_view key);

  std::bitset<64> traits_;
  /// The position from 1 of each trait in `tallies`, or 0.
  std::array<uint8_t, static_cast<size_t>(Trait::kAmount)> tally_numbers_{};
  /// Of the members, by their names in small letters.
  std::unordered_map<std::string, size_t> positions_;
  /// The same by their `loose_key`.
  std::unordered_multimap<std::string, size_t> loose_positions_;
  /// How many objects it has had, and which of its parent's gave it a value last.
  int64_t objects_ = 0;
  int64_t last_object_ = 0;
  /// Of a top-level column, once it has had a value.
  const Spelling* spelling_ = nullptr;
  /// Nothing inside such a column has a type or a spelling to find.
  bool is_variant_ = false;
};

}  // namespace bergy::ingest
