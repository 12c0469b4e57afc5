// Debezium's events through `bergy load`, spelt as each connector's manual has them.

#include "cli/program.h"

#include "base/formatted.h"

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
                     "events.jsonl, line 2, column mail: in the event's \"before\", the row lacks");
    }
  }
  succeed({"load", "t", "events.jsonl", "--upsert", "--key", "mail", "--rejects", "bad.csv"});
  EXPECT_EQ(sql("FROM t ORDER BY id"), "1,a\n2,\n9,z\n");
}

TEST_F(DebeziumUpdates, FindTheOldKeyInAStructAndUnderAnotherSpelling) {
  sql("CREATE TABLE t (s STRUCT(user_id INT), v INT); INSERT INTO t VALUES ({user_id: 1}, 1), (NULL, 2)");
  const Arguments load{"load", "t", "events.jsonl", "--upsert", "--key", "s.user_id"};
  write("events.jsonl", R"({"op": "d", "before": {"S": {"userId": null}}})");
  expect_refusal(load, "column S.user_id: in the event's");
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

class DebeziumFeed : public ProgramTest {
 protected:
  using Lines = std::vector<std::string>;

  /// `row` is the `before` of a delete, and the `after` of any other.
  static std::string event(std::string_view op, std::string_view row, std::string_view source) {
    return formatted(R"({{"before": {}, "after": {}, "op": "{}", "source": {{{}}}}})",
                     op == "d" ? row : "null", op == "d" ? "null" : row, op, source);
  }
  static std::string at(int lsn, std::string_view table = "items") {
    return formatted(R"("connector": "postgresql", "schema": "public", "table": "{}", "lsn": {})", table,
                     lsn);
  }

  Arguments command(const Lines& events, const Arguments& more = {}) const {
    std::string text;
    for (const std::string& line : events) text += line + "\n";
    write("events.jsonl", text);
    Arguments arguments{"load", "t", "events.jsonl", "--upsert", "--key", "id"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
  }
  std::string load(const Lines& events, const Arguments& more = {}) const {
    return succeed(command(events, more)).err;
  }
  std::string rows() const { return sql("FROM t ORDER BY id"); }

  static constexpr std::string_view kUnchanged = R"("__debezium_unavailable_value")";
};

TEST_F(DebeziumFeed, EachConnectorsPositionOrdersItsEvents) {
  // Each list is in the order of the log, and starts with a snapshot's row.
  const std::vector<Lines> sources{
      {R"("connector": "postgresql", "lsn": 500, "sequence": "[null,\"500\"]")",
       R"("connector": "postgresql", "lsn": 490, "sequence": "[null,\"490\"]")",
       R"("connector": "postgresql", "lsn": 480, "sequence": "[\"900\",\"480\"]")",
       R"("connector": "postgresql", "lsn": 1000, "sequence": "[\"900\",\"1000\"]")"},
      {R"("connector": "mysql", "file": "db1-bin.000009", "pos": 900, "row": 0)",
       R"("connector": "mysql", "file": "db1-bin.000009", "pos": 900, "row": 0)",
       R"("connector": "mysql", "file": "db1-bin.000009", "pos": 900, "row": 1)",
       R"("connector": "mysql", "file": "db1-bin.000010", "pos": 4, "row": 0)"},
      {R"("connector": "oracle", "scn": "990", "commit_scn": null)",
       R"("connector": "oracle", "scn": "980", "commit_scn": "999", "rs_id": "0001.0009.00f0", "ssn": 0)",
       R"("connector": "oracle", "scn": "980", "commit_scn": "999", "rs_id": "0001.000a.0010", "ssn": 0)",
       R"("connector": "oracle", "scn": "970", "commit_scn": "1000")"},
      {R"("connector": "sqlserver", "commit_lsn": "00000025:00000d98:00a2", "change_lsn": null)",
       R"("connector": "sqlserver", "commit_lsn": "00000025:00000e00:0009", "change_lsn": "00000025:00000d00:0001", "event_serial_no": 1)",
       R"("connector": "sqlserver", "commit_lsn": "00000025:00000e00:0009", "change_lsn": "00000025:00000d00:0001", "event_serial_no": 2)",
       R"("connector": "sqlserver", "commit_lsn": "00000026:00000010:0001", "change_lsn": "00000025:00000c00:0001", "event_serial_no": 1)"}};
  for (const Lines& places : sources) {
    SCOPED_TRACE(places[0]);
    sql("CREATE OR REPLACE TABLE t (id INT, step INT)");
    Lines seen;
    for (size_t step = 0; step < places.size(); ++step) {
      const std::string next =
          event(step == 0 ? "r" : "u", formatted(R"({{"id": 1, "step": {}}})", step), places[step]);
      seen.insert(seen.begin(), next);
      load(seen);
      if (step > 0) load({seen.begin() + 1, seen.end()});
      EXPECT_EQ(rows(), formatted("1,{}\n", step));
    }
  }
}

TEST_F(DebeziumFeed, ALateEventBringsNoRowBack) {
  const std::string update = event("u", R"({"id": 1, "n": "late"})", at(2));
  load({event("c", R"({"id": 1, "n": "a"})", at(1)), event("c", R"({"id": 2, "n": "b"})", at(1))});
  load({event("d", R"({"id": 1})", at(3)), event("d", R"({"id": 3})", at(5))});
  EXPECT_THAT(load({update, event("c", R"({"id": 3, "n": "c"})", at(4)),
                    event("c", R"({"id": 4, "n": "new"})", at(2))}),
              testing::HasSubstr("2 rows ignored"));
  EXPECT_EQ(rows(), "2,b\n4,new\n");
  expect_refusal(command({update}, {"--remember", "7"}), "--remember takes a time", 2);
  load({update}, {"--remember", "0"});
  EXPECT_EQ(rows(), "1,late\n2,b\n4,new\n");
}

TEST_F(DebeziumFeed, ALogThatBeganAnewIsNoticed) {
  const auto in_file = [](int file, int time) {
    return formatted(R"("connector": "mysql", "file": "bin.{}", "pos": 4, "ts_ms": {})", file, time);
  };
  load({event("c", R"({"id": 1, "n": 1})", in_file(7, 1000))});
  const Lines after_failover{event("u", R"({"id": 1, "n": 2})", in_file(1, 2000))};
  expect_refusal(command(after_failover), "--remember 0");
  load(after_failover, {"--remember", "0"});
  load({event("u", R"({"id": 1, "n": 3})", in_file(2, 3000))});
  EXPECT_EQ(rows(), "1,3\n");
}

TEST_F(DebeziumFeed, ThePositionOutranksAColumnOfTheRow) {
  const Arguments by_version{"--order-by", "version"};
  load({event("c", R"({"id": 1, "version": 5})", at(1)), event("c", R"({"id": 2, "version": 5})", at(2))},
       by_version);
  load({event("d", R"({"id": 1, "version": 0})", at(3)), event("d", R"({"id": 2, "version": 5})", at(4)),
        event("c", R"({"id": 2, "version": 1})", at(5))},
       by_version);
  EXPECT_EQ(rows(), "2,1\n");
}

TEST_F(DebeziumFeed, AStoredPositionStillCountsForKeysThatAreNotRemembered) {
  sql("CREATE TABLE t (id INT, source_lsn BIGINT); INSERT INTO t VALUES (1, 10), (2, 10)");
  load({event("u", R"({"id": 1})", at(9)), event("d", R"({"id": 1})", at(8)),
        event("u", R"({"id": 2})", at(11))},
       {"--order-by", "source.lsn"});
  EXPECT_EQ(rows(), "1,10\n2,11\n");
}

TEST_F(DebeziumFeed, AFillerIsNotTakenForAKey) {
  sql("CREATE TABLE t (pk INT, id STRING); INSERT INTO t VALUES (1, 'a')");
  expect_refusal(command({event("d", R"({"pk": 1, "id": ""})", at(1))}), "use that as --key");
  sql("INSERT INTO t VALUES (2, '')");
  for (int run = 0; run < 2; ++run) load({event("d", R"({"pk": 2, "id": ""})", at(2))});
  EXPECT_EQ(rows(), "1,a\n");
}

TEST_F(DebeziumFeed, AValueThatIsLeftOutIsKeptInEveryForm) {
  const std::string mark(kUnchanged);
  const std::string in_base64 = R"("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")";
  std::string letters;
  for (const char letter : mark.substr(1, mark.size() - 2))
    letters += formatted("{}{}", letters.empty() ? "" : ",", int{letter});
  const Lines forms{mark,
                    in_base64,
                    R"("5f5f646562657a69756d5f756e617661696c61626c655f76616c7565")",
                    "[" + mark + "]",
                    "[" + in_base64 + "]",
                    R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])",
                    "[" + letters + "]",
                    "{" + mark + ":" + mark + "}",
                    R"("{\"__debezium_unavailable_value\":\"__debezium_unavailable_value\"}")"};
  sql("CREATE TABLE t (id INT, n INT, big STRING NOT NULL); INSERT INTO t VALUES (1, 0, 'stored')");
  Lines events{event("c", R"({"id": 2, "n": 0, "big": "new"})", at(1)),
               event("u", R"({"id": 1, "n": -1})", at(2))};
  for (const std::string& form : forms) {
    for (const int id : {1, 2}) {
      const auto lsn = static_cast<int>(events.size()) + 1;
      events.push_back(event("u", formatted(R"({{"id": {}, "n": {}, "big": {}}})", id, lsn, form), at(lsn)));
    }
  }
  load(events);
  EXPECT_EQ(rows(), "1,19,stored\n2,20,new\n");
}

TEST_F(DebeziumFeed, AnUnchangedValueThatIsNowhereIsRefused) {
  sql("CREATE TABLE t (id INT, big STRING)");
  const Lines events{event("u", formatted(R"({{"id": 1, "big": {}}})", kUnchanged), at(1))};
  expect_refusal(command(events), "leaves out 'big' as unchanged");
  load(events, {"--missing-columns", "null"});
  EXPECT_EQ(rows(), "1,\n");
}

TEST_F(DebeziumFeed, AChangedKeyTakesItsLargeValuesAlongWhereverTheInputIsCut) {
  const std::string moved = formatted(R"({{"id": 2, "big": {}}})", kUnchanged);
  const Lines events{event("c", formatted(R"({{"id": 1, "big": "{}"}})", std::string(3000, 'x')), at(1)),
                     event("d", R"({"id": 1})", at(2)), "null", event("c", moved, at(2)),
                     event("u", moved, at(3))};
  for (auto cut = events.begin() + 1; cut != events.end(); ++cut) {
    sql("CREATE OR REPLACE TABLE t (id INT, big STRING)");
    for (int run = 0; run < 2; ++run) load({events.begin(), cut}, {"--idempotency-key", "first"});
    for (int run = 0; run < 2; ++run) load({cut, events.end()});
    load(events);
    EXPECT_EQ(sql("SELECT id, length(big) FROM t"), "2,3000\n") << cut - events.begin();
  }
}

TEST_F(DebeziumFeed, ARepeatedDeleteStillLendsItsRowToTheNewKey) {
  const std::string first =
      event("c", formatted(R"({{"id": 1, "big": "{}"}})", std::string(3000, 'x')), at(1));
  const std::string gone = event("d", R"({"id": 1})", at(2));
  const std::string moved = event("c", formatted(R"({{"id": 2, "big": {}}})", kUnchanged), at(2));
  for (const std::vector<Lines>& loads :
       std::vector<std::vector<Lines>>{{{first, gone, gone}, {moved}},
                                       {{first}, {gone, gone}, {moved}},
                                       {{first, gone, first, gone}, {gone, moved}},
                                       {{first, gone, gone, moved}},
                                       {{first, gone, moved, gone}},
                                       {{first, moved, gone, gone}}}) {
    sql("CREATE OR REPLACE TABLE t (id INT, big STRING)");
    for (const Lines& events : loads) load(events);
    EXPECT_EQ(sql("SELECT id, length(big) FROM t"), "2,3000\n");
  }
}

TEST_F(DebeziumFeed, ASnapshotsRowWithoutAPlaceNeverUndoesAChange) {
  for (const auto& [nowhere, somewhere] : std::vector<std::pair<const char*, const char*>>{
           {R"("connector": "sqlserver", "commit_lsn": null)",
            R"("connector": "sqlserver", "commit_lsn": "25:e00:9")"},
           {R"("connector": "mysql", "file": "", "pos": 0)",
            R"("connector": "mysql", "file": "bin.1", "pos": 4)"}}) {
    const auto read = [&](int id, int time) {
      return event("r", formatted(R"({{"id": {}, "n": {}}})", id, time),
                   formatted(R"({}, "snapshot": "incremental", "ts_ms": {})", nowhere, time));
    };
    const std::string later = formatted(R"({}, "ts_ms": 30)", somewhere);
    sql("DROP TABLE IF EXISTS t");
    const Lines snapshot{read(1, 10), read(2, 10), read(3, 10)};
    load(snapshot);
    load({read(3, 20), event("d", R"({"id": 1})", later), event("u", R"({"id": 2, "n": 30})", later)});
    load(snapshot);
    EXPECT_EQ(rows(), "2,30\n3,20\n");
    expect_refusal(command({read(2, 40)}), "has no place in the log");
  }
}

TEST_F(DebeziumFeed, NullInALargeArrayWithoutAMarkIsNotTakenAtItsWord) {
  sql("CREATE TABLE t (id INT, flags BOOLEAN[]);"
      "INSERT INTO t VALUES (1, [true]), (2, list_resize([true], 3000, false)), (3, list_resize([true], "
      "3000, false))");
  const auto to_null = [](int id) {
    return event("u", formatted(R"({{"id": {}, "flags": null}})", id), at(id));
  };
  load({to_null(1)});
  expect_refusal(command({to_null(2)}), "NULL in 'flags', where the row has a large value");
  load({to_null(2)}, {"--missing-columns", "keep"});
  load({to_null(3)}, {"--missing-columns", "null"});
  EXPECT_EQ(sql("SELECT id, length(flags) FROM t ORDER BY id"), "1,\n2,3000\n3,\n");
  // A whole old row shows that nothing is left out.
  load({formatted(
      R"({{"op": "u", "before": {{"id": 2, "flags": [true]}}, "after": {{"id": 2, "flags": null}}, "source": {{{}}}}})",
      at(4))});
  EXPECT_EQ(sql("SELECT count(flags) FROM t"), "0\n");
}

TEST_F(DebeziumFeed, SourceTablesAreNeverMixedUnasked) {
  const Lines events{event("c", R"({"id": 1, "n": "Ann"})", at(1, "customers")),
                     event("c", R"({"id": 1, "n": "Bolt"})", at(2, "products"))};
  expect_refusal(command(events), "public.customers and public.products; name one with --source-table");
  load(events, {"--source-table", "customers"});
  expect_refusal(command({events[1]}), "has had those of public.customers");
  EXPECT_THAT(load(events, {"--source-table", "custmers"}), testing::HasSubstr("no event is of custmers"));
  EXPECT_EQ(rows(), "1,Ann\n");
  load(events, {"--source-table", "public.customers,products"});
  EXPECT_EQ(rows(), "1,Bolt\n");
}

TEST_F(DebeziumFeed, MessagesWithoutARowAreSkipped) {
  Lines messages{
      "null",
      R"({"schema": null, "payload": null})",
      R"({"ts_ms": 5})",
      R"({"status": "BEGIN", "id": "5:1", "event_count": null})",
      R"({"op": "m", "source": {"lsn": 2}, "message": {"prefix": "x", "content": "eA=="}})",
      R"({"source": {"table": "other"}, "databaseName": "db", "ddl": "DROP TABLE other", "tableChanges": []})"};
  load(messages);
  messages.push_back(event("c", R"({"id": 1})", at(1)));
  load(messages);
  for (const std::string& message : messages) load({message});
  EXPECT_EQ(rows(), "1\n");
  EXPECT_EQ(sql("SELECT count(*) FROM t.snapshots"), "1\n");
  expect_refusal(command({event("t", "null", at(3))}), "only c, r, u and d");
  expect_refusal(command({messages.back(), event("c", R"({"id": 2})", "")}), "only some of the events");
}

TEST_F(DebeziumFeed, NoNoteNamesTheColumnOfPositions) {
  EXPECT_THAT(load({event("c", R"({"id": 1})", "")}), testing::Not(testing::HasSubstr("__position")));
}

TEST_F(DebeziumFeed, BytesWithoutASchemaAreInBase64) {
  sql("CREATE TABLE t (id INT, b BINARY, f FIXED(3), l BINARY[])");
  load({event("c", R"({"id": 1, "b": "AAAA", "f": "1234", "l": ["null", ""]})", at(1))});
  EXPECT_EQ(sql("SELECT hex(b), hex(f), hex(l[1]), octet_length(l[2]) FROM t"), "000000,D76DF8,9EE965,0\n");
  expect_refusal(command({event("c", R"({"id": 2, "b": "?"})", at(2))}), "column b: '?' is not base64");
  expect_refusal(command({event("c", R"({"id": 2, "f": "AQI="})", at(2))}), "column f");
}

TEST_F(DebeziumFeed, AnInfiniteTimeIsABadRow) {
  sql("CREATE TABLE t (id INT, d DATE, ts TIMESTAMP)");
  const std::string schema =
      R"({"fields": [{"field": "after", "fields": [{"field": "d", "type": "int32", "name": "io.debezium.time.Date"},)"
      R"({"field": "ts", "type": "int64", "name": "io.debezium.time.MicroTimestamp"}]}]})";
  for (const char* value : {R"("ts": 9223372036825200000)", R"("ts": -9223372036832400000)",
                            R"("d": -2147472692)", R"("d": -2147472691)"}) {
    const std::string bare = event("c", formatted(R"({{"id": 1, {}}})", value), at(1));
    expect_refusal(command({bare}, {"--time-unit", "us"}), "PostgreSQL's infinity");
    expect_refusal(command({formatted(R"({{"schema": {}, "payload": {}}})", schema, bare)}),
                   "PostgreSQL's infinity");
  }
}

TEST_F(DebeziumFeed, TheDeclaredSchemaGivesTheTypes) {
  const auto declared = [](std::string_view row) {
    return R"({"schema": {"type": "struct", "fields": [{"type": "struct", "field": "after", "fields": [)"
           R"({"field": "id", "type": "int16"}, {"field": "x", "type": "double"}, {"field": "b", "type": "bytes"},)"
           R"({"field": "n", "type": "int64", "optional": true}, {"field": "code", "type": "string"},)"
           R"({"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal",)"
           R"( "parameters": {"scale": "2", "connect.decimal.precision": "5"}},)"
           R"({"field": "t", "type": "int64", "name": "io.debezium.time.NanoTime"},)"
           R"({"field": "days", "type": "array", "items": {"type": "int32", "name": "io.debezium.time.Date"}}]}]},)"
           R"( "payload": {"op": "c", "after": )" +
           std::string(row) + "}}";
  };
  const Lines events{declared(
      R"({"id": 1, "x": 2, "b": "AQI=", "n": null, "code": "01/02/2024", "price": "+Do=", "t": 1000000000, "days": [1]})")};
  EXPECT_THAT(load(events),
              testing::HasSubstr("(id int, x double, b binary, n long, code string, price decimal(5, 2), "
                                 "t time, days list<date>)"));
  EXPECT_EQ(sql("SELECT hex(b), code, price, t::VARCHAR, days[1] FROM t"),
            "0102,01/02/2024,-19.90,00:00:01,1970-01-02\n");
  expect_refusal(command({declared(R"({"id": 2, "price": "AYag"})")}),
                 "column price: 'AYag' at scale 2 is no decimal of up to 5");
  expect_refusal(command({declared(R"({"id": 2, "t": 1})")}), "column t: the NanoTime '1' is no valid time");

  sql("CREATE OR REPLACE TABLE t (id BIGINT, x DECIMAL(9, 1), b STRING, n INT, code STRING, price DOUBLE, t "
      "STRING, days STRING)");
  load(events);
  EXPECT_EQ(sql("SELECT x, b, price, t, days ->> 0 FROM t"), "2.0,0102,-19.9,00:00:01,1970-01-02\n");
}

}  // namespace
}  // namespace bergy::test
