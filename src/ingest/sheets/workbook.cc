#include "ingest/sheets/workbook.h"

#include <utf8proc.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <map>

#include "base/cursor.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "ingest/cell.h"

namespace bergy::ingest {
namespace {

constexpr int64_t kMostSheetColumns = 16'384;
/// Excel stops at a million, but other writers do not.
constexpr int64_t kMostSheetRows = 100'000'000;

struct Relation {
  /// The end of its URI, such as `worksheet`.
  std::string type;
  std::string part;
};

/// What a part refers to, by id. The package itself is the part with no name.
std::map<std::string, Relation> relations_of(const Package& package, const std::filesystem::path& part) {
  std::map<std::string, Relation> relations;
  const std::string listing = part.parent_path() / "_rels" / (part.filename().string() + ".rels");
  if (!package.has(listing)) return relations;
  package.parse(listing, {.start = [&](const XmlTag& tag) {
                  if (tag.name != "Relationship") return;
                  const std::string_view type = tag["Type"];
                  relations[std::string(tag["Id"])] = {
                      std::string(type.substr(type.rfind('/') + 1)),
                      (part.parent_path() / tag["Target"]).lexically_normal().relative_path()};
                }});
  return relations;
}

/// Undoes `_x000D_`, which stands for a character that XML cannot hold.
std::string unescape_cell_text(std::string_view text) {
  constexpr size_t kEscapeSize = 7;
  std::string plain;
  size_t copied = 0;
  for (size_t at = 0; (at = text.find("_x", std::max(at, copied))) != std::string::npos; ++at) {
    if (at + kEscapeSize > text.size() || text[at + kEscapeSize - 1] != '_') continue;
    uint16_t code = 0;
    const char* digits = text.data() + at + 2;
    if (std::from_chars(digits, digits + 4, code, 16).ptr != digits + 4 || !utf8proc_codepoint_valid(code))
      continue;
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto size = static_cast<size_t>(utf8proc_encode_char(code, bytes.data()));
    plain.append(text, copied, at - copied).append(bytes.data(), bytes.data() + size);
    copied = at + kEscapeSize;
  }
  return plain.append(text, copied);
}

CellAddress parse_address(std::string_view text) {
  Cursor cursor(text);
  const std::string_view letters = cursor.letters();
  CellAddress address{.row = parse_integer(cursor.rest()).value_or(0)};
  if (letters.empty() || letters.size() > 3 || address.row < 1) {
    throw CorruptFileError(formatted("{} is no cell's address", quote_value(text)));
  }
  for (const char letter : letters) address.column = (address.column * 26) + ((letter | ' ') - 'a' + 1);
  return address;
}

}  // namespace

struct Workbook::CellReader {
  const Workbook& workbook;
  const SheetHandlers& handlers;
  CellAddress at;
  bool is_in_data = false;
  bool is_in_cell = false;
  bool has_formula = false;
  std::string type;
  size_t style = 0;

  void start(const XmlTag& tag) {
    if (is_in_cell) {
      has_formula |= tag.name == "f";
    } else if (tag.name == "c" && is_in_data) {
      start_cell(tag);
    } else if (tag.name == "row" && is_in_data) {
      move_to({parse_integer(tag["r"]).value_or(at.row + 1), 0});
    } else if (tag.name == "sheetData") {
      is_in_data = true;
    } else if (tag.name == "mergeCell" && handlers.merged) {
      const std::string_view range = tag["ref"];
      const CellAddress first = parse_address(range.substr(0, range.find(':')));
      const int64_t last_row = parse_address(range.substr(range.find(':') + 1)).row;
      if (last_row > first.row) handlers.merged(range, first, last_row);
    }
  }

  void end(std::string_view name, std::string_view text) {
    is_in_data &= name != "sheetData";
    if (name != "c" || !std::exchange(is_in_cell, false)) return;
    const SheetValue value = value_of_cell(unescape_cell_text(text));
    if (value.is_error || !value.text.empty()) handlers.cell(at, value);
  }

  void start_cell(const XmlTag& tag) {
    const std::string_view address = tag["r"];
    move_to(address.empty() ? CellAddress{at.row, at.column + 1} : parse_address(address));
    type = tag["t"];
    style = static_cast<size_t>(parse_integer(tag["s"]).value_or(0));
    is_in_cell = true;
    has_formula = false;
  }

