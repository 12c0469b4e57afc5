// Respells Java's regular expressions for ICU, whose engine works alike but whose classes are Unicode's.
#pragma once

#include <string>
#include <string_view>

namespace bergy::sql::spark {

/// Throws for the few constructs that would not match as in Java.
std::string to_icu_pattern(std::string_view java_pattern);

}  // namespace bergy::sql::spark
