#include "sql/results/lines.h"

#include "sql/results/cell_texts.h"

namespace bergy::sql {

void LineHandler::rows(std::vector<Row> rows) {
  const bool is_json = cell_format() == CellFormat::kJson;
  const LineLayout& around = layout();
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += around.before_cells[i];
      const std::optional<std::string>& cell = row[i];
      if (is_json) {
        text += cell.value_or("null");
      } else if (cell) {
        text += to_csv_field(*cell);
      }
    }
    text += around.after_row;
  }
  lines(text);
}

}  // namespace bergy::sql
