#include "ingest/problems.h"

#include <algorithm>
#include <utility>

#include "base/formatted.h"
#include "base/text.h"
#include "ingest/limits.h"

namespace bergy::ingest {

void Problems::add(const std::string& message, const std::string& column) {
  constexpr size_t kMostLines = 30;
  constexpr int kMostOfAKind = 5;
  // Messages of one kind start with different places and values, and end alike.
  constexpr size_t kEnding = 12;
  any_ = true;
  if (std::ranges::any_of(lines_, [&](const std::string& line) { return line.starts_with(message); })) return;
  const std::string kind = column + message.substr(message.size() - std::min(kEnding, message.size()));
  const bool has_room = lines_.size() < kMostLines && ++counts_by_kind_[kind] <= kMostOfAKind;
  if (has_room) lines_.push_back(message);
  has_more_ |= !has_room;
}

void Problems::add_for_column(const std::string& column, const std::string& message) {
  add(message, column);
  whole_columns_.insert(column);
}

void Problems::add(const BadRow& row) {
  const auto add_fault = [&](const CellError& fault) {
    if (whole_columns_.contains(fault.column())) return;
    const size_t listed = lines_.size();
    add(describe_fault(row.place, fault.column(), fault.what()), fault.column());
    if (!fault.is_misfit || lines_.size() == listed || table_.empty() || std::exchange(has_advised_, true))
      return;
    lines_.back() += formatted("; to change the type: ALTER TABLE {} ALTER COLUMN {} TYPE <type> USING ...",
                               table_, fault.column().empty() ? "<column>" : fault.column());
  };
  add_fault(row.fault);
  std::ranges::for_each(row.fault.others, add_fault);
  if (++bad_rows_ > kMostBadRows) raise();
}

void Problems::raise() {
  if (!any_.exchange(false)) return;
  std::vector<std::string> lines = std::exchange(lines_, {});
  if (has_more_) lines.emplace_back("and more, which are not listed");
  throw InvalidInputError(join(lines, "\n       "));
}

}  // namespace bergy::ingest
