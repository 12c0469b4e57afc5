// Answers the explorer's questions about a snapshot: its manifests, their entries, and sample rows.
#pragma once

#include "bergy/engine/planning.h"
#include "server/call.h"
#include "server/explorer/verdicts.h"

namespace bergy::server {

/// The table of the path, at the parameter `snapshot`, with the parameter `filter`. With `current`, the
/// columns are the table's and not the snapshot's.
struct Inspection {
  explicit Inspection(Call& call);

  /// None if the table has no snapshot.
  std::vector<ManifestFile> manifests() const;

  TableState table;
  SelectedSnapshot selected;
  Filter filter;
};

/// The manifests, what the filter skips, and the figures behind the charts.
Response total_files(Call& call);
/// A page of the entries of the manifest at the position `manifest`.
Response list_manifest_entries(Call& call);
/// The first rows of the table, or of the data file `file`.
Response sample_rows(Call& call);

}  // namespace bergy::server
