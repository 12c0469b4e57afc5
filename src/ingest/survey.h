#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/types.h"
#include "ingest/cell.h"
#include "ingest/read_options.h"

namespace bergy::ingest {

struct Number;

/// What the values of one column of text files look like. Its type follows from all of them, not from a
/// sample, so that a `007` in the last row still makes the column text. Whole rows are surveyed as objects.
class Survey {
 public:
  struct Place {
    /// Must outlast the survey.
    std::string_view file;
    int64_t line = 0;
  };

  Survey() = default;
  /// Of rows with these columns, so that a file without rows has them too.
  explicit Survey(const std::vector<std::string>& columns);

  void observe(const Cell& cell, const Spelling& spelling, Place place);
  /// Adds what was seen further on in the input.
  void merge(const Survey& later);

  /// The optional fields that hold every value of the rows. Those in `known` keep their type, but may gain
  /// fields. Throws InvalidInputError for values that can be read in two ways.
  std::vector<Field> fields(const std::vector<Field>& known, const Spelling& spelling,
                            int format_version) const;

 private:
  enum class Look : uint8_t {
    kBoolean,
    kNumber,
    /// A number that would lose its `0` or `+`.
    kPaddedNumber,
    /// Such as `1,5` or `1,234.50`.
    kLocalNumber,
    kDate,
    kTimestamp,
    kZonedTimestamp,
    /// Such as `01/02/2024`.
    kLocalDate,
    kTime,
    kList,
    kObject,
    kText,
  };
  static constexpr size_t kLooks = static_cast<size_t>(Look::kText) + 1;

  /// How many values had one look, and the first of them.
  struct Tally {
    int64_t count = 0;
    std::string text;
    Place place;
  };

  struct Digits {
    size_t whole = 0;
    size_t fraction = 0;
    bool exceeds_long = false;
    bool exceeds_double = false;
    /// There is an exponent, a NaN or an infinity.
    bool is_scientific = false;
    /// There is a point or a signed exponent, which a code such as `12E3` lacks.
    bool is_surely_number = false;
    bool is_from_json = false;
    bool has_nanoseconds = false;
  };

  struct Choice;

  std::optional<Look> look_at(const Cell& cell, const Spelling& spelling);
  std::optional<Look> look_at_number(std::string_view text, std::optional<char> decimal_mark);
  std::optional<Look> look_at_moment(std::string_view text, DateOrder order);
  void measure(std::string_view text, const Number& number);
  Survey* member(size_t likely_position, std::string_view name);

  const Tally& tally(Look look) const { return tallies_[static_cast<size_t>(look)]; }
  bool has_only(std::initializer_list<Look> looks) const;
  std::vector<Field> member_fields(const std::vector<Field>& known, const Choice& choice) const;
  Type type(const Type* known, const Choice& choice) const;
  std::optional<Type> number_type() const;
  std::optional<Type> moment_type(const Choice& choice) const;
  void refuse_ambiguity(const Choice& choice) const;
  void warn_of_stray_values(const Choice& choice) const;

  std::string name_;
  std::array<Tally, kLooks> tallies_;
  Digits digits_;
  /// The members of objects, and the one survey of the elements of lists.
  std::vector<Survey> members_;
  std::vector<Survey> element_;
  bool has_too_many_members_ = false;
};

}  // namespace bergy::ingest
