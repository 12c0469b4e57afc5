
#include "cli/program.h"

namespace bergy::test {
namespace {

using testing::HasSubstr;

using LoadRejects = ProgramTest;
using LoadDryRun = ProgramTest;

TEST_F(LoadRejects, BadRowsOfEveryFormatAreSetAsideInOrder) {
  sql("CREATE TABLE t (id INT NOT NULL, tags ARRAY<STRUCT<k: INT, m: MAP<STRING, INT>>>, s STRING);"
      "COPY (FROM (VALUES (6), (3000000000), (7)) v(id)) TO 'c.parquet'");
  write("a.csv", "id,s\r\n1,é\r\nx,\"two\n\"\"lines\"\"\"\r\n9\r\n9,\"a\"b\r\n9,\xff\r\n2,b\r\n9,\"cut");
  write("b.jsonl", R"({"id": 9, "tags": [{"k": 1}, {"m": {"a": 1, "b": "x"}}]}
{"id": 3, "tags": [{"k": 3, "m": {"c": 4}}], "s": "c"}
{"id": 9,
{"s": "no id"}
{"id": 4}
)");
  const Arguments files{"load", "t", "a.csv", "b.jsonl", "c.parquet"};
  EXPECT_EQ(bergy(files).status, 1);
  Arguments command = files;
  command.insert(command.end(), {"--rejects", "bad.csv"});
  EXPECT_THAT(succeed(command).err,
              HasSubstr("set 9 bad rows aside in bad.csv; the first is a.csv, line 3, column id"));
  EXPECT_EQ(sql("SELECT id, len(tags), tags[1].m['c'], s FROM t ORDER BY id"),
            "1,,,é\n2,,,b\n3,1,4,c\n4,,,\n6,,,\n7,,,\n");

  const std::string rejects = read_file(folder / "bad.csv");
  size_t at = 0;
  for (const std::string_view part :
       {"file,line,column,error,row\n",
        "a.csv,3,id,'x' is not a valid int,\"x,\"\"two\n\"\"\"\"lines\"\"\"\"\"\"\"\n", "a.csv,5,,",
        "a.csv,6,s,", "a.csv,7,s,", "a.csv,9,s,", "b.jsonl,1,tags.element.m.value,", "b.jsonl,3,,",
        "b.jsonl,4,id,", "c.parquet,2,,", "3000000000"}) {
    at = rejects.find(part, at);
    ASSERT_NE(at, std::string::npos) << part << " in\n" << rejects;
  }
}

TEST_F(LoadRejects, TheFileIsAddedToOnlyByALoadThatCommits) {
  sql("CREATE TABLE t (n DOUBLE, d DATE)");
  // The decimal comma makes the reading start again.
  write("a.csv", "n;d\nx;\n1,5;\n");
  succeed({"load", "t", "a.csv", "--rejects", "bad.csv"});
  succeed({"load", "t", "a.csv", "--rejects", "bad.csv"});
  const std::string line = "a.csv,2,n,'x' is not a valid double,x;\n";
  EXPECT_EQ(read_file(folder / "bad.csv"), "file,line,column,error,row\n" + line + line);

  write("unclear.csv", "n;d\nx;\n1;03/04/2026\n");
  write("open.csv", "n,d\n1,\n\"2,\n3,\n");
  write("all.csv", "n,d\nx,\n");
  for (const char* rejects : {"bad.csv", "new.csv"}) {
    expect_refusal({"load", "t", "a.csv", "unclear.csv", "--rejects", rejects}, "--date-order");
    expect_refusal({"load", "t", "a.csv", "open.csv", "--rejects", rejects}, "never closed");
    expect_refusal({"load", "t", "all.csv", "--rejects", rejects}, "every row is bad");
  }
  EXPECT_EQ(read_file(folder / "bad.csv"), "file,line,column,error,row\n" + line + line);
  expect_refusal({"load", "t", "*.csv", "--rejects", "bad.csv"}, "also a file to load");
  expect_refusal({"load", "t", "a.csv", "--rejects", "all.csv"}, "is no file of rejects");
  EXPECT_EQ(read_file(folder / "all.csv"), "n,d\nx,\n");
  EXPECT_EQ(sql("SELECT n FROM t"), "1.5\n1.5\n");
}

TEST_F(LoadRejects, AnUpsertIntoANewTableSetsRowsAsideOnce) {
  write("a.csv", "Op,Order ID,n\nc,1,1\nc,2\nx,3,1\nu,1,2\nc,,5\n");
  EXPECT_THAT(succeed({"load", "t", "a.csv", "--upsert", "--key", "order_id", "--op-column", "op",
                       "--rejects", "bad.csv"})
                  .err,
              HasSubstr("set 3 bad rows aside"));
  EXPECT_EQ(sql("SELECT * FROM t"), "1,2\n");
}

TEST_F(LoadRejects, AnUpdateThatIsSetAsideDeletesNothing) {
  sql("CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, 1), (2, 1)");
  write("events.json", R"([{"op": "u", "before": {"id": 2, "n": 1}, "after": {"id": 3, "n": 2}},
{"op": "u", "before": {"id": 1, "n": 1}, "after": {"id": 1, "n": "x"}}])");
  succeed({"load", "t", "events.json", "--upsert", "--key", "id", "--rejects", "bad.csv"});
  EXPECT_EQ(sql("FROM t ORDER BY id"), "1,1\n3,2\n");
}

TEST_F(LoadRejects, SubtotalsAreSetAside) {
  write("a.csv", "item,n\na,1\nSubtotal,1\nb,2\n");
  EXPECT_THAT(succeed({"load", "t", "a.csv", "--rejects", "bad.csv"}).err,
              HasSubstr("line 3: this looks like a row of totals"));
  EXPECT_EQ(sql("SELECT sum(n) FROM t"), "3\n");
}

TEST_F(LoadDryRun, ShowsWhatWasInferredAndWritesNothing) {
  write("a.csv", "Report\nzip;total;day\n00501;1.219,90;25.12.2026\n10115;NA;04.03.2026\nshort\n");
  const std::vector<std::string> before = everything();
  EXPECT_EQ(succeed({"load", "sales.t", "a.csv", "--dry-run", "--rejects", "bad.csv"}).out,
            R"(note: a.csv: fields are separated by semicolons
note: a.csv: the header is line 2; those above it are skipped
note: a.csv: total: numbers are written like 1.234,5
note: a.csv: day: dates have the day first
note: a.csv: total: 'NA' is NULL
would create sales.t (zip string, total decimal(18, 2), day date)
  zip    string          '00501', '10115'
  total  decimal(18, 2)  1219.90, NULL
  day    date            2026-12-25, 2026-03-04
would set 1 bad row aside in bad.csv; the first is a.csv, line 5: the row has 1 field, but the header on line 2 has 3; if it is a footer, pass --skip-footer 1
would load 2 rows into sales.t; nothing was written
)");
  EXPECT_EQ(everything(), before);
  expect_refusal({"load", "t", "a.csv", "--dry-run"}, "a.csv, line 5");
  expect_refusal({"load", "t", "a.csv", "--dry-run", "--skip-footer", "1", "--partition-by", "day(when)"},
                 "when");
}

TEST_F(LoadDryRun, ShowsColumnsThatAreNamedLikeThoseThatSteerAnUpsert) {
  write("a.csv", "__id,__deleted\n7,no\n");
  EXPECT_THAT(
      succeed({"load", "t", "a.csv", "--dry-run", "--upsert", "--key", "__id"}).out,
      testing::AllOf(HasSubstr("  __id       long    7\n"), HasSubstr("  __deleted  string  'no'\n")));
}

TEST_F(LoadDryRun, LeavesATableAsItIs) {
  sql("CREATE TABLE t (id INT)");
  write("a.csv", "id,more\n1,x\n");
  const std::vector<std::string> before = everything();
  EXPECT_THAT(succeed({"load", "t", "a.csv", "--dry-run", "--merge-schema", "--upsert", "--key", "id"}).out,
              testing::AllOf(HasSubstr("would add columns to default.t (more string)"),
                             HasSubstr("would upsert 1 row")));
  EXPECT_EQ(everything(), before);
  expect_refusal({"load", "t", "a.csv", "--dry-run", "--ignore", "more", "--upsert"}, "needs a key");
}

}  // namespace
}  // namespace bergy::test
