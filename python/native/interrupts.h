// Lets Ctrl-C stop work that runs in the library, where Python's own handler cannot.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace bergy::python {

/// Tells one piece of work whether Ctrl-C was pressed while the main thread waited for it. Python runs its
/// handlers only between bytecodes, so for that time we put a handler of our own before Python's.
/// Copies share their state, and nothing here needs the GIL.
class Interrupts {
 public:
  /// Watches for as long as it lives, on the main thread.
  class Scope {
   public:
    explicit Scope(const Interrupts& interrupts);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    std::shared_ptr<std::atomic<uint64_t>> watched_from_;
  };

  /// Whether to stop. Any thread may ask.
  bool operator()() const;

  /// A program with its own handler for SIGINT may want the work to finish.
  static void enable(bool is_enabled);

 private:
  std::shared_ptr<std::atomic<uint64_t>> watched_from_ = std::make_shared<std::atomic<uint64_t>>(UINT64_MAX);
};

bool on_main_thread();

}  // namespace bergy::python
