// Works out which upkeep a table needs, from when, and what each step would gain and cost.
#pragma once

#include "maintain/upkeep.h"

namespace bergy::maintain {

/// When the steps were last run whose need a table's metadata does not show; 0 for never.
struct Sweeps {
  /// The number of the metadata file at that time.
  int64_t metadata_version = 0;
  int64_t orphans_ms = 0;
  int64_t rows_ms = 0;

  /// Returns whether the remedy is one of those.
  bool note(Remedy remedy, const Survey& survey);
};

/// Gain and cost are milliseconds of one core, by the prices in needs.cc.
struct Need {
  Remedy remedy{};
  std::string reason;
  /// What the table's next reads and commits would save.
  double gain_ms = 0;
  double cost_ms = 1;
  /// It may lie ahead, for a need that the mere passing of time will bring.
  int64_t due_ms = 0;

  /// Of all that is due in all tables, the highest goes first.
  double rank() const { return gain_ms / cost_ms; }
};

/// For upkeep that no one watches, highest rank first. So snapshots expire and orphans go only if a policy or
/// a property says after how long. It reads the current snapshot's manifests, and nothing else.
std::vector<Need> needs_of(Survey& survey, const Sweeps& sweeps);

/// How many bytes of data files one core rewrites in that time.
int64_t bytes_rewritten_in(int64_t milliseconds);

}  // namespace bergy::maintain
