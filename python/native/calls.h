// Runs a call into the library without the GIL, and turns its errors and warnings into Python's.
#pragma once

#include "base/runtime/cancellation.h"
#include "bergy/error.h"
#include "native/bindings.h"
#include "native/interrupts.h"

namespace bergy::python {

/// A message of the library's, with the options that it names as keyword arguments.
std::string with_arguments(std::string_view message);

/// Makes the library's errors those of `bergy.exceptions`, and its warnings Python's.
void route_errors_and_warnings();

/// What a call into the library does before and after, with the GIL.
class CallScope {
 public:
  CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope();
};

/// Becomes KeyboardInterrupt.
class Interrupted : public CancelledError {
 public:
  using CancelledError::CancelledError;
};

/// Runs `work` without the GIL. It is cancelled once `interrupts()` is true.
template <typename Work>
auto call(const Work& work, const Interrupts& interrupts = {}) {
  const CallScope scope;
  const nb::gil_scoped_release released;
  const Interrupts::Scope watched(interrupts);
  const CancelScope cancellation(interrupts);
  try {
    return work();
  } catch (const CommitUnknownError&) {
    throw;
  } catch (const Error& error) {
    // Ctrl-C may have reached a generator that fed the work, and come back as any error.
    if (interrupts()) throw Interrupted(error.what());
    throw;
  }
}

}  // namespace bergy::python
