// Turns Arrow's Status into bergy's exceptions, and carries those through Arrow's code.
#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <utility>

namespace bergy::data {

/// Throws the error that a Status from `current_error_status` carries, or else the nearest of ours:
/// IoError, UnsupportedError, CancelledError, bad_alloc, and InvalidInputError for the rest.
[[noreturn]] void throw_status(const arrow::Status& status);

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw_status(status);
}

template <typename T>
T unwrap(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

/// Call in a catch block. The Status carries the exception through Arrow's code to the next `check`.
arrow::Status current_error_status();
/// Whether it came from `current_error_status`.
bool carries_exception(const arrow::Status& status);

/// Runs `work` where Arrow calls us, and so expects a Status.
template <typename Work>
arrow::Status as_status(Work&& work) {
  try {
    std::forward<Work>(work)();
    return arrow::Status::OK();
  } catch (...) {
    return current_error_status();
  }
}

}  // namespace bergy::data
