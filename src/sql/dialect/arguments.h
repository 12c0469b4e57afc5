// The typed values that a driver gives for a statement's placeholders, and how they get into it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bergy/types.h"
#include "bergy/value.h"
#include "sql/dialect/tokens.h"

namespace bergy::sql {

struct TypedValue {
  Type type;
  Value value;

  bool operator==(const TypedValue&) const = default;
};

/// Text takes the type of what it meets, as a string in the statement does.
struct Argument {
  enum class Form : uint8_t {
    kTyped,
    /// `typed` is a long, in microseconds.
    kInterval,
    /// These two are for languages whose containers have no type. SQL finds one from the `items`.
    kList,
    kStruct,
  };

  TypedValue typed;
  Form form = Form::kTyped;
  std::vector<Argument> items;
  /// In a struct.
  std::string name;
};

/// For the placeholders of a NumberedScript, in their order.
using ArgumentList = std::vector<Argument>;

struct BoundStatement {
  std::vector<Token> tokens;
  /// The tokens have a parameter of DuckDB's for each, which `bound_name` names.
  std::vector<TypedValue> values;
};

std::string bound_name(size_t index);

/// Adds the tokens, which may be a part of a statement, to `bound`. Values stay apart from the text, except
/// where the grammar takes no parameter, as after VERSION AS OF, or the text is stored, as a view's is.
/// There a value is one literal. Throws InvalidInputError for a placeholder that has no argument.
void bind_arguments(Tokens tokens, const ArgumentList& arguments, BoundStatement& bound);

/// The statement with literals for all its values. It tells statements apart, and is not run.
std::string text_with_values(const BoundStatement& bound);

}  // namespace bergy::sql
