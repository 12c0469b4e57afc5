// Tells a Hive metastore's refusals apart by their words, since it has one exception for most of them.
#pragma once

#include <string>
#include <string_view>

namespace bergy::catalog {

bool is_denial(std::string_view message);
/// Hive 4 keeps external tables out of some folders.
bool is_misplaced(std::string_view message);
bool has_incompatible_columns(std::string_view message);
bool has_moved_pointer(std::string_view message);
/// Its SQL for that check compares a CLOB with `=`, which Derby and Oracle refuse.
bool cannot_check_pointer(std::string_view message);

/// A sentence to append to the message, with the full stop before it. Empty if none is known.
std::string hive_way_out(std::string_view message, const std::string& user);

}  // namespace bergy::catalog
