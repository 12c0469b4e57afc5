// Shows on the terminal how far a load or a long job has come.
#pragma once

#include <chrono>

#include "bergy/load.h"

namespace bergy::cli {

/// Progress on the last line of stderr, if that is a terminal. It leaves nothing behind.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(const LoadProgress& progress);
  void update(const std::string& stage, int64_t done, int64_t total);

 private:
  bool is_due();

  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace bergy::cli
