#include "cli/output/destination.h"

#include <sys/wait.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/formatted.h"
#include "bergy/error.h"
#include "cli/output/console.h"

namespace bergy::cli {
namespace {

std::atomic<bool> pager_has_terminal = false;

}  // namespace

void StandardOutput::write(std::string_view text) { print_result(text); }

FileOutput::FileOutput(const std::string& path) : file_(std::fopen(path.c_str(), "we"), std::fclose) {
  if (!file_) throw IoError(formatted("cannot write {}: {}", path, std::strerror(errno)));
}

void FileOutput::write(std::string_view text) {
  if (!write_fully(fileno(file_.get()), text)) throw IoError("cannot write the output: its reader has gone");
}

void Pager::write(std::string_view text) {
  if (has_left_) return;
  if (pipe_ == nullptr) {
    show_status("");
    // NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the command is the user's own.
    pipe_ = popen(command_.c_str(), "we");
    if (pipe_ == nullptr) throw IoError(formatted("cannot start {}: {}", command_, std::strerror(errno)));
    pager_has_terminal = true;
  }
  has_left_ = !write_fully(fileno(pipe_), text);
}

int Pager::wait() {
  if (pipe_ == nullptr) return 0;
  // From here on Ctrl-C is meant for the pager, and three of them must not end the shell below it.
  struct sigaction ignore{};
  struct sigaction before{};
  ignore.sa_handler = SIG_IGN;
  sigaction(SIGINT, &ignore, &before);
  const int status = pclose(std::exchange(pipe_, nullptr));
  sigaction(SIGINT, &before, nullptr);
  pager_has_terminal = false;
  return status;
}

void Pager::finish() {
  // The shell's statuses for a command that it may not run, and for one that it cannot find.
  constexpr int kCannotRun = 126;
  constexpr int kNotFound = 127;
  const int status = wait();
  if (WIFEXITED(status) && (WEXITSTATUS(status) == kCannotRun || WEXITSTATUS(status) == kNotFound))
    throw IoError(
        formatted("the statement ran, but the pager `{}` did not; name another with .pager", command_));
}

bool Pager::is_showing() { return pager_has_terminal; }

std::string usual_pager() {
  const char* chosen = std::getenv("PAGER");
  // Long lines scroll sideways, a short result is just printed, and it stays on the screen afterwards.
  return chosen != nullptr && *chosen != '\0' ? chosen : "less -SFX";
}

}  // namespace bergy::cli
