#include <zip.h>

#include <map>

#include "base/formatted.h"
#include "ingest/input_fixture.h"

namespace bergy::ingest {
namespace {

class Xlsx : public InputTest {
 protected:
  /// Each sheet is its name and its rows as XML. Style 1 has `format_code`, and style 2 is a date.
  std::string workbook(const Cases& sheets, const std::string& after_rows = "") const {
    const auto relation = [](std::string_view id, std::string_view type, std::string_view target) {
      return formatted(R"(<Relationship Id="{}" Type="x/{}" Target="{}"/>)", id, type, target);
    };
    std::map<std::string, std::string> parts;
    std::string list;
    std::string relations =
        relation("t", "sharedStrings", "/xl/strings.xml") + relation("s", "styles", "styles.xml");
    for (const auto& [sheet, rows] : sheets) {
      list += formatted(R"(<sheet name="{0}" r:id="{0}" state="{1}"/>)", sheet,
                        sheet == "Old" ? "hidden" : "visible");
      relations += relation(sheet, "worksheet", sheet + ".xml");
      parts["xl/" + sheet + ".xml"] =
          formatted("<x:worksheet><x:sheetData>{}</x:sheetData>{}</x:worksheet>", rows, after_rows);
    }
    parts["_rels/.rels"] = "<r>" + relation("w", "officeDocument", "xl/book.xml") + "</r>";
    parts["xl/_rels/book.xml.rels"] = "<r>" + relations + "</r>";
    parts["xl/book.xml"] =
        formatted(R"(<workbook><workbookPr date1904="{}"/><sheets>{}</sheets></workbook>)", is_1904, list);
    parts["xl/strings.xml"] =
        "<sst><si><t>x</t></si><si><r><t>a&amp;_x000D_</t></r><r><t>\n\"b\"</t></r><rPh><t>guide</t></rPh></"
        "si></sst>";
    parts["xl/styles.xml"] = formatted(
        R"(<s><numFmts><numFmt numFmtId="164" formatCode="{}"/></numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>)"
        R"(<cellXfs><xf numFmtId="0"/><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></s>)",
        format_code);

    const std::string path = folder / "made.zip";
    zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [part, xml] : parts) {
      zip_file_add(archive, part.c_str(), zip_source_buffer(archive, xml.data(), xml.size(), 0), 0);
    }
    zip_close(archive);
    return test::read_file(path);
  }

  static std::string text(std::string_view value) {
    return formatted(R"(<c t="inlineStr"><is><t>{}</t></is></c>)", value);
  }
  static std::string number(std::string_view value, int style = 0) {
    return formatted(R"(<c s="{}"><v>{}</v></c>)", style, value);
  }
  static std::string row(std::string_view cells) { return formatted("<row>{}</row>", cells); }

  /// With the column `x`.
  std::string one_cell(const std::string& cell) const {
    return workbook({{"Data", row(text("x")) + row(cell)}});
  }

