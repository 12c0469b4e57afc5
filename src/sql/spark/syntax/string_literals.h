// Spark's string literals, in which a backslash escapes.
#pragma once

#include <string>
#include <string_view>

#include "sql/dialect/tokens.h"

namespace bergy::sql::spark {

/// Of `'a\tb'`, `"a"` or the raw `r'a\tb'`.
std::string string_value(std::string_view literal);

/// The tokens as they were typed, but with the strings and names that bergy put among them in Spark's quotes.
std::string text_for_spark(Tokens tokens);

}  // namespace bergy::sql::spark
