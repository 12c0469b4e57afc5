#include <sys/stat.h>

#include <chrono>
#include <deque>
#include <future>
#include <mutex>
#include <random>
#include <set>
#include <sstream>
#include <thread>

#include "base/formatted.h"
#include "cli/program.h"

namespace bergy::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr int kExitConflict = 75;

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

class Processes : public EachCatalogTest {
 protected:
  /// Runs `write` on so many threads. Meanwhile another process asks `query` again and again, and each of
  /// its answers must be `answer`.
  void read_while(int writers, const std::function<void(int writer)>& write, const std::string& query,
                  const std::string& answer) const {
    constexpr int kQueriesInAProcess = 10;
    std::string script;
    std::string expected;
    for (int i = 0; i < kQueriesInAProcess; ++i) {
      script += query + ";";
      expected += answer + "\n";
    }
    std::vector<std::future<void>> running;
    running.reserve(static_cast<size_t>(writers));
    for (int i = 0; i < writers; ++i) running.push_back(std::async(std::launch::async, write, i));
    for (std::future<void>& writer : running) {
      do {
        ASSERT_EQ(succeed({"sql", "--format", "jsonl", "-c", script}).out, expected);
      } while (writer.wait_for(0s) != std::future_status::ready);
      writer.get();
    }
  }
};
INSTANTIATE_FOR_EACH_CATALOG(Processes);

TEST_P(Processes, EightAppendersLoseNoCommitAndReadersSeeOnlyWholeOnes) {
  constexpr int kWriters = 8;
  constexpr int kAppends = 25;
  sql("CREATE TABLE t (writer INT, n INT, half INT) PARTITIONED BY (half)");

  // Each commit is two files. A whole snapshot has both of them, and each writer's commits without a gap.
  const auto append = [&](int writer) {
    std::string script;
    for (int n = 1; n <= kAppends; ++n)
      script += formatted("INSERT INTO t VALUES ({0}, {1}, 1), ({0}, {1}, -1);", writer, n);
    succeed({"sql", "-c", script});
  };
  read_while(kWriters, append,
             "SELECT count(*) AS torn FROM (FROM t SELECT writer GROUP BY writer "
             "HAVING sum(half * n) <> 0 OR count(*) <> 2 * max(n))",
             R"({"torn":0})");

  EXPECT_EQ(sql("SELECT count(*), count(DISTINCT (writer, n, half)) FROM t"), "400,400\n");
  EXPECT_EQ(sql("SELECT count(*), count(DISTINCT parent_id) FROM t.snapshots"), "200,199\n");
  EXPECT_EQ(folder.files(".parquet").size(), 400);
  EXPECT_EQ(folder.files(".metadata.json").size(), 101) << "the current one, and those in its log";
}

