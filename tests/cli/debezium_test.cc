#include "cli/program.h"

namespace bergy::test {
namespace {

using DebeziumUpdates = ProgramTest;

TEST_F(DebeziumUpdates, RemoveTheRowOfAKeyThatChanged) {
  write("events.jsonl", R"({"op": "u", "before": {"mail": "a", "v": 1}, "after": {"mail": "x", "v": 2}}
{"op": "u", "before": {"mail": "b", "v": 1}, "after": {"mail": "a", "v": 3}}
{"op": "u", "before": {"mail": "c", "v": 1}, "after": {"mail": "c", "v": 4}}
{"op": "c", "before": null, "after": {"mail": "d", "v": 5}}
{"op": "u", "before": {"mail": "d", "v": 5}, "after": {"mail": "e", "v": 6}}
)");
  for (const Arguments& more : std::vector<Arguments>{{}, {"--order-by", "v"}, {"--equality-deletes"}}) {
    sql("CREATE OR REPLACE TABLE t (mail STRING, v INT); INSERT INTO t VALUES ('a', 1), ('b', 1), ('c', 1)");
    Arguments command{"load", "t", "events.jsonl", "--upsert", "--key", "mail"};
    command.insert(command.end(), more.begin(), more.end());
    succeed(command);
    EXPECT_EQ(sql("FROM t ORDER BY mail"), "a,3\nc,4\ne,6\nx,2\n") << testing::PrintToString(more);
  }
}

TEST_F(DebeziumUpdates, RemoveTheOldKeyAtTheTimeOfTheUpdate) {
  sql("CREATE TABLE t (mail STRING, v INT); INSERT INTO t VALUES ('reused', 9)");
  write("events.jsonl", R"({"op": "u", "before": {"mail": "reused", "v": 1}, "after": {"mail": "x", "v": 2}}
{"op": "u", "before": {"mail": "a", "v": 3}, "after": {"mail": "y", "v": 4}}
{"op": "c", "before": null, "after": {"mail": "a", "v": 3}}
)");
  succeed({"load", "t", "events.jsonl", "--upsert", "--key", "mail", "--order-by", "v"});
  EXPECT_EQ(sql("FROM t ORDER BY mail"), "reused,9\nx,2\ny,4\n");
}

TEST_F(DebeziumUpdates, TakeNoKeyFromAnOldRowThatIsIncomplete) {
  sql("CREATE TABLE t (id INT, mail STRING, note STRING); INSERT INTO t VALUES (1, 'a', ''), (2, NULL, '')");
  write("events.jsonl",
        R"({"op": "u", "before": {"id": 1, "mail": null}, "after": {"id": 1, "mail": "a", "note": "n"}})"
        "\n"
        R"({"op": "u", "before": {"id": 1, "mail": "a", "note": "__debezium_unavailable_value"}, )"
        R"("after": {"id": 1, "mail": "b", "note": "long"}})");
  succeed({"load", "t", "events.jsonl", "--upsert", "--key", "mail"});
  EXPECT_EQ(sql("FROM t ORDER BY id"), "1,b,long\n2,,\"\"\n");
}

}  // namespace
}  // namespace bergy::test
