// Prints results, notes and errors to the right stream, and chooses the exit status.
#pragma once

#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bergy::cli {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
/// EX_TEMPFAIL: another writer got there first, and running again may work.
inline constexpr int kExitConflict = 75;

/// The command line is wrong.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The next byte from the terminal on stdin. None at its end, or once a signal has asked the work to stop.
std::optional<char> read_typed_byte();

/// A message of the library's, with the options that it names as flags. `print_note` does this itself.
std::string with_flags(std::string_view message);

/// Writes to stdout. Throws IoError if it cannot, and CancelledError if the reader has gone.
void print_result(std::string_view text);
/// The same for any file or pipe. False if the pipe's reader has gone.
bool write_fully(int descriptor, std::string_view text);
/// Writes a line to stderr, in place of the status line if there is one. For any thread.
void print_note(std::string_view line);
/// Shows a line on stderr that the next one replaces; an empty one removes it. For terminals only.
void show_status(std::string_view line);

/// Prints the error, and gives the exit status for it. `source` names the script that it came from.
/// `subject`, such as a table's name, goes first unless the message has it.
int report_error(const std::exception& error, std::string_view source = "", std::string_view subject = "");

/// The columns of the terminal on stderr, or 0 if there is none.
size_t terminal_width();

struct ScreenSize {
  size_t columns = 0;
  size_t lines = 0;
};
/// Of the terminal on stdout, if there is one.
std::optional<ScreenSize> screen_size();

}  // namespace bergy::cli
