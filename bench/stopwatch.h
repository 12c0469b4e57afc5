#pragma once

#include <chrono>
#include <iostream>

namespace bergy::bench {

/// Every driver prints its answer, and then the time that it took on a line of this form.
class Stopwatch {
 public:
  void stop() { elapsed_ = std::chrono::steady_clock::now() - start_; }
  void print() const { std::cout << "seconds " << elapsed_.count() << '\n' << std::flush; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed_{};
};

}  // namespace bergy::bench
