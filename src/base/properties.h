// Reads typed settings from a map of properties, and tells which of them are secrets.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "bergy/snapshot.h"

namespace bergy {

/// These give `fallback` for an absent key, and throw InvalidInputError, naming it, for a bad value.
std::string string_property(const Properties& properties, std::string_view key, std::string_view fallback);
bool bool_property(const Properties& properties, std::string_view key, bool fallback);
int64_t integer_property(const Properties& properties, std::string_view key, int64_t fallback,
                         int64_t minimum = 0);
double double_property(const Properties& properties, std::string_view key, double fallback);
std::optional<std::string> find_property(const Properties& properties, std::string_view key);
/// The first value that is not empty, for a setting that Java and PyIceberg name differently.
std::optional<std::string> first_property(const Properties& properties,
                                          std::initializer_list<std::string_view> keys);

/// Those whose key starts with `prefix`, without it.
Properties properties_under(const Properties& properties, std::string_view prefix);
Properties overlaid(Properties base, const Properties& top);

/// Whether the value is a password, key or token, which must never be shown or stored with a table.
bool is_secret_property(std::string_view key);

}  // namespace bergy
