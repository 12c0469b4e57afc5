// Decides which of a table's needs may be met now, without failing anyone who writes to it.
#pragma once

#include <vector>

#include "maintain/needs.h"
#include "server/maintenance/claims.h"
#include "server/maintenance/ledger.h"

namespace bergy::server {

struct Agenda {
  /// Highest rank first.
  std::vector<maintain::Need> ready;
  /// When more may become ready without a commit.
  int64_t due_ms = kNeverMs;
  /// As in Look.
  int64_t waiting_ms = 0;
};

/// It also has the survey's job spare the partitions whose rows have been changed of late. For a pause it
/// gives only what cannot be done in the background.
Agenda agenda_of(maintain::Survey& survey, const maintain::Sweeps& sweeps, int64_t waiting_ms, Claims& claims,
                 const Occasion& occasion, int64_t writer_timeout_ms);

}  // namespace bergy::server
