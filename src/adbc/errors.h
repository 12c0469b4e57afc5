// Turns exceptions into ADBC's status codes and messages.
#pragma once

#include <arrow-adbc/adbc.h>

#include <string_view>

#include "bergy/error.h"

namespace bergy::adbc {

/// The call is in order only before or after another.
class StateError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void refuse_option(std::string_view key);
/// For a call that gets an option, which ADBC answers with another status.
[[noreturn]] void throw_no_such_option(std::string_view key);

/// Call in a catch block. `error` may be null.
AdbcStatusCode report_exception(AdbcError* error) noexcept;

/// Wrap in it all that a C function does.
template <typename Action>
AdbcStatusCode reporting(AdbcError* error, const Action& action) noexcept {
  try {
    action();
    return ADBC_STATUS_OK;
  } catch (...) {
    return report_exception(error);
  }
}

}  // namespace bergy::adbc
