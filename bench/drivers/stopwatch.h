#pragma once

#include <chrono>
#include <fstream>
#include <iostream>
#include <string>

namespace bergy::bench {

/// Every driver prints its answer, and then its time and its peak of resident memory on a line of this form.
class Stopwatch {
 public:
  Stopwatch() {
    std::ofstream("/proc/self/clear_refs") << '5';  // Resets the peak.
    start_ = std::chrono::steady_clock::now();
  }

  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void stop() {
    seconds_ = seconds();
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;) {
      if (word == "VmHWM:") status >> peak_kibibytes_;
    }
  }

  void print() const {
    std::cout << "seconds " << seconds_ << " megabytes " << peak_kibibytes_ * 1024 / 1e6 << '\n'
              << std::flush;
  }

 private:
  std::chrono::steady_clock::time_point start_;
  double seconds_ = 0;
  double peak_kibibytes_ = 0;
};

}  // namespace bergy::bench
