// Puts what was being done in front of an error's message, and keeps its type.
#pragma once

#include <string_view>

namespace bergy {

/// Call in a catch block. Throws the error again, of the same type, as "`context`: message".
/// An exception that is not ours becomes a CorruptFileError, except that bad_alloc passes through.
[[noreturn]] void rethrow_with_context(std::string_view context);

}  // namespace bergy
