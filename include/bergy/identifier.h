// The names of namespaces, tables and views.
#pragma once

#include <compare>
#include <string>
#include <utility>
#include <vector>

namespace bergy {

/// A namespace, such as `sales` or `eu.sales`. Letter case counts.
struct Namespace {
  /// The root, which holds namespaces but no tables.
  Namespace() = default;
  explicit Namespace(std::vector<std::string> parts) : levels(std::move(parts)) {}
  // NOLINTBEGIN(google-explicit-constructor): text is accepted wherever a name is.
  /// Splits at dots. A level in backticks or double quotes is taken as it is. Throws InvalidInputError.
  Namespace(const std::string& text);
  Namespace(const char* text) : Namespace(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  /// The levels, joined by dots.
  std::string to_string() const;

  auto operator<=>(const Namespace&) const = default;

  std::vector<std::string> levels;
};

/// The name of a table or a view. Letter case counts.
struct Identifier {
  Identifier() = default;
  Identifier(Namespace in, std::string named) : parent(std::move(in)), name(std::move(named)) {}
  // NOLINTBEGIN(google-explicit-constructor): text is accepted wherever a name is.
  /// From `sales.orders`, or from `orders`, which is in the namespace `default`. Quotes as for Namespace.
  Identifier(const std::string& text);
  Identifier(const char* text) : Identifier(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  /// Such as `sales.orders`.
  std::string to_string() const;

  auto operator<=>(const Identifier&) const = default;

  Namespace parent;
  std::string name;
};

}  // namespace bergy
