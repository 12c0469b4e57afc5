#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "bergy/snapshot.h"

namespace bergy::table {

/// These give `fallback` for an absent key, and throw InvalidInputError, naming it, for a bad value.
std::string string_property(const Properties& properties, std::string_view key, std::string_view fallback);
bool bool_property(const Properties& properties, std::string_view key, bool fallback);
int64_t integer_property(const Properties& properties, std::string_view key, int64_t fallback,
                         int64_t minimum = 0);
double double_property(const Properties& properties, std::string_view key, double fallback);
std::optional<std::string> find_property(const Properties& properties, std::string_view key);

/// For properties that are being set. Throws InvalidInputError if a known one has a value that cannot
/// work, and warns of an unknown one among `write.`, `commit.`, `read.` and `history.`.
void check_properties(const Properties& properties);

}  // namespace bergy::table
