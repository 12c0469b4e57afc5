#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/cell.h"
#include "ingest/values/file_spelling.h"

namespace bergy::ingest {

struct Number;

/// Each value has one.
enum class Look : uint8_t {
  kBoolean,
  /// Such as `yes` or `N`.
  kBooleanWord,
  kNumber,
  /// A number that would lose its `0` or `+`.
  kPaddedNumber,
  /// Such as `1,5` or `$1,234.50`.
  kLocalNumber,
  /// Such as `123 456 789`, `192.168.100.200` or `(2)`, which are numbers only among others.
  kDoubtfulNumber,
  kDate,
  kTimestamp,
  kZonedTimestamp,
  /// Such as `01/02/2024`.
  kLocalDate,
  kTime,
  kList,
  kObject,
  kText,
  /// Such as `N/A`, which goes with any other look.
  kNullWord,
};

/// What a value says about the spelling of its column.
enum class Clue : uint8_t {
  kDecimalPoint,
  kDecimalComma,
  /// `1.234` and `1,234`.
  kUnclearPoint,
  kUnclearComma,
  /// It has both marks, or a currency, and so is no list such as `1,2`.
  kAmount,
  kDayFirst,
  kMonthFirst,
  kUnclearOrder,
};

/// How many values had a look or gave a clue, and the first of them.
struct Tally {
  int64_t count = 0;
  std::string text;
  Place place;

  explicit operator bool() const { return count > 0; }
  void add(const Cell& cell, const Place& where);
  void merge(const Tally& later);
};

/// What the values of one column of text files look like. Its type follows from all of them, not from a
/// sample, so that a `007` in the last row still makes the column text. Whole rows are surveyed as objects.
class Survey {
 public:
  struct Facts {
    size_t whole_digits = 0;
    size_t fraction_digits = 0;
    bool exceeds_long = false;
    bool exceeds_double = false;
    /// There is an exponent, a NaN or an infinity.
    bool is_scientific = false;
    /// There is a point or a signed exponent, which a code such as `12E3` lacks.
    bool is_surely_number = false;
    /// The file itself says of some value that it is a number, or that it is a string.
    bool has_declared_number = false;
    bool has_declared_string = false;
    bool has_csv_field = false;
    bool has_nanoseconds = false;
    bool has_true = false;
    bool has_false = false;
    /// A bit for each pair of words such as `yes` and `no`.
    uint32_t boolean_pairs = 0;
    std::string_view currency;
    bool has_several_currencies = false;
  };

  Survey() = default;
  /// Of rows with these columns, so that a file without rows has them too.
  explicit Survey(const std::vector<std::string>& columns);

  /// All rows of one survey must be of one file, whose columns it was made with.
  void observe_row(const Cell& row, const FileSpelling& spelling, const std::vector<std::string>& null_texts,
                   const Place& place);
  /// Adds what was seen further on in the file.
  void merge(const Survey& later);
  /// Adds a later file, whose names may be spelt otherwise.
  void merge_file(const Survey& later);
  void drop_members(const std::vector<std::string>& names);

  const std::string& name() const { return name_; }
  const Facts& facts() const { return facts_; }
  const Tally& tally(Look look) const { return looks_[static_cast<size_t>(look)]; }
  const Tally& tally(Clue clue) const { return clues_[static_cast<size_t>(clue)]; }
  /// Whether there are values, and all have one of these looks or mean NULL.
  bool has_only(std::initializer_list<Look> looks) const;

  const std::vector<Survey>& members() const { return members_; }
  std::vector<std::string> member_names() const;
  /// An object with very many keys has data for keys.
  bool has_too_many_members() const { return has_too_many_members_; }
  /// Null unless there was a list.
  const Survey* element() const { return element_.empty() ? nullptr : element_.data(); }

 private:
  struct Context;

  void observe(const Cell& cell, const Context& context);
  std::optional<Look> look_at(const Cell& cell, const Context& context);
  Look look_at_text(const Cell& cell, std::string_view text, const Context& context);
  Look look_at_word(const Cell& cell, std::string_view text);
  std::optional<Look> look_at_number(const Cell& cell, std::string_view text, const Context& context);
  std::optional<Look> look_at_local_number(const Cell& cell, std::string_view text, const Context& context);
  std::optional<Look> look_at_moment(const Cell& cell, std::string_view text, const Context& context);
  Look measure(std::string_view text, const Number& number);
  void note(Clue clue, const Cell& cell, const Context& context);
  void note_currency(std::string_view currency);
  Survey* member(size_t likely_position, std::string_view name);

  std::string name_;
  std::array<Tally, static_cast<size_t>(Look::kNullWord) + 1> looks_;
  std::array<Tally, static_cast<size_t>(Clue::kUnclearOrder) + 1> clues_;
  Facts facts_;
  std::vector<Survey> members_;
  std::vector<Survey> element_;
  bool has_too_many_members_ = false;
  /// Of a top-level column, once it has had a value.
  const Spelling* spelling_ = nullptr;
};

}  // namespace bergy::ingest
