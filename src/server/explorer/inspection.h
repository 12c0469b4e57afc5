// Answers the explorer's questions about a snapshot: its manifests, their entries, and sample rows.
#pragma once

#include "bergy/spec/manifests.h"
#include "server/explorer/sql_functions.h"

namespace bergy::server {

struct Question {
  enum class Kind : uint8_t {
    /// The manifests, what the filter skips, and the figures behind the charts.
    kTotals,
    /// A page, from `offset`, of the entries of the manifest at the position `manifest`.
    kEntries,
    /// The first rows that pass the filter; or those of the data file `file`, whatever the filter.
    kRows,
  };

  bool needs_sql() const { return kind == Kind::kRows || !filter.empty(); }

  Kind kind = Kind::kTotals;
  std::optional<int64_t> snapshot_id;
  /// Whether the columns are the table's, as for a branch, and not those that the snapshot was written with.
  bool has_current_columns = false;
  std::string filter;
  int64_t manifest = 0;
  int64_t offset = 0;
  std::string file;
};

/// As JSON. `sql` may be null unless the question needs it.
std::string answer(const Question& question, const TableState& table, const SqlFunctions* sql);

/// A snapshot under a filter.
struct Inspection {
  const TableState& table;
  const Schema& schema;
  std::vector<ManifestFile> manifests;
  Skipping skipping;
};

/// The parts of `answer`.
std::string total_files(const Inspection& inspection);
std::string list_manifest_entries(const Inspection& inspection, int64_t position, int64_t offset);
std::string sample_rows(const Question& question, const TableState& table, const SelectedSnapshot& selected,
                        const SqlFunctions& sql);

}  // namespace bergy::server
