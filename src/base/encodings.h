// Spells bytes as text that fits in a URL, a header or a file's name: Base64 and percent-coding.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bergy/snapshot.h"

namespace bergy {

/// In the standard alphabet, with padding. Any other text decodes to nothing.
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

/// In the alphabet for URLs, without padding. Decoding takes either alphabet, padded or not.
std::string to_base64url(std::string_view bytes);
std::optional<std::string> from_base64url(std::string_view text);

/// Writes `%XX` for every byte but ASCII letters, digits, `-._` and those of `also_plain`.
std::string percent_encode(std::string_view bytes, std::string_view also_plain = "~");
/// A plus sign stays, as does a `%` that two hexadecimal digits do not follow.
std::string percent_decode(std::string_view text);
/// `a=1&b=2`, for a URL's query or the body of a form.
std::string to_form(const Properties& fields);

}  // namespace bergy
