#include "cli/output/console.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/redaction.h"
#include "bergy/engine/messages.h"
#include "bergy/error.h"
#include "cli/interrupt.h"

namespace bergy::cli {
namespace {

/// For a terminal that does not say.
constexpr ScreenSize kUsualScreen{.columns = 80, .lines = 24};

/// The options whose flag is not their own name with dashes.
const std::map<std::string, std::string> kFlagOfOption = {
    {"types", "type"}, {"properties", "property"}, {"rename_keys", "rename-key"}};

const Properties kCommandOfTool = {{"check_table", "`bergy check`"},
                                   {"plan_repair", "`bergy check --repair`"},
                                   {"relocate_catalog", "bergy relocate"}};

void write_to_stderr(std::string_view text, bool is_status) {
  static std::mutex mutex;
  static bool has_status = false;
  const std::scoped_lock lock(mutex);
  const std::string line = std::string(has_status ? "\r\x1b[K" : "").append(text);
  std::fwrite(line.data(), 1, line.size(), stderr);
  has_status = is_status && !text.empty();
}

}  // namespace

std::optional<char> read_typed_byte() {
  while (await_input(STDIN_FILENO)) {
    // Ctrl-C may have emptied the terminal's queue since. The mode is shared with the caller's shell.
    const int mode = fcntl(STDIN_FILENO, F_GETFL);
    fcntl(STDIN_FILENO, F_SETFL, mode | O_NONBLOCK);
    char byte = 0;
    const ssize_t size = read(STDIN_FILENO, &byte, 1);
    const bool may_retry = size < 0 && (errno == EINTR || errno == EAGAIN);
    fcntl(STDIN_FILENO, F_SETFL, mode);
    if (size == 1) return byte;
    if (!may_retry) break;
  }
  return std::nullopt;
}

std::string with_flags(std::string_view message) {
  const auto flag = [](const std::string& option, const std::string& value) {
    std::string name = kFlagOfOption.contains(option) ? kFlagOfOption.at(option) : option;
    std::ranges::replace(name, '_', '-');
    return "--" + name + (value.empty() ? "" : " " + value);
  };
  const auto command = [](const std::string& tool) { return string_property(kCommandOfTool, tool, tool); };
  return respell(message, {.option = flag, .tool = command});
}

bool write_fully(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    const int error = written < 0 ? errno : 0;
    if (error == EPIPE) return false;
    if (error == EINTR && is_interrupted()) throw CancelledError("the output was cut short");
    if (error != 0 && error != EINTR)
      throw IoError(formatted("cannot write the output: {}", std::strerror(error)));
    if (written > 0) text.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

void print_result(std::string_view text) {
  static const bool kIsOnTerminal = isatty(STDOUT_FILENO) != 0;
  if (kIsOnTerminal) show_status("");
  if (write_fully(STDOUT_FILENO, text)) return;
  note_interrupt(SIGPIPE);
  throw CancelledError("the output was cut short");
}

void print_note(std::string_view line) { write_to_stderr(with_flags(without_passwords(line)) + '\n', false); }

void show_status(std::string_view line) { write_to_stderr(line, true); }

int report_error(const std::exception& error, std::string_view source, std::string_view subject) {
  std::string message = error.what();
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    message = "out of memory; try a lower --memory-limit";
  if (!source.empty() && message.starts_with("line ")) message = formatted("{}, {}", source, message);
  if (message.find(subject) == std::string::npos) message = formatted("{}: {}", subject, message);
  // Whoever closed the pipe, such as `head`, has all that it wants.
  if (interrupting_signal() != SIGPIPE) print_note("error: " + message);

  if (dynamic_cast<const UsageError*>(&error) != nullptr) return kExitUsage;
  return dynamic_cast<const ConflictError*>(&error) != nullptr ? kExitConflict : kExitFailure;
}

size_t terminal_width() {
  winsize size{};
  const char* terminal = std::getenv("TERM");
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 ||
      (terminal != nullptr && std::string_view(terminal) == "dumb")) {
    return 0;
  }
  return size.ws_col == 0 ? kUsualScreen.columns : size.ws_col;
}

std::optional<ScreenSize> screen_size() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col == 0 || size.ws_row == 0 ? kUsualScreen : ScreenSize{size.ws_col, size.ws_row};
}

}  // namespace bergy::cli
