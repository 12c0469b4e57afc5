// Loads a snapshot's manifests and their entries from storage.
#pragma once

#include <functional>
#include <vector>

#include "bergy/engine/table_state.h"
#include "format/manifests/manifest.h"
#include "format/manifests/manifest_reader.h"

namespace bergy::table {

/// The snapshot's manifests, from its list or from the snapshot itself. Refuses an encrypted table.
std::vector<ManifestFile> load_manifests(const TableState& table, const Snapshot& snapshot);

/// The same, exactly as the list has them, where `load_manifests` recounts those that it calls empty.
std::vector<ManifestFile> load_stored_manifests(const TableState& table, const Snapshot& snapshot);

/// Sets the manifest's counts of files and rows from its entries.
void count_entries(const TableState& table, ManifestFile& manifest);

/// Reads the manifest from storage, then as read_manifest, less the bounds that may be wrong.
void for_each_entry(const TableState& table, const ManifestFile& manifest, const ManifestReadOptions& options,
                    const std::function<void(ManifestEntry&)>& visit);
/// The same with every bound, as other engines see them.
void for_each_stored_entry(const TableState& table, const ManifestFile& manifest,
                           const ManifestReadOptions& options,
                           const std::function<void(ManifestEntry&)>& visit);

/// Oldest manifest first.
std::vector<ManifestEntry> live_entries(const TableState& table, std::span<const ManifestFile> manifests,
                                        const ManifestReadOptions& options = {});

}  // namespace bergy::table
