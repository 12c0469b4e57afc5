#include "ingest/input_fixture.h"

#include "base/formatted.h"

namespace bergy::ingest {
namespace {

using namespace std::string_literals;

using Layout = InputTest;

/// Of text in Latin-1.
std::string as_utf16(std::string_view text, bool is_big_endian) {
  std::string bytes;
  for (const char c : text) bytes += is_big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return bytes;
}

TEST_F(Layout, CsvAsEveryProgramSavesIt) {
  for (const std::string_view text : {
           "a,b\n1,x\n2,y\n",
           "a,b\n1,x\n2,y",
           "a,b\r\n1,x\r\n2,y\r\n",
           "a,b\r1,x\r2,y\r",
           "\xef\xbb\xbf\"a\",\"b\"\r\n\"1\",\"x\"\r\n\"2\",\"y\"\r\n",
           "a;b\n1;x\n2;y\n",
           "a\tb\n1\tx\n2\ty\n",
           "a|b\n1|x\n2|y\n",
           "sep=:\r\na:b\r\n1:x\r\n2:y\r\n",
           "\n\na,b\n\n1,x\n  \n2,y\n\n",
           "a , b\n 1 , \"x\" \n2,y\n",
           "a, b\n1, x\n2, y\n",
           ",\na,b\n1,x\n,\n2,y\n,\n,\n",
           "a,b,\n1,x,\n2,y,\n",
           "a,b\n1,x,\n2,y,\n",
           "a,b,\n1,x\n2,y\n",
           ",a,,b\n,1,,x\n,2,,y\n",
           "Report\na,b\n1,x\n2,y\n",
           "Sales, by month\nMarch\n\na;b\n1;x\n2;y\n",
           "Report,\n,\na,b\n1,x\n2,y\n",
           "\"Q1\" report\n\na\tb\n1\tx\n2\ty\n",
           "# Exported: 2026-03-02\n# By: me, myself\na,b\n1,x\n2,y\n",
       }) {
    expect_table(text, "a long|b string", "1|x;2|y;");
  }
}

TEST_F(Layout, WhatIsAboveTheHeaderIsSkippedWithANote) {
  for (const std::string_view above : {"Exported,2026-03-02\n", "Keys,,Values\n", "Report,,\n"}) {
    expect_table(std::string(above) + "a,b,c\n1,x,2\n", "a long|b string|c long", "1|x|2;");
    EXPECT_THAT(notes, HasSubstr("the header is line 2"));
  }
  expect_table("Report,,\na,b,c\nx,y,z\n", "a string|b string|c string", "x|y|z;");
  EXPECT_EQ(infer(",name\n0,x\n1,y\n"), "column_1 long|name string: 0|x;1|y;");
}

TEST_F(Layout, NoRowIsTakenForATitleOrAHeaderOnAGuess) {
  const std::string names = "name\nSmith, John\nDoe, Jane\n";
  EXPECT_ERROR(infer(names), InvalidInputError,
               "pass `options.header_line = 2` or `options.header_line = 1`");
  EXPECT_ERROR(read_into("name string", names), InvalidInputError, "`options.header_line = 1`");
  EXPECT_EQ(read_into("a string|b string", "Report\na,b\nx,y\n"), "x|y;");
  EXPECT_ERROR(infer("a,b\nx,y,z\nu,v,w\n"), InvalidInputError, "line 2: the row has 3 fields");
  EXPECT_ERROR(infer("a,b\n1,x\n2,y,\n"), InvalidInputError, "line 3: the row has 3 fields");
  EXPECT_ERROR(infer("Report,,\nland,2025,2026\nNO,1,2\n"), InvalidInputError, "`options.header_line = N`");
  EXPECT_EQ(infer("tags\nx\na|b\nc\n"), "tags string: x;a|b;c;");
  options.header_line = 1;
  EXPECT_EQ(infer("tags\na|b\nc|d\n"), "tags string: a|b;c|d;");
}

TEST_F(Layout, TheHeaderMayBeElsewhereOrAbsent) {
  options.header_line = 3;
  EXPECT_EQ(infer("Report\n\ncountry,2026\nNO,1\n"), "country string|2026 long: NO|1;");
  options = {{.columns = {"a", "b"}}};
  EXPECT_EQ(infer("1,x\n"), "a long|b string: 1|x;");
  options.header_line = 1;
  EXPECT_EQ(infer(",name\n1,x\n"), "a long|b string: 1|x;");
}

TEST_F(Layout, UnitsAndTotalsAreNeitherLoadedNorDroppedUnasked) {
  const std::string text = "item,weight\n,kg\nnail,1\nbolt,2\nTotal,3\n,\n";
  EXPECT_ERROR(infer(text), InvalidInputError, "line 2, column weight: 'kg' stands above numbers");
  options.data_line = 3;
  EXPECT_ERROR(infer(text), InvalidInputError,
               "line 5: this looks like a row of totals; pass `options.totals = skip`");
  options.skip_footer = 1;
  expect_table(text, "item string|weight long", "nail|1;bolt|2;");
  options.skip_footer = 0;
  expect_table(text, "item string|weight long", "nail|1;bolt|2;Total|3;");
  options.skip_footer = 9;
  EXPECT_ERROR(infer(text), InvalidInputError, "has only 4 rows");
}

TEST_F(Layout, SubtotalsAreBadRowsWhereverTheyStand) {
  const std::string columns = "region string|item string|n long";
  for (const std::string_view row : {"Total,,3", "Subtotal:,,3", ",Sub-total,3", "North Total,,3",
                                     "Total for Q1,,3", "North,Total,3", "Zwischensumme,,3"}) {
    const std::string text = formatted("region,item,n\nNorth,a,1\nNorth,b,2\n{}\nSouth,a,4\n", row);
    options.totals = Totals::kRefuse;
    EXPECT_ERROR(infer(text), InvalidInputError, "line 4: this looks like a row of totals") << row;
    options.totals = Totals::kSkip;
    expect_table(text, columns, "North|a|1;North|b|2;South|a|4;");
    options.totals = Totals::kLoad;
    EXPECT_EQ(std::ranges::count(read_into(columns, text), ';'), 4);
  }
  options.totals = Totals::kRefuse;
  EXPECT_ERROR(infer("region,n\nNorth,1\nTotal North,1\nSouth,2\n"), InvalidInputError,
               "line 3: this looks like");
  expect_table("film,year\nAlien,1979\nTotal Recall,1990\n", "film string|year long",
               "Alien|1979;Total Recall|1990;");
  expect_table("id,firm,n\n1,Shell,5\n2,Total,6\n", "id long|firm string|n long", "1|Shell|5;2|Total|6;");
}

TEST_F(Layout, NoSubtotalSlipsThroughWhereABlockStarts) {
  options.totals = Totals::kSkip;
  // The padding puts the end of each block after a row of data.
  std::string text = "year,region,n\n";
  for (int i = 0; i < 100; ++i)
    text += formatted("2026,r{0},1\n2026,r{0} Total,1{1}\n", i, std::string(100'000, ' '));
  options.ignore = {"year", "region"};
  EXPECT_EQ(read_into("n long", text).size(), 100 * std::string_view("1;").size());
}

TEST_F(Layout, AFirstRowOfDataIsNotTakenForNames) {
  for (const std::string_view text : {"Ann,ann@a.org\nBo,bo@b.org\n", "A-17,nail\nA-18,bolt\n",
                                      "Ann,true\nBo,false\n", "Ann,Oslo\nBo,Oslo\nCy,Rome\nDi,Oslo\n"})
    EXPECT_ERROR(infer(text), InvalidInputError,
                 "pass `options.columns = NAME,...` if the file has no header")
        << text;
  EXPECT_ERROR(read_into("name string|city string", "Ann,Oslo\nBo,Rome\n"), InvalidInputError,
               "names none of the table's columns; pass `options.columns");
  options = {};
  infer("Ann,Oslo\nBo,Rome\n");
  EXPECT_THAT(notes, HasSubstr("line 1 is taken for the header"));
  infer("name,n\nAnn,1\n");
  EXPECT_EQ(notes, "");
}

TEST_F(Layout, NamesMatchInAnyCaseOrderOrSpacing) {
  const std::string columns = "order_id long|größe string";
  for (const std::string_view header : {"GRÖSSE,Order ID", " Größe ,orderId", "gro\u0308ße,\"ORDER-\nID\""}) {
    EXPECT_EQ(read_into(columns, std::string(header) + "\nM,1\n"), "1|M;") << header;
  }
  EXPECT_EQ(read_into(columns, R"({"Order Id": 1})"), "1|NULL;");
  EXPECT_THAT(notes, HasSubstr("'Order Id' is the column order_id"));

  // Names that one file has side by side are not the same, and neither are these.
  expect_table("userId,user_id\n1,2\n", "userId long|user_id long", "1|2;");
  EXPECT_ERROR(read_into("id long", "_id\n1\n"), InvalidInputError, "no such column");
  EXPECT_ERROR(read_into("q11 long", "q1_1\n1\n"), InvalidInputError, "`options.ignore = 'q1_1'`");
  options.ignore = {"remarks"};
  expect_table("Remarks,a\n03/04/2026,1\n", "a long", "1;");
  expect_table(R"({"a": 1, "remarks": {}})", "a long", "1;");
  options.ignore = {"userId"};
  expect_table("userId,user_id\n1,2\n", "user_id long", "2;");
  expect_table("{\"user_id\": 3}\n{\"userId\": 1, \"user_id\": 2}", "user_id long", "3;2;");
  expect_table("User Id,a\n1,2\n", "a long", "2;");
}

TEST_F(Layout, RowsThatResembleNoRowAreKept) {
  expect_table("id,type\nvideo,type\n", "id string|type string", "video|type;");
  options.columns = {"n"};
  expect_table("\n\n1\n", "n long", "NULL;NULL;1;");
  EXPECT_EQ(std::ranges::count(read_into("n long", "1" + std::string(1'000'000, '\n')), ';'), 1'000'000);
}

TEST_F(Layout, AByteOrderMarkNamesTheEncoding) {
  const std::string latin = "a\tb\r\n1\tcaf\xe9\r\n";
  for (const std::string& bytes : {"\xff\xfe" + as_utf16(latin, false), "\xfe\xff" + as_utf16(latin, true)}) {
    expect_table(bytes, "a long|b string", "1|café;");
    EXPECT_THAT(notes, HasSubstr("the text is UTF-16"));
  }
  EXPECT_EQ(infer("\xff\xfe" + as_utf16("[{\"a\": \"\xe9\"}]", false)), "a string: é;");
  EXPECT_ERROR(infer("\xff\xfe" + as_utf16("a\nx", false) + "\0\xd8y\0"s), InvalidInputError,
               "line 2, column a");
}

TEST_F(Layout, NoOtherEncodingIsGuessed) {
  const std::vector<std::array<std::string, 3>> cases{
      {"windows-1251", "\xcc\xee\xf1\xea\xe2\xe0", "Москва"},
      {"windows-1250",
       "Wroc\xb3"
       "aw",
       "Wrocław"},
      {"shift_jis", "\x93\x8c\x8b\x9e\x82\xcd\x81\x42", "東京は。"},
      {"windows-1250", "Dvo\xf8\xe1k", "Dvořák"},
      {"windows-1254", "I\xf0\xfdr", "Iğır"},
      {"windows-1252", "\x80 \x93x\x94", "€ “x”"},
      {"macintosh", "caf\x8e", "café"},
  };
  for (const auto& [encoding, bytes, text] : cases) {
    options.encoding = "";
    EXPECT_ERROR(infer("a\n" + bytes), InvalidInputError, "`options.encoding`") << encoding;
    options.encoding = encoding;
    EXPECT_EQ(infer("a\n" + bytes), "a string: " + text + ";");
  }
  options.encoding = "";
  for (const std::string& bytes :
       {"caf\xe9\n1\n"s, "{\"a\": \"\xe9\"}"s, as_utf16("a\n1", false), as_utf16("{}", true)})
    EXPECT_ERROR(infer(bytes), InvalidInputError, "`options.encoding`");
  options.encoding = "utf-16";
  EXPECT_ERROR(infer(as_utf16("a\n1", false)), InvalidInputError, "no byte order mark");
  options.encoding = "utf-16le";
  EXPECT_EQ(infer(as_utf16("a\n1", false)), "a long: 1;");
}

TEST_F(Layout, ACharacterMayLieWhereOneReadEnds) {
  constexpr size_t kRead = size_t{64} << 10;
  const auto end_of = [&](const std::string& bytes) {
    const std::string rows = read_into("a string", bytes);
    return rows.substr(rows.find_last_of('x'));
  };
  const std::string start = "a\n" + std::string(kRead - 3, 'x');
  EXPECT_EQ(end_of(start + "é"), "xé;");
  EXPECT_EQ(end_of("\xff\xfe" + as_utf16(start.substr(0, (kRead / 2) - 2), false) + "\x3d\xd8\x00\xde"s),
            "x😀;");
}

TEST_F(Layout, JsonIsLinesOrObjectsOrOneArray) {
  for (const std::string_view text : {
           R"([{"a": 1, "b": "]\"}"}, {"a": 2}])",
           "\xef\xbb\xbf[\r\n  {\r\n    \"a\": 1,\r\n    \"b\": \"]\\\"}\"\r\n  },\r\n  {\"a\": 2}\r\n]\r\n",
           "{\n  \"a\": 1,\n  \"b\": \"]\\\"}\"\n}\n{\n  \"a\": 2\n}\n",
           "{\"a\": 1, \"b\": \"]\\\"}\"}\r{\"a\": 2}\r",
       }) {
    expect_table(text, "a long|b string", "1|]\"};2|NULL;");
  }
  EXPECT_EQ(read_into("a long", "[ ]"), "");
  EXPECT_EQ(infer("[id],[n]\n1,2\n"), "[id] long|[n] long: 1|2;");
  infer(R"({"data": [{"a": 1}]})");
  EXPECT_THAT(notes, HasSubstr("the file is one object"));
}

TEST_F(Layout, ALongArrayKeepsItsPlaces) {
  constexpr int kItems = 6000;
  for (const std::string_view separator : {",", ",\n"}) {
    std::string text = "[";
    for (int i = 0; i < kItems; ++i) text += formatted(R"({{"a": {}, "b": "{:1000}"}}{})", i, "}", separator);
    EXPECT_ERROR(read_into("a long|b string", text + R"({"a": "x"}])"), InvalidInputError,
                 formatted("{} {}, column a", separator == "," ? "item" : "line", kItems + 1));
    options.ignore = {"b"};
    EXPECT_EQ(std::ranges::count(read_into("a long", text + "{}]"), ';'), kItems + 1);
    options.ignore = {};
  }
}

}  // namespace
}  // namespace bergy::ingest
