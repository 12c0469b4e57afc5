// The text of plan ids and plan tasks, which holds all that a replica needs to go on with a plan.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/scan/plan_pages.h"

namespace bergy::server {

/// A client can change a ticket, but only into another plan of a table that it may read.
struct PlanTicket {
  std::string encode() const;
  /// Nothing if the text is no ticket.
  static std::optional<PlanTicket> decode(std::string_view text);

  std::string table_uuid;
  /// Absent if the table had none.
  std::optional<int64_t> snapshot_id;
  std::optional<int64_t> appended_after_snapshot_id;
  /// The schema whose names the filter uses.
  int32_t schema_id = 0;
  /// As the client wrote it, in JSON.
  std::string filter = "true";
  std::vector<int32_t> stats_of;
  table::PlanPart part;
};

}  // namespace bergy::server
