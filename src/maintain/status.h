// Judges a table's health from as little of it as will do, and writes that as JSON.
#pragma once

#include "base/json.h"
#include "bergy/tools/status.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// What a table's namespaces say of it.
struct NamespaceRules {
  /// The policies of them all.
  Properties inherited;
  /// Those of its own.
  Properties registration_notes;
};

struct LastingStatus {
  TableStatus status;
  /// The table's `lasting_identity`; empty if it cannot be loaded.
  std::string identity;
};

/// All that stays true for a while, unless the table or its namespaces change; `judge_freshness` adds the
/// rest. Nothing if there is no such table.
std::optional<LastingStatus> lasting_status(const Job& job, const NamespaceRules& rules);
void judge_freshness(TableStatus& status, int64_t now);

/// The health becomes no better than that.
void add_problem(TableStatus& status, Health health, std::string_view problem);
/// An error may quote damaged bytes, which JSON and databases do not take, and be of any length.
std::string storable_message(std::string_view message);

/// Into an object that is open.
void write_members(JsonWriter& out, const TableStatus& status);

}  // namespace bergy::maintain
