// Makes sizes and text fit to show on a terminal, and measures their width.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/plural.h"
#include "base/units.h"

namespace bergy::cli {

/// Such as `bergy 0.2.0`.
std::string version();

/// The text with line ends and other control characters written as escapes, which a terminal will not obey.
std::string printable(std::string_view text);
/// The columns that printable UTF-8 takes on a terminal.
size_t display_width(std::string_view text);
/// As much of its start as takes no more than that many columns.
std::string_view prefix_of_width(std::string_view text, size_t width);

std::wstring to_wide(std::string_view text);
std::string to_narrow(std::wstring_view text);

/// Makes the four above work, whatever locale the user has. Call it before any thread starts.
void use_utf8();

}  // namespace bergy::cli
