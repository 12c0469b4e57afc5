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

TEST_F(DebeziumUpdates, AreRefusedIfTheOldRowLacksItsKey) {
  sql("CREATE TABLE t (id INT, mail STRING); INSERT INTO t VALUES (1, 'a'), (2, NULL)");
  for (const std::string event : {
           R"("op": "d", "before": {"id": 1, "mail": null}, "after": null)",
           R"("op": "d", "before": {"id": 1, "mail": "__debezium_unavailable_value"})",
           R"("op": "u", "before": {"id": 1}, "after": {"id": 3, "mail": "a"})",
           R"("op": "u", "before": {"id": 2, "mail": null}, "after": {"id": 2, "mail": "x"})",
           R"("op": "u", "before": {"id": 1, "mail": null}, "after": {"id": 1, "mail": null})",
       }) {
    SCOPED_TRACE(event);
    write("events.jsonl", R"({"op": "c", "after": {"id": 9, "mail": "z"}})" + ("\n{" + event + "}"));
    for (const char* key : {"mail", "id,mail"}) {
      expect_refusal({"load", "t", "events.jsonl", "--upsert", "--key", key},
                     "events.jsonl, line 2, column mail: the event's \"before\" has no value for this key");
    }
  }
  succeed({"load", "t", "events.jsonl", "--upsert", "--key", "mail", "--rejects", "bad.csv"});
  EXPECT_EQ(sql("FROM t ORDER BY id"), "1,a\n2,\n9,z\n");
}

TEST_F(DebeziumUpdates, FindTheOldKeyInAStructAndUnderAnotherSpelling) {
  sql("CREATE TABLE t (s STRUCT(user_id INT), v INT); INSERT INTO t VALUES ({user_id: 1}, 1), (NULL, 2)");
  const Arguments load{"load", "t", "events.jsonl", "--upsert", "--key", "s.user_id"};
  write("events.jsonl", R"({"op": "d", "before": {"S": {"userId": null}}})");
  expect_refusal(load, "column s.user_id: the event's");
  write("events.jsonl", R"({"op": "d", "before": {"S": {"userId": 1}}})");
  succeed(load);
  EXPECT_EQ(sql("SELECT v FROM t"), "2\n");
}

TEST_F(DebeziumUpdates, NeedOnlyTheKeyOfTheOldRow) {
  sql("CREATE TABLE t (id INT, note STRING); INSERT INTO t SELECT range, 'old' FROM range(1, 6)");
  write("events.jsonl", R"({"op": "u", "before": null, "after": {"id": 1, "note": "a"}}
{"op": "u", "before": {"id": 2, "note": null}, "after": {"id": 2, "note": "b"}}
{"op": "u", "before": {"id": 3}, "after": {"id": 6, "note": "c"}}
{"op": "u", "before": {"id": 4, "note": "__debezium_unavailable_value"}, "after": {"id": 4, "note": "d"}}
{"op": "d", "before": {"id": 5, "note": null}, "after": null}
)");
  succeed({"load", "t", "events.jsonl", "--upsert", "--key", "id"});
  EXPECT_EQ(sql("FROM t ORDER BY id"), "1,a\n2,b\n4,d\n6,c\n");
}

}  // namespace
}  // namespace bergy::test
