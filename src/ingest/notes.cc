#include "ingest/notes.h"

#include <algorithm>
#include <format>

#include "format/text.h"

namespace bergy::ingest {

void Notes::add(const std::string& statement, std::string_view column) {
  const std::scoped_lock lock(mutex_);
  auto known = std::ranges::find(statements_, statement, [](const auto& entry) { return entry.first; });
  if (known == statements_.end()) known = statements_.insert(known, {statement, {}});
  std::vector<std::string>& columns = known->second;
  if (!column.empty() && std::ranges::find(columns, column) == columns.end()) columns.emplace_back(column);
}

std::vector<std::string> Notes::lines() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> lines;
  for (const auto& [statement, columns] : statements_) {
    lines.push_back(columns.empty() ? statement
                                    : std::format("{}: {}", format::join(columns, ", "), statement));
  }
  return lines;
}

}  // namespace bergy::ingest
