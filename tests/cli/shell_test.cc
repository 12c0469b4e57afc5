#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <thread>

#include "cli/program.h"

namespace bergy::test {
namespace {

/// The program on a pseudo-terminal.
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

  /// Reads on until `text` has been shown, and forgets all up to there.
  void await(std::string_view text) {
    constexpr int kPatienceMs = 60'000;
    while (shown_.find(text) == std::string::npos) {
      pollfd input{.fd = master_, .events = POLLIN};
      std::array<char, 4096> buffer{};
      const ssize_t size = poll(&input, 1, kPatienceMs) > 0 ? read(master_, buffer.data(), buffer.size()) : 0;
      if (size <= 0) throw std::runtime_error("waited for " + std::string(text) + ", but saw: " + shown_);
      shown_.append(buffer.data(), static_cast<size_t>(size));
    }
    shown_.erase(0, shown_.find(text) + text.size());
  }

  /// Types at the next prompt, and waits for the answer.
  void ask(std::string_view keys, std::string_view answer) {
    await("> ");
    await_raw_mode();
    type(keys);
    await(answer);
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

using Shell = ProgramTest;

constexpr std::string_view kUp = "\x1b[A";

TEST_F(Shell, EditsSeveralLinesAndRemembersThem) {
  {
    Terminal shell(folder.path(), {"sql"});
    shell.ask(".format csv\r", "csv");
    shell.ask("SELECT 'é;' || 6 * 7\rAS x;\r", "é;42");
    shell.ask("SELECT nope;\r", "error: ");
    // Up goes to the entry's first line, which gets a digit more.
    shell.ask("SELECT 20\r* 1000000;" + std::string(kUp) + "1\r", "201000000");
    shell.await("> ");
    shell.end_input();
    EXPECT_EQ(shell.status(), 0);
  }
  Terminal shell(folder.path(), {"sql"});
  shell.ask(std::string(kUp) + "\r", "201000000");
  shell.ask("exit\r", "exit");
  EXPECT_EQ(shell.status(), 0);
}

TEST_F(Shell, CompletesNames) {
  sql("CREATE TABLE penguins (beak INT); INSERT INTO penguins VALUES (4711)");
  Terminal shell(folder.path(), {"sql"});
  shell.ask("SELECT * FROM peng\t", "uins");
  shell.type(";\r");
  shell.await("4711");
}

TEST_F(Shell, TreeFollowsUse) {
  sql("CREATE TABLE t (id INT)");
  Terminal shell(folder.path(), {"sql", "--attach", "old=dir:lake"});
  shell.ask("CREATE TABLE old.t (id INT);\r", "created table");
  shell.ask(".tree t\r", "catalog default, table default.t");
  shell.ask("USE old;\r", "old;");
  shell.ask(".tree t\r", "catalog old, table default.t");
}

TEST_F(Shell, CtrlCDropsTheLineOrCancelsTheStatement) {
  sql("CREATE TABLE t (id BIGINT)");
  const std::vector<std::string> before = folder.files(".parquet");
  Terminal shell(folder.path(), {"sql"});
  shell.ask("DROP TABLE t", "TABLE t");
  shell.type("\x03");
  shell.ask("INSERT INTO t SELECT hash(i) >> 1 FROM range(1000000000000) r(i);\r", "r(i);");
  while (folder.files(".parquet") == before) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  shell.type("\x03");
  shell.await("cancelled");
  shell.ask("SELECT 'rows:' || count(*) FROM t;\r", "rows:0");
  EXPECT_EQ(folder.files(".parquet"), before);
}

TEST_F(Shell, CtrlCIsHeardWhileTheLineIsDrawn) {
  Terminal shell(folder.path(), {"sql"});
  for (int round = 0; round < 20; ++round) {
    shell.ask(std::string(1000, 'z'), "z");
    shell.type("\x03");
    shell.await("^C");
  }
  shell.ask("SELECT 6 * 7 * 1000;\r", "42000");
}

TEST_F(Shell, CtrlCEndsASearchAndNotTheShell) {
  Terminal shell(folder.path(), {"sql"});
  shell.ask("\x12", "bck:");
  shell.type("\x03");
  shell.await("^C");
  shell.ask("SELECT 6 * 7 * 1000;\r", "42000");
}

TEST_F(Shell, ALoadShowsProgressOnATerminal) {
  write("a.csv", "id\n1\n2\n");
  Terminal load(folder.path(), {"load", "t", "a.csv"});
  load.await("] 100% of 7 B");
  load.await("loaded 2 rows");
  EXPECT_EQ(load.status(), 0);
}

TEST_F(Shell, EndsByTheSignalThatStopsIt) {
  sql("CREATE TABLE t (id BIGINT)");
  Terminal shell(folder.path(), {"sql"});
  shell.ask("INSERT INTO t SELECT hash(i) >> 1 FROM range(1000000000000) r(i);\r", "r(i);");
  while (folder.files(".parquet").empty()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  shell.signal(SIGTERM);
  shell.await("cancelled");
  EXPECT_EQ(shell.status(), kKilledBy + SIGTERM);
}

}  // namespace
}  // namespace bergy::test
