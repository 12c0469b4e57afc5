// Where warnings go.
#pragma once

#include <functional>
#include <string>

namespace bergy {

/// Sends the whole process's warnings, such as a misspelt property, to `handler`, one call at a time.
/// A share of the Runtime may have its own. Null restores the default, which prints them to stderr.
void set_warning_handler(std::function<void(const std::string& message)> handler);

}  // namespace bergy