TEST_P(Processes, RacingLoadsCreateOneTable) {
  constexpr int kLoads = 4;
  write("a.csv", "id\n1\n");
  std::deque<Process> loads;
  for (int i = 0; i < kLoads; ++i)
    loads.emplace_back(folder.path(), with_catalog({"load", "sales.t", "a.csv"}));
  for (Process& load : loads) {
    const Outcome outcome = load.wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
  EXPECT_EQ(sql("SELECT count(*) FROM sales.t"), "4\n");
  EXPECT_EQ(folder.files(".parquet").size(), kLoads);
}

TEST_P(Processes, ALostConflictIsStatus75AndNamesTheOtherSnapshot) {
  sql("CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, 0)");
  ASSERT_EQ(mkfifo((folder / "gate").c_str(), S_IRWXU), 0);
  Process loser(folder.path(),
                with_catalog({"sql", "-c", "BEGIN; UPDATE t SET n = n + 1; FROM read_csv('gate'); COMMIT"}));
  {
    // Opening waits until the loser has read the table, and closing lets it commit.
    std::ofstream gate(folder / "gate");
    sql("UPDATE t SET n = n + 10");
    gate << "go\n1\n";
  }
  const Outcome outcome = loser.wait();
  EXPECT_EQ(outcome.status, kExitConflict);
  EXPECT_THAT(outcome.err, HasSubstr(lines_of(sql("SELECT snapshot_id FROM t.refs")).at(0)));
  EXPECT_EQ(sql("SELECT n FROM t"), "10\n");
  EXPECT_EQ(folder.files(".parquet").size(), 2);
}

TEST_P(Processes, ATerminatedWriteRemovesItsFiles) {
  sql("CREATE TABLE t (id BIGINT)");
  const std::vector<std::string> before = everything();
  Process writer(
      folder.path(),
      with_catalog(
          {"sql", "-c", "BEGIN; INSERT INTO t VALUES (1); SELECT sum(i) FROM range(1000000000000) r(i)"}));
  while (writer.err().empty()) std::this_thread::sleep_for(10ms);
  writer.signal(SIGTERM);
  EXPECT_EQ(writer.wait().status, kKilledBy + SIGTERM);
  EXPECT_EQ(everything(), before);
}

/// Accounts have an id from 0 up. Each transfer also leaves a receipt, a row with a negative id.
class Transfers : public Processes {
 protected:
  static constexpr int kAccounts = 8;
  static constexpr int kTransfersInAProcess = 4;

  static std::string transfer(int receipt, std::mt19937& random) {
    const auto payer = random() % kAccounts;
    const auto payee = (payer + 1 + (random() % (kAccounts - 1))) % kAccounts;
    return formatted(
        "MERGE INTO bank b USING (VALUES ({0}, -{2}), ({1}, {2}), ({3}, 0)) s(id, change) ON b.id = s.id "
        "WHEN MATCHED THEN UPDATE SET balance = b.balance + s.change "
        "WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0, {0}, {1}, {2});",
        payer, payee, 1 + (random() % 50), receipt);
  }

  /// Starts processes until enough of them have been killed and enough transfers acknowledged.
  void keep_transferring(int writer) {
    constexpr int kMostProcesses = 200;
    std::mt19937 random(static_cast<unsigned>(writer));
    for (int run = 0; run < kMostProcesses && !has_done_enough(); ++run) {
      const int first_receipt = -1 - (((writer * kMostProcesses) + run) * kTransfersInAProcess);
      std::string script = "SELECT 1 AS started;";
      for (int i = 0; i < kTransfersInAProcess; ++i) script += transfer(first_receipt - i, random);

      Process process(folder.path(), with_catalog({"sql", "-c", script}));
      if (random() % 2 == 0) kill_at_random(process, random);
      const Outcome outcome = process.wait();
      ASSERT_THAT(outcome.status, testing::AnyOf(0, kExitConflict, kKilledBy + SIGKILL)) << outcome.err;

      // Each line that precedes an error acknowledges one transfer.
      const auto done = static_cast<int>(lines_of(outcome.err.substr(0, outcome.err.find("error: "))).size());
      const std::scoped_lock lock(mutex);
      for (int i = 0; i < done; ++i) acknowledged.insert(std::to_string(first_receipt - i));
      if (outcome.status == kExitConflict) refused.insert(std::to_string(first_receipt - done));
      kills += outcome.status == kKilledBy + SIGKILL ? 1 : 0;
    }
  }

  /// Somewhere in its transfers, however fast the machine is: they take about as long as starting up did.
  static void kill_at_random(const Process& process, std::mt19937& random) {
    const auto start = std::chrono::steady_clock::now();
    while (process.out().empty() && process.err().empty()) std::this_thread::sleep_for(1ms);
    std::this_thread::sleep_for((std::chrono::steady_clock::now() - start) * (random() % 100) / 100);
    process.signal(SIGKILL);
  }

  bool has_done_enough() {
    const std::scoped_lock lock(mutex);
    return kills >= 10 && acknowledged.size() >= 20;
  }

  std::mutex mutex;
  std::set<std::string> acknowledged;
  std::set<std::string> refused;
  int kills = 0;
};
INSTANTIATE_FOR_EACH_CATALOG(Transfers);

TEST_P(Transfers, KeepTheTotalAndEveryAcknowledgedCommitThoughWritersAreKilled) {
  sql(
      formatted("CREATE TABLE bank (id INT, balance INT, payer INT, payee INT, amount INT) PARTITIONED BY "
                "(truncate(2, id)) "
                "TBLPROPERTIES ({}); INSERT INTO bank (id, balance) SELECT i, 1000 FROM range({}) r(i)",
                GetParam() == "dir" ? "'write.merge.mode' = 'copy-on-write'"
                                    : "'write.merge.mode' = 'merge-on-read', 'format-version' = '3'",
                kAccounts));

  read_while(
      4, [&](int writer) { keep_transferring(writer); },
      "SELECT sum(balance) AS total, count_if(id >= 0) AS accounts FROM bank",
      R"({"total":8000,"accounts":8})");

  EXPECT_TRUE(has_done_enough());
  const std::vector<std::string> receipts = lines_of(sql("SELECT id FROM bank WHERE id < 0"));
  EXPECT_THAT(receipts, testing::IsSupersetOf(acknowledged));
  for (const std::string& receipt : receipts) EXPECT_FALSE(refused.contains(receipt)) << receipt;
  EXPECT_EQ(sql("SELECT count(*) - 1 FROM bank.snapshots"), formatted("{}\n", receipts.size()));
  EXPECT_EQ(sql("SELECT id FROM bank a WHERE id >= 0 AND balance <> 1000 + "
                "(SELECT sum(amount * ((payee = a.id)::INT - (payer = a.id)::INT)) FROM bank)"),
            "");
}

}  // namespace
}  // namespace bergy::test
