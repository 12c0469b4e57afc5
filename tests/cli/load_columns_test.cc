// The columns that a load makes from paths, and those that later files bring.
#include "cli/program.h"

namespace bergy::test {
namespace {

using testing::HasSubstr;

class LoadColumns : public ProgramTest {
 protected:
  void write_in(const std::string& path, std::string_view text) const {
    std::filesystem::create_directories(std::filesystem::path(folder / path).parent_path());
    write(path, text);
  }
};

TEST_F(LoadColumns, FoldersAndNamesOfEveryKindOfFile) {
  sql("COPY (FROM (VALUES (1::BIGINT, 'a/b=c %', 2026), (2, NULL, 2025)) v(id, region, year)) TO 'in' "
      "(FORMAT parquet, PARTITION_BY (region, year))");
  write_in("in/region=a+b/year=__HIVE_DEFAULT_PARTITION__/x.csv", "id\n3\n");
  write_in("in/region=eu/y.jsonl", "{\"id\": 4}\n{\"id\": 5, \"region\": \"own\"}\n");
  EXPECT_THAT(succeed({"load", "t", "in/**/*.*", "--file-column", "source", "--partition-by", "year"}).err,
              HasSubstr("(id long, region string, year long, source string)"));
  EXPECT_EQ(sql("SELECT id, region, year, source[-6:] FROM t ORDER BY id"),
            "1,a/b=c %,2026,arquet\n2,,2025,arquet\n3,a+b,,/x.csv\n4,eu,,.jsonl\n5,own,,.jsonl\n");
}

TEST_F(LoadColumns, AFolderIsLeftOutOnlyWithANoteOrOnRequest) {
  write_in("day=2026-03-02/m=03/a.csv", "id\n1\n");
  sql("CREATE TABLE t (id INT, m INT NOT NULL)");
  EXPECT_THAT(succeed({"load", "t", "*/*/a.csv"}).err, HasSubstr("day: this folder is left out"));
  succeed({"load", "t", "*/*/a.csv", "--merge-schema"});
  EXPECT_EQ(sql("SELECT *, typeof(day) FROM t ORDER BY day"), "1,3,2026-03-02,DATE\n1,3,,DATE\n");
  expect_refusal({"load", "t", "*/*/a.csv", "--file-column", "source"}, "no column source");
  expect_refusal({"load", "t", "*/*/a.csv", "--no-folder-columns"}, "lacks the required column m");
  expect_refusal({"load", "u", "*/*/a.csv", "--type", "day=int"}, "a.csv, column day, from its path");
  succeed({"load", "u", "*/*/a.csv", "--ignore", "day"});
  EXPECT_EQ(sql("FROM u"), "1,03\n");
}

TEST_F(LoadColumns, AVariantColumnTakesTheKeysThatHaveNoOther) {
  write("a.jsonl", R"({"Id": 1, "e": "01/02/2024", "E": [1], "rest": 2.50, "secret": 1})"
                   "\n"
                   R"({"id": 2})");
  write("b.jsonl", R"({"new": {"a": null}, "id": 3})");
  write("c.csv", "id\n4\n");
  EXPECT_THAT(
      succeed({"load", "t", "a.jsonl", "--variant-column", "rest", "--type", "id=int", "--ignore", "secret"})
          .err,
      HasSubstr("int, rest variant)"));
  succeed({"load", "t", "b.jsonl", "--variant-column", "rest"});
  EXPECT_EQ(sql("SELECT id, replace(replace(rest::JSON, '\"', ''), ',', ';') FROM t ORDER BY id"),
            "1,{E:[1];e:01/02/2024;rest:2.50}\n2,{}\n3,{new:{a:null}}\n");
  expect_refusal({"load", "t", "c.csv", "--variant-column", "rest"},
                 "--variant-column is only for files of JSON rows");
  expect_refusal({"load", "t", "b.jsonl", "--variant-column", "id"}, "its column id is of type int");
}

TEST_F(LoadColumns, ATableTakesTheNextFileOrSaysHow) {
  write("a.jsonl", R"({"id": 1, "lat": 52.5, "n": 100, "geo": {}, "tags": []})");
  write("b.jsonl", R"({"id": 2, "lat": 52.520008, "geo": {"zip": "0150"}, "tags": [1], "price": 9.9})");
  write("c.jsonl", R"({"id": 3, "n": 2.5})");
  succeed({"load", "t", "a.jsonl", "--type", "price=decimal(9,2)"});
  succeed({"load", "t", "b.jsonl", "--merge-schema"});
  expect_refusal({"load", "t", "c.jsonl"}, "ALTER TABLE default.t ALTER COLUMN n TYPE");
  sql("ALTER TABLE t ALTER COLUMN n TYPE double USING n");
  succeed({"load", "t", "c.jsonl"});
  EXPECT_EQ(sql("SELECT lat, n, geo.zip, tags[1], price FROM t ORDER BY id"),
            "52.5,100.0,,,\n52.520008,,0150,1,9.90\n,2.5,,,\n");
}

TEST_F(LoadColumns, FlagsReachTheReader) {
  write("a.tsv", "item\tshare\n\"a\\tb\t15%\nTotal\t15%\n");
  succeed({"load", "t", "a.tsv", "--quote", "none", "--escape", "all", "--percent", "--totals", "skip"});
  write("b.jsonl", R"({"item": "c", "Item": 0.5})");
  succeed({"load", "t", "b.jsonl", "--rename-key", "Item=share"});
  EXPECT_EQ(sql("SELECT replace(item, chr(9), '>')[2:], share FROM t ORDER BY share"),
            "a>b,0.15\n\"\",0.50\n");
}

}  // namespace
}  // namespace bergy::test
