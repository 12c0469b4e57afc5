// One run reports every problem that it can see.
#include "ingest/input_fixture.h"

#include "base/formatted.h"

namespace bergy::ingest {
namespace {

using testing::StartsWith;

class ProblemList : public InputTest {
 protected:
  /// The lines of the error, without the folder.
  std::vector<std::string> lines_of(const std::function<void()>& work) const {
    try {
      work();
    } catch (const InvalidInputError& error) {
      std::vector<std::string> lines = split(error.what(), '\n');
      for (std::string& line : lines) {
        line = std::string(trim(line));
        if (line.starts_with(folder.path())) line.erase(0, folder.path().size() + 1);
      }
      return lines;
    }
    return {};
  }
};

TEST_F(ProblemList, OfANewTable) {
  EXPECT_THAT(lines_of([&] {
                infer("item;day;n;due\na;03/04/2026;1.234;1/2/26\nSubtotal;;5;\nb;04/04/2026\nc;;2;\n");
              }),
              ElementsAre(StartsWith("in, line 3: this looks like a row of totals"),
                          StartsWith("in, line 4: the row has 2 fields"),
                          StartsWith("in, line 2, column day: '03/04/2026' may have the day or the month"),
                          StartsWith("in, line 2, column n: '1.234' may have decimals or thousands"),
                          StartsWith("in, line 2, column due: '1/2/26' has a year of two digits")));
  EXPECT_THAT(warnings, ElementsAre());
}

TEST_F(ProblemList, OfATableThatExists) {
  options.table_name = "sales.t";
  EXPECT_THAT(
      lines_of([&] { read_into("a long|b date", "a,b,c\n1.5,soon,1\n2,,1\nx,,1\n3,\"open,1\n4,,1\n"); }),
      ElementsAre(StartsWith("in, column c: the table has no such column"),
                  testing::AllOf(StartsWith("in, line 2, column a: '1.5' does not fit"),
                                 HasSubstr("ALTER TABLE sales.t ALTER COLUMN a TYPE <type> USING")),
                  StartsWith("in, line 2, column b: 'soon'"), StartsWith("in, line 4, column a: 'x'"),
                  StartsWith("in, line 5, column b: a quote is opened")));
}

TEST_F(ProblemList, OfSeveralFilesHeaders) {
  test::write_file(folder / "a", "");
  test::write_file(folder / "b", "x,x\n1,2\n");
  EXPECT_THAT(
      lines_of([&] { const Input input(find_files({folder / "*"}, local_file_io()), options, nullptr); }),
      ElementsAre(StartsWith("a is empty"), StartsWith("b, line 1: the header has")));
}

TEST_F(ProblemList, IsShortAndTheReadingStops) {
  std::string text = "a,b\n1,1\nx,y\n";
  for (int i = 0; i < 2'000'000; ++i) text += "x,1\n";
  const Schema schema{
      .fields = {{.name = "a", .type = types::int32()}, {.name = "b", .type = types::int32()}}};
  const std::vector<std::string> lines =
      lines_of([&] { open(text + "1,late\n").read_all(schema, [](const data::BatchPtr&) {}); });
  ASSERT_EQ(lines.size(), 7);
  EXPECT_THAT(lines[1], StartsWith("in, line 3, column b"));
  EXPECT_EQ(lines[6], "and more, which are not listed");
}

TEST_F(ProblemList, JsonInACsvFieldFollowsTheMemoryLimit) {
  std::string text = "a;b\n1;[0";
  for (int i = 0; i < 250'000; ++i) text += ",0";
  text += "]\n";
  const std::vector<Field> fields{{.name = "a", .type = types::int32()},
                                  {.name = "b", .type = types::list_of(types::int32())}};
  options.delimiter = ';';
  EXPECT_THAT(read(text, fields), StartsWith("1|[0 0 0"));
  options.memory_limit = 64 << 20;
  EXPECT_ERROR(read(text, fields), InvalidInputError,
               "more than 200000 values; raise `options.memory_limit`");
}

TEST_F(ProblemList, ShortRowsOfAWideTableComeInSmallBatches) {
  Schema schema;
  for (int i = 0; i < 1000; ++i)
    schema.fields.push_back({.name = formatted("c{}", i), .type = types::boolean()});
  std::string text;
  for (int i = 0; i < 5000; ++i) text += "{}\n";
  Input input = open(text + R"({"c1": 7})");
  const auto reader = input.read_in_order(schema);
  EXPECT_LT(data::next_batch(*reader)->num_rows(), 2000);
  EXPECT_ERROR(text_of(*reader, {.fields = schema.fields}), InvalidInputError, "line 5001, column c1");
}

}  // namespace
}  // namespace bergy::ingest
