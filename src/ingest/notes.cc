#include "ingest/notes.h"

#include <algorithm>

#include "base/text.h"

namespace bergy::ingest {

void Notes::add(const std::string& statement, std::string_view subject, size_t most_subjects) {
  constexpr size_t kMostStatements = 100;
  const std::scoped_lock lock(mutex_);
  auto known = std::ranges::find(statements_, statement, [](const auto& entry) { return entry.first; });
  if (known == statements_.end() && statements_.size() == kMostStatements) return;
  if (known == statements_.end()) known = statements_.insert(known, {statement, {}});
  std::vector<std::string>& subjects = known->second;
  if (!subject.empty() && subjects.size() <= most_subjects && std::ranges::count(subjects, subject) == 0)
    subjects.emplace_back(subjects.size() < most_subjects ? subject : "and others");
}

void Notes::add_all(const Notes& later) {
  const std::scoped_lock lock(later.mutex_);
  for (const auto& [statement, subjects] : later.statements_) {
    add(statement);
    for (const std::string& subject : subjects) add(statement, subject);
  }
}

std::vector<std::string> Notes::lines() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> lines;
  for (const auto& [statement, subjects] : statements_)
    lines.push_back(subjects.empty() ? statement : join(subjects, ", ") + ": " + statement);
  return lines;
}

}  // namespace bergy::ingest
