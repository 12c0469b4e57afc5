#include "native/interrupts.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

namespace bergy::python {
namespace {

std::atomic<uint64_t> interrupt_count = 0;
// Only the main thread changes these.
bool is_watching_enabled = false;
int open_scopes = 0;
struct sigaction previous_action;

void count_interrupt(int number, siginfo_t* info, void* context) {
  ++interrupt_count;
  if ((previous_action.sa_flags & SA_SIGINFO) != 0) {
    previous_action.sa_sigaction(number, info, context);
  } else if (previous_action.sa_handler != SIG_DFL && previous_action.sa_handler != SIG_IGN) {
    previous_action.sa_handler(number);
  }
}

}  // namespace

bool on_main_thread() { return syscall(SYS_gettid) == getpid(); }

Interrupts::Scope::Scope(const Interrupts& interrupts) {
  if (!on_main_thread() || !is_watching_enabled) return;
  watched_from_ = interrupts.watched_from_;
  *watched_from_ = interrupt_count.load();
  if (open_scopes++ > 0) return;
  struct sigaction action{};
  action.sa_sigaction = count_interrupt;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGINT, &action, &previous_action);
}

Interrupts::Scope::~Scope() {
  if (!watched_from_) return;
  *watched_from_ = UINT64_MAX;
  if (--open_scopes > 0) return;
  struct sigaction replaced{};
  sigaction(SIGINT, &previous_action, &replaced);
  // Python code that fed the work may have set a handler meanwhile.
  if (replaced.sa_sigaction != count_interrupt) sigaction(SIGINT, &replaced, nullptr);
}

bool Interrupts::operator()() const { return interrupt_count > *watched_from_; }

void Interrupts::enable(bool is_enabled) { is_watching_enabled = is_enabled; }

}  // namespace bergy::python
