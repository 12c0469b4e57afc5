// Collects what a load has inferred about its files, to tell the user afterwards.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bergy::ingest {

/// What was inferred, for the user. Any thread may add to it. Repeats are dropped, as is all beyond a page.
class Notes {
 public:
  /// Subjects, such as columns, with the same statement share its line, which names only the first few.
  void add(const std::string& statement, std::string_view subject = {}, size_t most_subjects = 10);
  void add_all(const Notes& later);
  std::vector<std::string> lines() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::pair<std::string, std::vector<std::string>>> statements_;
};

}  // namespace bergy::ingest
