#pragma once

#include <chrono>

#include "ingest/progress.h"

namespace bergy::cli {

/// A load's progress on the last line of stderr, if that is a terminal. It leaves nothing behind.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(const ingest::Progress& progress);

 private:
  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace bergy::cli
