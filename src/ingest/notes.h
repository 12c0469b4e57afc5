#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bergy::ingest {

/// What was inferred about one file, for the user. Any thread may add to it, and repeats are dropped.
class Notes {
 public:
  /// Columns with the same statement share its line.
  void add(const std::string& statement, std::string_view column = {});
  std::vector<std::string> lines() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::pair<std::string, std::vector<std::string>>> statements_;
};

}  // namespace bergy::ingest
