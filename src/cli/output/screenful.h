// Fits the first rows of a result to a terminal, in width and in height.
#pragma once

#include <string>
#include <vector>

#include "cli/output/boxes.h"
#include "cli/output/console.h"

namespace bergy::cli {

struct Screenful {
  std::string text;
  /// How many of each it shows, from the first on.
  size_t rows = 0;
  size_t columns = 0;
  bool has_cut_values = false;
};

/// No screenful has more rows than this.
size_t most_rows_on(ScreenSize screen);

/// In a box, whose long texts end in `…` and whose last columns go if need be. Numbers and times stay whole.
/// If `rows` are all that there are, and fit only one value a line, they are shown in that way.
Screenful fit_table(const std::vector<sql::ResultColumn>& columns, const std::vector<Cells>& rows,
                    bool are_all_rows, ScreenSize screen);

/// One value a line. The first row is always shown, and only a value that alone would fill the screen is cut.
Screenful fit_vertically(const std::vector<sql::ResultColumn>& columns, const std::vector<Cells>& rows,
                         ScreenSize screen);

}  // namespace bergy::cli
