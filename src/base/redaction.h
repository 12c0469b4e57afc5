// Hides passwords and signatures in the URLs of a message.
#pragma once

#include <string>
#include <string_view>

namespace bergy {

/// The message with `***` for the password of each URL in it, and for secrets in a query, such as
/// `password=` or a signature. Every `Error` calls it, and so must other messages that leave bergy. Calling
/// it twice changes nothing more.
std::string without_passwords(std::string_view message);

}  // namespace bergy
