// `bergy sync` on landing folders, as the real program.
#include <arpa/inet.h>
#include <sys/socket.h>

#include <chrono>
#include <fstream>
#include <random>
#include <thread>

#include "base/files/posix.h"
#include "base/formatted.h"
#include "cli/program.h"

namespace bergy::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

void await_condition(const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + 60s;
  while (!condition() && std::chrono::steady_clock::now() < limit) std::this_thread::sleep_for(5ms);
  ASSERT_TRUE(condition());
}

void await_note(const Process& process, const std::string& text) {
  await_condition([&] { return process.err().find(text) != std::string::npos; });
}

std::string get_from_loopback(int port, const std::string& path) {
  const posix::Descriptor connection(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address{AF_INET, htons(static_cast<uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  EXPECT_EQ(connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  posix::write_fully(connection,
                     formatted("GET {} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", path),
                     "the socket");
  std::string reply;
  for (char byte = 0; read(connection.get(), &byte, 1) == 1;) reply += byte;
  return reply;
}

class SyncFolder : public EachCatalogTest {
 protected:
  SyncFolder() { std::filesystem::create_directories(folder / "landing/deep"); }

  /// As a producer does, under a hidden name first. It is dated back, so that the sync need not wait for it.
  void land(const std::string& name, std::string_view text) const {
    write("landing/.draft", text);
    std::filesystem::last_write_time(folder / "landing/.draft",
                                     std::filesystem::file_time_type::clock::now() - 2s);
    std::filesystem::rename(folder / "landing/.draft", folder / ("landing/" + name));
  }

  static Arguments sync_with(Arguments flags) {
    flags.insert(flags.begin(), {"sync", "landing", "--to", "bronze.events"});
    return flags;
  }
};
INSTANTIATE_FOR_EACH_CATALOG(SyncFolder);

TEST_P(SyncFolder, EachFileIsLoadedOnceAndNewFieldsBecomeColumns) {
  EXPECT_THAT(succeed(sync_with({"--once"})).err, HasSubstr("no file matches"));
  write("landing/a.jsonl", R"({"id": 1})");
  land("_manifest", "no rows");
  EXPECT_THAT(succeed(sync_with({"--once"})).err, HasSubstr("caught up: 1 row of 1 file in 1 commit\n"));
  land("deep/b.jsonl", R"({"id": 2, "city": "Oslo"})");
  EXPECT_THAT(succeed(sync_with({"--once"})).err, HasSubstr("added columns to bronze.events (city string)"));
  EXPECT_THAT(succeed(sync_with({"--once"})).err, HasSubstr("caught up: 0 rows in 0 commits\n"));
  EXPECT_EQ(sql("FROM bronze.events ORDER BY id"), "1,\n2,Oslo\n");
  EXPECT_EQ(sql("SELECT count(*) FROM bronze.events.snapshots"), "2\n");
}

TEST_P(SyncFolder, AReplacedTableStopsItUntilItIsEmptied) {
  land("a.csv", "id\n1\n");
  succeed(sync_with({"--once"}));
  sql("CREATE OR REPLACE TABLE bronze.events AS FROM bronze.events");
  EXPECT_THAT(bergy(sync_with({"--once"})).err, HasSubstr("has lost the record"));
  sql("DELETE FROM bronze.events");
  for (int run = 0; run < 2; ++run) succeed(sync_with({"--once"}));
  EXPECT_EQ(sql("FROM bronze.events"), "1\n");
}

TEST_P(SyncFolder, AFileInAFolderOfDraftsWaitsUntilItIsMoved) {
  for (const char* name : {"landing/deep/_staging", "landing/_day=3"})
    std::filesystem::create_directories(folder / name);
  land("deep/_staging/a.csv", "id\n1\n");
  land("_day=3/b.csv", "id\n2\n");
  succeed(sync_with({"--once"}));
  EXPECT_EQ(sql("SELECT id FROM bronze.events"), "2\n");
  std::filesystem::rename(folder / "landing/deep/_staging/a.csv", folder / "landing/_day=3/a.csv");
  succeed({"sync", "./landing/", "--to", "bronze.events", "--once"});
  EXPECT_EQ(sql("SELECT id FROM bronze.events ORDER BY id"), "1\n2\n");
}

TEST_P(SyncFolder, AMillionRowsAreUpsertedInTheOrderOfTheFiles) {
  for (int file = 1; file <= 10; ++file) {
    std::string text = "id,version\n";
    for (int id = 0; id < 100'000; ++id) text += formatted("{},{}\n", id + (file * 50'000), file);
    land(formatted("part-{}.csv", file), text);
    if (file % 5 == 0) succeed(sync_with({"--once", "--upsert", "--key", "id"}));
  }
  EXPECT_EQ(sql("SELECT count(*), count(DISTINCT id), count_if(version = least(10, id // 50000)) FROM "
                "bronze.events"),
            "550000,550000,550000\n");
  EXPECT_EQ(sql("SELECT DISTINCT content FROM bronze.events.delete_files"), "1\n");
}

TEST_P(SyncFolder, ABadRowStopsItOrIsSetAside) {
  land("a.csv", "id,total\n1,10\n");
  succeed(sync_with({"--once"}));
  land("b.csv", "id,total\n2,20\n3,many\n");
  const Outcome stopped = bergy(sync_with({}));
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.err, HasSubstr("landing/b.csv, line 3, column total"));
  EXPECT_EQ(sql("SELECT count(*) FROM bronze.events"), "1\n");

  EXPECT_THAT(succeed(sync_with({"--once", "--rejects", "ops.bad"})).err, HasSubstr("1 bad row set aside"));
  land("c.csv", "id,total\n4,none at all\n");
  succeed(sync_with({"--once", "--rejects", "ops.bad"}));
  succeed(sync_with({"--once", "--rejects", "ops.bad"}));
  EXPECT_EQ(sql("SELECT id FROM bronze.events ORDER BY id"), "1\n2\n");
  EXPECT_EQ(
      sql("SELECT target, position, record, cause LIKE 'column total: %' FROM ops.bad ORDER BY position"),
      "bronze.events,\"landing/b.csv, line 3\",\"3,many\",true\n"
      "bronze.events,\"landing/c.csv, line 2\",\"4,none at all\",true\n");
}

TEST_P(SyncFolder, AFileThatIsStillGrowingWaits) {
  std::ofstream file(folder / "landing/a.csv");
  file << "id\n" << std::flush;
  Process process(folder.path(), with_catalog(sync_with({"--commit-every", "50ms"})));
  int rows = 0;
  await_condition([&] {
    file << ++rows << '\n' << std::flush;
    return process.err().find("is still being written") != std::string::npos;
  });
  await_note(process, "synced");
  EXPECT_EQ(sql("SELECT count(*) FROM bronze.events"), formatted("{}\n", rows));
}

TEST_P(SyncFolder, ItServesMetricsGivesWayToANewerProcessAndStopsCleanly) {
  land("a.csv", "id\n1\n2\n");
  Process older(folder.path(), with_catalog(sync_with({"--commit-every", "50ms", "--metrics-port", "0"})));
  await_note(older, "synced 2 rows of 1 file in 1 commit; lag ");
  const std::string start = "http://127.0.0.1:";
  const int port = std::stoi(older.err().substr(older.err().find(start) + start.size()));
  EXPECT_THAT(get_from_loopback(port, "/metrics"),
              testing::AllOf(HasSubstr("\nbergy_sync_rows_total{name=\"default\"} 2\n"),
                             HasSubstr("\nbergy_sync_lag_seconds{")));
  EXPECT_THAT(get_from_loopback(port, "/"), HasSubstr(" 404 "));

  Process newer(folder.path(), with_catalog(sync_with({"--commit-every", "50ms"})));
  const Outcome fenced = older.wait();
  EXPECT_EQ(fenced.status, 1);
  EXPECT_THAT(fenced.err, HasSubstr("has taken over the sync 'default' of bronze.events"));
  land("b.csv", "id\n3\n");
  await_note(newer, "synced 1 row");
  newer.signal(SIGTERM);
  const Outcome stopped = newer.wait();
  EXPECT_EQ(stopped.status, 0);
  EXPECT_THAT(stopped.err, testing::EndsWith("stopped: 1 row of 1 file in 1 commit\n"));
  EXPECT_EQ(sql("SELECT id FROM bronze.events ORDER BY id"), "1\n2\n3\n");
}

TEST_P(SyncFolder, KilledAtRandomItStillHasEachRowAndEachRejectOnce) {
  constexpr int kRowsInAFile = 2000;
  const char* seed = std::getenv("BERGY_SYNC_SEED");
  std::mt19937 random(seed != nullptr ? std::stoul(seed) : 1);
  const Arguments flags{"--rejects",      "bad",
                        "--commit-size",  "1kB",
                        "--type",         "n=long",
                        "--commit-every", "10ms",
                        "--property",     "history.expire.max-snapshot-age-ms=1",
                        "--property",     "history.expire.min-snapshots-to-keep=20"};
  int files = 0;
  const auto land_next = [&] {
    std::string text;
    for (int n = 0; n < kRowsInAFile; ++n)
      text += formatted(R"({{"file": {}, "n": {}, "added_{}": 1}})", files, n, files / 25) + "\n";
    if (files % 3 == 0) text += formatted(R"({{"file": {}, "n": "bad"}})", files);
    land(formatted("{}{}.jsonl", random() % 2 == 0 ? "deep/" : "", files), text);
    ++files;
  };
  int kills_in_the_middle = 0;
  for (int run = 0; run < 30; ++run) {
    for (int i = 0; i < 4; ++i) land_next();
    Process process(folder.path(), with_catalog(sync_with(flags)));
    // Within its commits, however fast the machine is: they take about as long as getting to the first did.
    const auto began = std::chrono::steady_clock::now();
    await_note(process, "synced");
    std::this_thread::sleep_for((std::chrono::steady_clock::now() - began) * (random() % 100) / 100);
    process.signal(SIGKILL);
    const Outcome outcome = process.wait();
    ASSERT_EQ(outcome.status, kKilledBy + SIGKILL) << outcome.err;
    ASSERT_THAT(outcome.err, testing::Not(HasSubstr("warning")));
    const std::string counts =
        sql(formatted("SELECT count_if(rows <> {}), count(*) < {} FROM (SELECT count(*) AS rows FROM "
                      "bronze.events GROUP BY file)",
                      kRowsInAFile, files));
    ASSERT_THAT(counts, testing::StartsWith("0,")) << "files with a wrong number of rows";
    kills_in_the_middle += counts == "0,true\n" ? 1 : 0;
  }
  EXPECT_GE(kills_in_the_middle, 5);

  Arguments last = sync_with(flags);
  last.emplace_back("--once");
  succeed(last);
  EXPECT_EQ(sql("SELECT count(*), count(DISTINCT (file, n)), sum(added_4) FROM bronze.events"),
            "240000,240000,40000\n");
  EXPECT_EQ(sql("SELECT count(*), count(DISTINCT record) FROM bad"), "40,40\n");
  EXPECT_LE(std::stoi(sql("SELECT count(*) FROM bronze.events.files")), 16);
  EXPECT_LE(std::stoi(sql("SELECT count(*) FROM bronze.events.snapshots")), 60);
  succeed({"check", "--deep"});
}

using SyncUsage = ProgramTest;

TEST_F(SyncUsage, WhatCannotWorkIsRefused) {
  std::filesystem::create_directory(folder / "in");
  expect_refusal({"sync", "kafka://127.0.0.1:1", "--to", "t"}, "a topic is named as");
  expect_refusal({"sync", "mysql://app:secret@127.0.0.1/shop", "--to", "t"}, "mysql");
  expect_refusal({"sync", "host=127.0.0.1 password=secret", "--to", "t"}, "error: the source is no folder");
  expect_refusal({"sync", "misspelt", "--to", "t"}, "misspelt is no folder");
  expect_refusal({"sync", "in"}, "--to", 2);
  expect_refusal({"sync", "in", "--to", "t", "--commit-every", "10"}, "--commit-every takes a time", 2);
  expect_refusal({"sync", "in", "--to", "t", "--commit-size", "big"}, "--commit-size takes a size", 2);
  expect_refusal({"sync", "in", "--to", "t", "--upsert", "--equality-deletes"}, "--equality-deletes", 2);
  expect_refusal({"sync", "in", "--to", "t", "--name", "a b"}, "--name takes");
  expect_refusal({"sync", "in", "--to", "t", "--verify"}, "--verify is only for a postgresql:// source");
  expect_refusal({"sync", "in", "--to", "t", "--rejects", "t"}, "is also a table to sync");
  expect_refusal({"sync", "in", "--to", "t", "--property", "format-version=9"}, "format-version");
}

TEST_F(SyncUsage, ATableIsNotFedItsOwnFiles) {
  sql("CREATE TABLE t AS SELECT 1 AS id");
  const Outcome outcome = bergy({"sync", "**/*.parquet", "--to", "t", "--once"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("in whose own folder it lies"));
  EXPECT_EQ(sql("SELECT count(*) FROM t"), "1\n");
}

}  // namespace
}  // namespace bergy::test
