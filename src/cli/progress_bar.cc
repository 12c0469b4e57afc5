#include "cli/progress_bar.h"

#include <algorithm>
#include <format>

#include "cli/console.h"
#include "cli/display.h"

namespace bergy::cli {

ProgressBar::~ProgressBar() { show_status(""); }

void ProgressBar::update(const ingest::Progress& progress) {
  constexpr int64_t kCells = 24;
  constexpr std::chrono::milliseconds kInterval(100);
  const int64_t percent = std::min<int64_t>(100, 100 * (progress.bytes_done + 1) / (progress.bytes + 1));
  const bool has_read_all = percent >= 99 && !progress.is_surveying;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_update_ && !has_read_all) return;
  next_update_ = now + kInterval;
  const size_t width = terminal_width();
  if (width == 0) return;

  const char* stage = has_read_all ? "writing" : "loading";
  const std::string line = std::format(
      "{} [{:{}}] {:3}% of {}{}", progress.is_surveying ? "finding types" : stage,
      std::string(static_cast<size_t>(percent * kCells / 100), '='), kCells, percent,
      describe_size(progress.bytes), progress.is_surveying ? "" : ", " + count_of(progress.rows, "row"));
  show_status(line.substr(0, width - 1));
}

}  // namespace bergy::cli
