// Decodes and encodes a snapshot's list of manifests, assigning sequence numbers and row ids.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bergy/snapshot.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

/// `path` is for messages. Throws CorruptFileError, also if there are fewer entries than the header counts.
std::vector<ManifestFile> read_manifest_list(std::string_view bytes, std::string_view path);

/// Whether the header counts the entries, as bergy's does. A list that can be read is then known to be whole.
bool counts_its_manifests(std::string_view bytes);

/// Encodes the list of `snapshot`, whose id, parent and sequence number are set.
/// Manifests with unassigned sequence numbers take the snapshot's. In version 3, data manifests without a
/// first row id take the table's next ones, and the snapshot's `first_row_id` and `added_rows` are set.
std::string write_manifest_list(const TableMetadata& metadata, Snapshot& snapshot,
                                std::vector<ManifestFile> manifests);

}  // namespace bergy
