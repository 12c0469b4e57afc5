// Keeps track of which source tables the change events of an upsert come from.
#include "bergy/engine/change_events.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy {

bool EventSource::takes(const EventOrigin& origin) {
  std::string name;
  for (const char* part : {"db", "schema", "table"}) {
    if (const std::string_view text = origin(part); !text.empty())
      name.append(name.empty() ? "" : ".").append(text);
  }
  const auto chosen = std::ranges::find_if(
      tables_, [&](const std::string& table) { return ("." + name).ends_with("." + table); });
  const std::lock_guard lock(mutex_);
  if (!tables_.empty() && chosen == tables_.end()) {
    skipped_.insert(name.empty() ? "no named table" : name);
    return false;
  }
  if (!name.empty()) {
    const std::string& first = matched_.try_emplace(chosen - tables_.begin(), name).first->second;
    if (first != name) {
      throw InvalidInputError(formatted(
          "the events are of several tables, among them {} and {}; name one with `options.source_table`",
          first, name));
    }
    log_.table = name;
  }
  log_.is_chosen = !tables_.empty();
  log_.is_postgresql = log_.is_postgresql || origin("connector") == "postgresql";
  log_.omits_values = log_.omits_values || log_.is_postgresql || origin("connector") == "oracle";
  return true;
}

void EventSource::add_unmarked_array(std::string_view column) {
  const std::lock_guard lock(mutex_);
  if (!log_.unmarked_arrays.contains(column)) log_.unmarked_arrays.emplace(column);
}

SourceLog EventSource::log() const {
  const std::lock_guard lock(mutex_);
  return log_;
}

void EventSource::warn_if_all_were_skipped() const {
  const std::lock_guard lock(mutex_);
  if (skipped_.empty() || !matched_.empty()) return;
  warn(formatted("no event is of {}; there are those of {}", join(tables_, ", "),
                 join(std::vector<std::string>(skipped_.begin(), skipped_.end()), ", ")));
}

}  // namespace bergy
