// Applies the functions that a filter's text names, to a column or to a constant.
#pragma once

#include <span>
#include <string_view>

#include "bergy/spec/terms.h"

namespace bergy {

/// In UTC, as a SQL session is by default. Throws InvalidInputError for a call that a filter cannot make.
Term apply_calls(const Field& column, std::span<const Call> calls);

/// A constant in a filter's text.
struct TypedLiteral {
  Value value;
  /// `unknown` while it is as it was written, so that its column's type decides how it is read.
  Type type;
  /// The type that was written before its text, as in `DATE '2026-03-02'`.
  Type written_type;

  /// Throws InvalidInputError.
  TypedLiteral after(const Call& call) const;
  /// As it would be written.
  Value untyped() const;
};

/// From SQL's name for a type that a filter can cast to. Throws InvalidInputError.
Type cast_type_named(std::string_view name);

/// From text such as `1 day 2 hours`. Throws InvalidInputError.
Interval parse_interval(std::string_view text);

}  // namespace bergy
