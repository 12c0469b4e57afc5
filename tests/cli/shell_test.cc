#include <thread>

#include "cli/terminal.h"

namespace bergy::test {
namespace {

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
