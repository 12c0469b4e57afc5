// Reads manifests exactly as they are stored, recounts them, and gathers their live entries.
#pragma once

#include <functional>
#include <vector>

#include "bergy/engine/table_state.h"
#include "bergy/spec/manifests.h"
#include "format/manifests/manifest_reader.h"

namespace bergy::table {

/// The Avro files, decrypted if they are encrypted.
std::string manifest_list_bytes(const TableState& table, const Snapshot& snapshot);
std::string manifest_bytes(const TableState& table, const ManifestFile& manifest);

/// None for a null snapshot, as that of a new table.
std::vector<ManifestFile> load_manifests_if_any(const TableState& table, const Snapshot* snapshot);
/// Visits each manifest of any snapshot once, those of older snapshots first.
void for_each_manifest(const TableState& table, const std::function<void(const ManifestFile&)>& visit);

/// As `load_manifests`, but with the list's own counts, even for the manifests that it calls empty.
std::vector<ManifestFile> load_stored_manifests(const TableState& table, const Snapshot& snapshot);

/// Sets the manifest's counts of files and rows from its entries.
void count_entries(const TableState& table, ManifestFile& manifest);

/// As `for_each_entry`, but with every bound, as other engines see them.
void for_each_stored_entry(const TableState& table, const ManifestFile& manifest,
                           const ManifestReadOptions& options,
                           const std::function<void(ManifestEntry&)>& visit);

/// As `for_each_entry`, for some of the entries, at about their own cost.
void for_each_entry_in(const TableState& table, const ManifestFile& manifest,
                       const ManifestReadOptions& options, const EntrySpan& span,
                       const VisitAtPosition& visit);

/// Turns a manifest list's order round, since writers put new manifests in front.
std::vector<ManifestFile> oldest_first(std::vector<ManifestFile> listed);

/// Reads the manifests on several threads, which all call `is_wanted`, and keeps their order.
std::vector<ManifestEntry> read_entries(const TableState& table, std::span<const ManifestFile> manifests,
                                        const ManifestReadOptions& options,
                                        const std::function<bool(ManifestEntry&)>& is_wanted);
/// Of manifests in a list's order; oldest manifest first.
std::vector<ManifestEntry> live_entries(const TableState& table, std::span<const ManifestFile> manifests,
                                        const ManifestReadOptions& options = {});

}  // namespace bergy::table
