#include "cli/interrupt.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <tuple>

#include "sql/session/session.h"

namespace bergy::cli {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};
constexpr int kSignalsThatKill = 3;

std::atomic<int> last_signal = 0;
std::atomic<int> signal_count = 0;
std::atomic<sql::Session*> running_session = nullptr;
// A signal breaks off a read only if it comes during that read, and to that thread. This pipe keeps it.
std::array<int, 2> wake_pipe{-1, -1};

void handle_signal(int signal) {
  const int error = errno;
  last_signal = signal;
  if (++signal_count >= kSignalsThatKill) die_if_interrupted();
  if (sql::Session* session = running_session) session->cancel();
  std::ignore = write(wake_pipe[1], "!", 1);
  errno = error;
}

/// Leaves alone a signal that is ignored, as under nohup. Without SA_RESTART, a blocked write wakes up.
void set_handlers(void (*handler)(int)) {
  for (const int signal : kSignals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action = {};
    action.sa_handler = handler;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace

InterruptScope::InterruptScope(sql::Session* session)
    : work_(session == nullptr ? is_interrupted : std::function<bool()>()) {
  if (wake_pipe[0] < 0) std::ignore = pipe2(wake_pipe.data(), O_CLOEXEC | O_NONBLOCK);
  running_session = session;
  set_handlers(handle_signal);
}

InterruptScope::~InterruptScope() { running_session = nullptr; }

int interrupting_signal() { return last_signal; }

void note_interrupt(int signal) { last_signal = signal; }

void clear_interrupt() {
  last_signal = 0;
  signal_count = 0;
}

bool await_input(int descriptor) {
  while (!is_interrupted()) {
    std::array<pollfd, 2> inputs{
        {{.fd = wake_pipe[0], .events = POLLIN}, {.fd = descriptor, .events = POLLIN}}};
    if (poll(inputs.data(), inputs.size(), -1) < 0 && errno != EINTR) return true;
    if (char wake = 0; inputs[0].revents != 0) {
      std::ignore = read(wake_pipe[0], &wake, 1);
    } else if (inputs[1].revents != 0) {
      return !is_interrupted();
    }
  }
  return false;
}

void die_if_interrupted() {
  if (const int signal = last_signal; signal != 0) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace bergy::cli
