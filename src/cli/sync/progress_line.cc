#include "cli/sync/progress_line.h"

#include "base/formatted.h"
#include "base/plural.h"
#include "cli/output/console.h"

namespace bergy::cli {
namespace {

std::string describe_lag(int64_t lag_ms) {
  constexpr int64_t kMinuteMs = 60'000;
  constexpr int64_t kHourMs = 60 * kMinuteMs;
  if (lag_ms >= 2 * kHourMs) return formatted("{} h", lag_ms / kHourMs);
  if (lag_ms >= 2 * kMinuteMs) return formatted("{} min", lag_ms / kMinuteMs);
  return formatted("{:.1f} s", static_cast<double>(lag_ms) / 1000);
}

std::string describe_state(const SyncProgress& progress, bool ends_by_itself) {
  const std::string line = "synced " + describe_totals(progress) + (ends_by_itself ? " so far" : "");
  if (!progress.is_connected) return line + "; waiting to start again";
  return progress.lag_ms ? formatted("{}; lag {}", line, describe_lag(*progress.lag_ms)) : line;
}

}  // namespace

std::string describe_totals(const SyncProgress& progress) {
  std::string text = count_of(progress.rows, "row");
  if (progress.files > 0) text += " of " + count_of(progress.files, "file");
  text += " in " + count_of(progress.commits, "commit");
  if (progress.rows_rejected > 0)
    text += formatted(", {} set aside", count_of(progress.rows_rejected, "bad row"));
  return text;
}

ProgressLine::ProgressLine(bool ends_by_itself) : ends_by_itself_(ends_by_itself) {
  if (ends_by_itself) last_logged_ = std::chrono::steady_clock::now();
}

ProgressLine::~ProgressLine() {
  if (terminal_width() > 0) show_status("");
}

void ProgressLine::update(const SyncProgress& progress) {
  constexpr std::chrono::seconds kBetweenLogLines{5};
  if (const size_t width = terminal_width(); width > 0)
    return show_status(describe_state(progress, ends_by_itself_).substr(0, width - 1));
  const auto now = std::chrono::steady_clock::now();
  if (progress.commits == commits_logged_ || (last_logged_ && now - *last_logged_ < kBetweenLogLines)) return;
  last_logged_ = now;
  commits_logged_ = progress.commits;
  print_note(describe_state(progress, ends_by_itself_));
}

}  // namespace bergy::cli
