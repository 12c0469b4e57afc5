#include "cli/interrupt.h"

#include <array>
#include <atomic>
#include <csignal>

#include "sql/session.h"

namespace bergy::cli {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};
constexpr int kSignalsThatKill = 3;

std::atomic<int> last_signal = 0;
std::atomic<int> signal_count = 0;
std::atomic<sql::Session*> running_session = nullptr;

void handle_signal(int signal) {
  last_signal = signal;
  if (++signal_count >= kSignalsThatKill) die_if_interrupted();
  if (sql::Session* session = running_session) session->cancel();
}

/// Leaves alone a signal that is ignored, as under nohup. Without SA_RESTART, a waiting prompt wakes up.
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

InterruptScope::InterruptScope(sql::Session* session) {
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

void die_if_interrupted() {
  if (const int signal = last_signal; signal != 0) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace bergy::cli
