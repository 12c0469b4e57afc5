#include "cli/output/progress_bar.h"

#include <algorithm>

#include "base/formatted.h"
#include "cli/output/console.h"
#include "cli/output/display.h"

namespace bergy::cli {

namespace {

void show_bar(std::string_view stage, int64_t percent, std::string_view details) {
  constexpr int64_t kCells = 24;
  const size_t width = terminal_width();
  if (width == 0) return;
  show_status(formatted("{} [{:{}}] {:3}%{}", stage,
                        std::string(static_cast<size_t>(percent * kCells / 100), '='), kCells, percent,
                        details)
                  .substr(0, width - 1));
}

int64_t percent_of(int64_t done, int64_t total) {
  return std::clamp<int64_t>(100 * (done + 1) / (std::max<int64_t>(total, 0) + 1), 0, 100);
}

}  // namespace

ProgressBar::~ProgressBar() { show_status(""); }

bool ProgressBar::is_due() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_update_) return false;
  next_update_ = now + std::chrono::milliseconds(100);
  return true;
}

void ProgressBar::update(const LoadProgress& progress) {
  const int64_t percent = percent_of(progress.bytes_done, progress.bytes);
  const bool has_read_all = percent >= 99 && !progress.is_finding_types;
  if (!is_due() && !has_read_all) return;
  show_bar(progress.is_finding_types ? "finding types" : (has_read_all ? "writing" : "loading"), percent,
           formatted(" of {}{}", describe_size(progress.bytes),
                     progress.is_finding_types ? "" : ", " + count_of(progress.rows, "row")));
}

void ProgressBar::update(const std::string& stage, int64_t done, int64_t total) {
  if (done >= total) {
    show_status("");
  } else if (is_due()) {
    show_bar(stage, percent_of(done, total), "");
  }
}

}  // namespace bergy::cli