  bool is_1904 = false;
  std::string format_code = "General";
};

TEST_F(Xlsx, EveryKindOfCell) {
  const Cases cases{
      {R"(<c t="s"><v>1</v></c>)", "string: a&\r\n\"b\";"},
      {R"(<c t="b"><v>0</v></c>)", "boolean: false;"},
      {R"(<c t="d"><v>2026-03-04T14:05:09</v></c>)", "timestamp: 2026-03-04T14:05:09;"},
      {R"(<c t="d"><v>2026-03-04T23:59:59.999999999997</v></c>)", "timestamp: 2026-03-05T00:00:00;"},
      {R"(<c t="d"><v>14:05:09.250000203</v></c>)", "time: 14:05:09.25;"},
      {R"(<c t="str"><f>A1</f><v>cached</v></c>)", "string: cached;"},
      {R"(<c><f>0.1+0.2</f><v>0.30000000000000004</v></c>)", "decimal(18, 1): 0.3;"},
      {number("1219.9000000000001"), "decimal(18, 1): 1219.9;"},
      {number("0.3333333333333333"), "double: 0.3333333333333333;"},
      {number("1.2E+3"), "long: 1200;"},
      {number("9007199254740993"), "long: 9007199254740993;"},
      {number("46085", 2), "date: 2026-03-04;"},
      {number("1", 2), "date: 1900-01-01;"},
      {text("10115"), "string: 10115;"},
      {text("19,90"), "decimal(18, 2): 19.90;"},
      {text("25/12/2026"), "date: 2026-12-25;"},
  };
  for (const auto& [cell, expected] : cases) EXPECT_EQ(infer(one_cell(cell)), "x " + expected) << cell;
  is_1904 = true;
  EXPECT_EQ(infer(one_cell(number("44623", 2))), "x date: 2026-03-04;");
}

TEST_F(Xlsx, TheFormatSaysWhatANumberIs) {
  const std::vector<std::array<std::string, 3>> cases{
      {"[$-407]dd\\.mm\\.yyyy;@", "46085", "date: 2026-03-04;"},
      {"yyyy-mm-dd h:mm", "46085", "timestamp: 2026-03-04T00:00:00;"},
      {"mmm-yy", "46085.58690972222", "timestamp: 2026-03-04T14:05:09;"},
      {"h:mm AM/PM", "0.5", "time: 12:00:00;"},
      {"[h]:mm", "1.5625", "string: 37:30:00;"},
      {"00000", "501", "string: 00501;"},
      {"0.0 &quot;days&quot;;[Red]0", "3", "long: 3;"},
      {"[Red]#,##0\\ \\m", "3", "long: 3;"},
      {"0%", "0.15", "decimal(18, 2): 0.15;"},
  };
  for (const auto& [code, stored, expected] : cases) {
    format_code = code;
    EXPECT_EQ(infer(one_cell(number(stored, 1))), "x " + expected) << code;
  }
}

TEST_F(Xlsx, ErrorsAreBadRows) {
  const std::string divided = one_cell(R"(<c t="e"><f>1/0</f><v>#DIV/0!</v></c>)");
  EXPECT_ERROR(infer(divided), InvalidInputError, "row 2, column x: the cell has the error #DIV/0!");
  EXPECT_ERROR(infer(one_cell("<c><f>1+1</f><v/></c>")), InvalidInputError, "the formula has no saved value");
  EXPECT_ERROR(infer(one_cell(R"(<c t="s"><v>9</v></c>)")), CorruptFileError, "shared string");
  EXPECT_ERROR(infer(one_cell("<c>")), CorruptFileError, "as xlsx: xl/Data.xml: mismatched tag");
  EXPECT_ERROR(infer(one_cell(R"(<c r="A1"/>)")), CorruptFileError, "out of order");
  EXPECT_EQ(read_into("x long", one_cell(R"(<c t="e"><v>#N/A</v></c>)")), "NULL;");
  options.null = {"#DIV/0!"};
  EXPECT_EQ(read_into("x long", divided), "NULL;");
}

TEST_F(Xlsx, ATableMayLieAnywhereBelowATitle) {
  const std::string rows = row(text("Report")) + R"(<row r="3"><c r="B3"/>)" + text("a") + text("b") +
                           "</row>" + row("<c/><c/>" + number("1") + R"(<c t="s"><v>1</v></c>)") +
                           R"(<row r="9"><c r="C9"><v>2.5</v></c></row>)";
  const std::string file = workbook({{"Data", rows}}, R"(<mergeCell ref="A1:D1"/><mergeCell ref="D4:D9"/>)");
  expect_table(file, "a decimal(18, 1)|b string", "1.0|a&\r\n\"b\";2.5|NULL;");
  EXPECT_THAT(notes, testing::AllOf(HasSubstr("the header is row 3"), HasSubstr("D4:D9")));
  EXPECT_ERROR(read_into("a long|b string", file), InvalidInputError, "row 9, column a: '2.5'");
  EXPECT_ERROR(infer(workbook({{"Data", rows + R"(<row><c r="F10"><v>7</v></c></row>)"}})), InvalidInputError,
               "row 10: '7' is in column 6, which has no name");
}

TEST_F(Xlsx, MergedCellsFillTheirRowsIfAsked) {
  const std::string file =
      workbook({{"Data", row(text("a") + text("n") + text("b")) + row(text("x") + number("1") + text("p")) +
                             row("<c/>" + number("2")) + row("<c/>" + number("3") + text("q")) +
                             row("<c/>" + number("4"))}},
               R"(<mergeCell ref="A2:A4"/><mergeCell ref="C2:C3"/><mergeCell ref="C4:D5"/>)");
  options.fill_merged = true;
  expect_table(file, "a string|n long|b string", "x|1|p;x|2|p;x|3|q;NULL|4|q;");
}

TEST_F(Xlsx, ASheetIsChosenOnlyIfNoOtherHasATable) {
  const auto table = [](std::string_view value) { return row(text("a") + text("b")) + row(number(value)); };
  Cases sheets{{"Notes", row(text("Read me"))}, {"Old", table("0")}, {"Empty", ""}, {"North", table("1")}};
  EXPECT_EQ(read_into("a long|b long", workbook(sheets)), "1|NULL;");
  EXPECT_THAT(notes, HasSubstr("only 'North' is read"));

  sheets.emplace_back("South", table("2"));
  EXPECT_ERROR(infer(workbook(sheets)), InvalidInputError,
               "'North', 'South'; choose one with `options.sheet`");
  for (const char* sheet : {"south", "5"}) {
    options.sheet = sheet;
    EXPECT_EQ(read_into("a long|b long", workbook(sheets)), "2|NULL;");
  }
  options.sheet = "*";
  options.file_column = "source";
  EXPECT_EQ(read_into("a long|b long|source string", workbook(sheets)),
            formatted("1|NULL|{0}[North];2|NULL|{0}[South];", folder / name));
  options.sheet = "West";
  EXPECT_ERROR(infer(workbook(sheets)), InvalidInputError, "no sheet 'West'");
}

}  // namespace
}  // namespace bergy::ingest
