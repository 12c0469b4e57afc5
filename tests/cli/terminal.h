#pragma once

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <thread>

#include "cli/program.h"

namespace bergy::test {

/// The program on a pseudo-terminal of 40 lines and 120 columns.
class Terminal {
 public:
  Terminal(const std::string& folder, Arguments arguments)
      : master_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) {
    if (master_ < 0 || grantpt(master_) != 0 || unlockpt(master_) != 0)
      throw std::runtime_error("no terminal");
    const winsize size{.ws_row = 40, .ws_col = 120};
    ioctl(master_, TIOCSWINSZ, &size);
    process_.emplace(folder, std::move(arguments), "", ptsname(master_));
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { close(master_); }

  void type(std::string_view keys) const {
    if (::write(master_, keys.data(), keys.size()) < 0) throw std::runtime_error("the terminal is closed");
  }

  /// Reads on until `text` has been shown, and gives and forgets all up to its end.
  std::string await(std::string_view text) {
    constexpr int kPatienceMs = 60'000;
    while (shown_.find(text) == std::string::npos) {
      pollfd input{.fd = master_, .events = POLLIN};
      std::array<char, 4096> buffer{};
      const ssize_t size = poll(&input, 1, kPatienceMs) > 0 ? read(master_, buffer.data(), buffer.size()) : 0;
      if (size <= 0) throw std::runtime_error("waited for " + std::string(text) + ", but saw: " + shown_);
      shown_.append(buffer.data(), static_cast<size_t>(size));
    }
    std::string seen = shown_.substr(0, shown_.find(text) + text.size());
    shown_.erase(0, seen.size());
    return seen;
  }

  /// Types at the next prompt, and waits for the answer.
  std::string ask(std::string_view keys, std::string_view answer) {
    await("> ");
    await_raw_mode();
    type(keys);
    return await(answer);
  }

  /// Presses Ctrl-D until the program has left: a terminal drops one that comes as its mode changes.
  void end_input() const {
    std::array<char, 4096> buffer{};
    for (int tries = 0; tries < 600; ++tries) {
      pollfd input{.fd = master_, .events = POLLIN};
      if (poll(&input, 1, 100) == 0) {
        type("\x04");
      } else if (read(master_, buffer.data(), buffer.size()) <= 0) {
        return;
      }
    }
    throw std::runtime_error("Ctrl-D did not end the program");
  }

  void signal(int number) const { process_->signal(number); }
  int status() { return process_->wait().status; }

 private:
  /// The prompt comes first, and until then the terminal itself would act on control keys.
  void await_raw_mode() const {
    termios mode{};
    for (int tries = 0; tries < 6000 && tcgetattr(master_, &mode) == 0 && (mode.c_lflag & ICANON) != 0;
         ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }

  int master_;
  std::optional<Process> process_;
  std::string shown_;
};

}  // namespace bergy::test
