// What a table remembers of a feed, while the spelling of its orders and the table itself change.

#include "cli/program.h"

#include "base/formatted.h"

namespace bergy::test {
namespace {

class FeedOrder : public ProgramTest {
 protected:
  void reset(std::string_view more_columns = "") const {
    sql(formatted("CREATE OR REPLACE TABLE t (id BIGINT, v STRING{})", more_columns));
  }

  /// `rows` are lines of `op,id,ver,v`.
  Arguments feed(const std::string& rows, const Arguments& more = {}) const {
    write("a.csv", "op,id,ver,v\n" + rows + "\n");
    return command("a.csv", more);
  }
  /// The same in JSON, with each order a string.
  Arguments text_feed(const std::vector<std::pair<std::string, std::string>>& orders_and_values) const {
    std::string text;
    for (const auto& [order, value] : orders_and_values)
      text += formatted(R"({{"op": "u", "id": 1, "ver": "{}", "v": "{}"}})", order, value) + "\n";
    write("a.jsonl", text);
    return command("a.jsonl", {});
  }
  std::string rows() const { return sql("SELECT id, v FROM t ORDER BY id"); }

 private:
  static Arguments command(const std::string& file, Arguments more) {
    more.insert(more.begin(),
                {"load", "t", file, "--upsert", "--key", "id", "--op-column", "op", "--order-by", "ver"});
    return more;
  }
};

TEST_F(FeedOrder, AnotherTypeOfTheOrderChangesNothing) {
  for (const auto& [newer, older] : std::vector<std::pair<const char*, const char*>>{
           {"2026-01-01 10:00:00", "2026-01-01 09:00:00.1234567"},
           {"2026-01-02", "2026-01-02T01:00:00+02:00"},
           {"100", "099"},
           {"100", "99.5"},
           {"100000000000000000000000", "2e3"}}) {
    SCOPED_TRACE(older);
    reset();
    succeed(feed(formatted("u,1,{0},new\nd,2,{0},", newer)));
    succeed(feed(formatted("u,1,{0},old\nu,2,{0},dead", older)));
    EXPECT_EQ(rows(), "1,new\n");
  }
}

TEST_F(FeedOrder, TextIsOrderedByWhatItMeans) {
  const std::vector<std::vector<std::string>> ascending{
      {"-10", "-9.55", "-9.5", "0", "0.05", "9", "010", "10.5"},
      {"1969-12-31", "2026-01-01T10:00:00+02:00", "2026-01-01T09:00:00Z", "2026-01-01 09:00:00.5"},
      {"0099", "009a", "0100", "01e5", "a000"},
      {"a-1", "a-2", "b-0"}};
  for (const auto& orders : ascending) {
    for (const char* column : {"", ", ver STRING"}) {
      reset(column);
      for (size_t step = 1; step < orders.size(); ++step) {
        succeed(text_feed({{orders[step], orders[step]}, {orders[step - 1], "older in one load"}}));
        succeed(text_feed({{orders[step - 1], "late"}}));
        EXPECT_EQ(rows(), formatted("1,{}\n", orders[step]));
      }
    }
  }
}

TEST_F(FeedOrder, OrdersThatCannotBeComparedAreRefused) {
  reset(", ver STRING");
  expect_refusal(text_feed({{"v9", "a"}, {"v10", "b"}}),
                 "text of length 3 in the input, beside text of length 2");
  expect_refusal(text_feed({{"31/12/2025", "a"}}), "dates that do not start with the year");
  sql("INSERT INTO t VALUES (1, 'stored', 'n/a')");
  expect_refusal(text_feed({{"5", "a"}}), "text of length 3 in the table, beside numbers");

  reset();
  succeed(feed("u,1,5,new"));
  expect_refusal(feed("u,1,2026-01-01,other"), "had numbers in 'ver', where this has times");
  write("b.csv", "op,id,seq,v\nu,1,1,other\n");
  expect_refusal({"load", "t", "b.csv", "--upsert", "--key", "id", "--op-column", "op", "--order-by", "seq"},
                 "were ordered by 'ver'");
  succeed(feed("u,1,2026-01-01,other", {"--remember", "0"}));
  EXPECT_EQ(rows(), "1,other\n");
}

TEST_F(FeedOrder, ARewrittenKeyOrOrderIsRefusedUntilTheFeedIsForgotten) {
  for (const char* change : {"id TYPE STRING USING id::STRING", "id TYPE DECIMAL(20, 0) USING id",
                             "id TYPE BIGINT USING id + 1", "ver TYPE BIGINT USING ver * 10"}) {
    for (const char* first : {"u,1,5,new\nd,2,5,", "d,2,5,"}) {
      SCOPED_TRACE(formatted("{} after {}", change, first));
      reset(", ver BIGINT");
      succeed(feed(first));
      sql(formatted("ALTER TABLE t ALTER COLUMN {}", change));
      expect_refusal(feed("u,2,1,late"), "was rewritten");
      succeed(feed("u,7,6,next", {"--remember", "0"}));
      succeed(feed("u,7,7,last"));
      EXPECT_EQ(sql("SELECT v FROM t WHERE v <> 'new'"), "last\n");
    }
  }
}

TEST_F(FeedOrder, OtherChangesOfTheSchemaLoseNothing) {
  reset();
  succeed(feed("u,1,5,new\nd,2,5,"));
  succeed(feed("u,1,1,old\nu,2,1,dead\nu,3,5,new", {"--merge-schema"}));
  sql("INSERT INTO t VALUES (4, 'new', 5); ALTER TABLE t ALTER COLUMN v TYPE STRING USING upper(v)");
  const std::string late = "u,1,1,old\nu,2,1,dead\nu,3,1,old\nu,4,1,old";
  succeed(feed(late));
  sql("ALTER TABLE t DROP COLUMN ver");
  succeed(feed(late));
  EXPECT_EQ(rows(), "1,NEW\n3,NEW\n4,NEW\n");
}

TEST_F(FeedOrder, ARowThatOtherMeansMadeNewerIsKept) {
  reset(", ver BIGINT");
  succeed(feed("u,1,5,fed"));
  sql("UPDATE t SET v = 'mended', ver = 9");
  succeed(feed("u,1,7,late"));
  EXPECT_EQ(rows(), "1,mended\n");
}

TEST_F(FeedOrder, NoReplayBringsAnErasedRowBack) {
  for (const char* column : {"", ", ver BIGINT"}) {
    reset(column);
    const std::string first = "c,1,1,secret\nu,1,2,secret\nc,2,3,other";
    succeed(feed(first));
    succeed({"erase", "t", "--where", "id = 1", "--yes", "--no-writers"});
    succeed(feed(first));
    succeed(feed(first, {"--equality-deletes"}));
    EXPECT_EQ(rows(), "2,other\n");
    succeed(feed("c,1,4,anew"));
    EXPECT_EQ(rows(), "1,anew\n2,other\n");
  }
}

}  // namespace
}  // namespace bergy::test
