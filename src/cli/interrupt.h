// Turns Ctrl-C and other signals into a cancellation, so that work can clean up.
#pragma once

#include "base/runtime/cancellation.h"

namespace bergy::sql {
class Session;
}

namespace bergy::cli {

/// While it lives, Ctrl-C, SIGTERM and SIGHUP ask the work to stop, so that it can remove its files.
/// They cancel the session's statement, or with no session all that this thread does. Only the third in a row
/// kills.
class InterruptScope {
 public:
  explicit InterruptScope(sql::Session* session = nullptr);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  CancelScope work_;
};

/// The signal that asked the work to stop, or 0.
int interrupting_signal();
inline bool is_interrupted() { return interrupting_signal() != 0; }
void note_interrupt(int signal);
void clear_interrupt();

/// Waits until the descriptor can be read. False if a signal has asked the work to stop.
bool await_input(int descriptor);

/// Ends the process by that signal, if there was one, so that a calling script stops too.
void die_if_interrupted();

}  // namespace bergy::cli