  void move_to(CellAddress next) {
    if (next <= at || next.row < 1 || next.row > kMostSheetRows || next.column > kMostSheetColumns) {
      throw CorruptFileError(formatted("its cells are out of order after row {}", at.row));
    }
    at = next;
  }

  SheetValue value_of_cell(std::string stored) const {
    if (type == "str" || type == "inlineStr") return {std::move(stored), true};
    const std::string text(trim(stored));
    if (text.empty()) return {.is_error = has_formula};
    if (type == "e") return {.text = text, .is_error = true};
    if (type == "b") return {text == "1" || text == "true" ? "true" : "false"};
    if (type == "d") return {without_noise(text), true};
    if (type == "s") {
      const auto index = static_cast<size_t>(parse_integer(text).value_or(-1));
      if (index >= workbook.strings_.size()) {
        throw CorruptFileError(formatted("a cell in row {} names a shared string that it lacks", at.row));
      }
      return {workbook.strings_[index], true};
    }
    const std::vector<NumberFormat>& formats = workbook.formats_;
    if (style > 0 && style >= formats.size()) {
      throw CorruptFileError(formatted("a cell in row {} names a style that it lacks", at.row));
    }
    return value_of_number(text, formats.empty() ? NumberFormat() : formats[style],
                           workbook.counts_from_1904_);
  }
};

Workbook::Workbook(const SourceFile& file, size_t most_bytes) : package_(file, most_bytes) {
  for (const auto& [id, relation] : relations_of(package_, "")) {
    if (relation.type == "officeDocument" && relation.part.ends_with(".xml")) read_sheet_list(relation.part);
  }
  if (sheets_.empty()) {
    throw UnsupportedError(
        "it is a ZIP archive, but no xlsx workbook; unpack an archive, and save any other spreadsheet as "
        "xlsx or CSV");
  }
}

void Workbook::read_sheet_list(const std::string& part) {
  std::map<std::string, Relation> relations = relations_of(package_, part);
  package_.parse(part, {.start = [&](const XmlTag& tag) {
                   if (tag.name == "workbookPr")
                     counts_from_1904_ |= tag["date1904"] == "1" || tag["date1904"] == "true";
                   if (tag.name != "sheet") return;
                   const Relation& relation = relations[std::string(tag["id"])];
                   if (relation.type != "worksheet") return;
                   sheets_.push_back({unescape_cell_text(tag["name"]), relation.part,
                                      !tag["state"].empty() && tag["state"] != "visible"});
                 }});
  const auto add_string = [&](std::string_view name, std::string_view text) {
    if (name == "si") strings_.push_back(unescape_cell_text(text));
  };
  for (const auto& [id, relation] : relations) {
    // Some writers list parts that they leave out. A cell that needs one is refused.
    if (!package_.has(relation.part)) continue;
    if (relation.type == "sharedStrings") package_.parse(relation.part, {.end = add_string});
    if (relation.type == "styles") read_styles(relation.part);
  }
}

void Workbook::read_styles(const std::string& part) {
  std::map<int64_t, NumberFormat> custom;
  // Other lists have `numFmt` and `xf` elements too.
  std::string list;
  const auto start = [&](const XmlTag& tag) {
    if (tag.name == "numFmts" || tag.name == "cellXfs") list = tag.name;
    const int64_t id = parse_integer(tag["numFmtId"]).value_or(0);
    if (list == "numFmts" && tag.name == "numFmt") custom[id] = parse_number_format(tag["formatCode"]);
    if (list == "cellXfs" && tag.name == "xf") {
      formats_.push_back(custom.contains(id) ? custom[id] : builtin_number_format(id));
    }
  };
  package_.parse(part, {.start = start, .end = [&](std::string_view name, std::string_view) {
                          if (name == list) list.clear();
                        }});
}

void Workbook::read(const Sheet& sheet, const SheetHandlers& handlers) const {
  CellReader cells{*this, handlers};
  package_.parse(sheet.part,
                 {std::bind_front(&CellReader::start, &cells), std::bind_front(&CellReader::end, &cells),
                  handlers.has_enough},
                 /*is_sheet=*/true);
}

}  // namespace bergy::ingest
