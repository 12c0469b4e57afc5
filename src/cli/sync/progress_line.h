// Shows how far a sync has come, and how far it is behind.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "bergy/sync.h"

namespace bergy::cli {

/// Such as `12,000 rows of 3 files in 2 commits`.
std::string describe_totals(const SyncProgress& progress);

/// On a terminal it is one line that is replaced. A log gets a line for a commit, but not for each of many.
class ProgressLine {
 public:
  /// A run that ends by itself prints its totals then, so its log gets lines only if it is long.
  explicit ProgressLine(bool ends_by_itself);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void update(const SyncProgress& progress);

 private:
  bool ends_by_itself_;
  std::optional<std::chrono::steady_clock::time_point> last_logged_;
  int64_t commits_logged_ = 0;
};

}  // namespace bergy::cli
