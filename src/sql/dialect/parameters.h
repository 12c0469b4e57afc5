// Fills in a statement's placeholders, and spots an INSERT that can take many rows at once.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace bergy::sql {

/// Puts `literal(name)` in the place of each `:name`, `$name` and `$1`, and of each `?`, whose name is empty.
/// Quotes and comments are left alone.
std::string replace_parameters(std::string_view text,
                               const std::function<std::string(const std::string& name)>& literal);

/// For `INSERT INTO ... VALUES (...)` with one row, which has all its parameters, where that row starts.
/// Otherwise 0. Such a statement can take many rows at once.
size_t start_of_only_row(std::string_view text);

/// Whether it begins, commits or rolls back a transaction.
bool controls_transaction(std::string_view text);

}  // namespace bergy::sql
