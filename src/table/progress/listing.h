// How a table's metadata names the files of its record of progress.
//
// The file of snapshot N is listed among the `statistics` under the id -N. Every engine keeps what that list
// names when it removes orphans. And since no snapshot has that id, none drops the entry when N expires.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "table/commit/operation.h"
#include "table/commit/updates/metadata_update.h"
#include "table/progress/record_file.h"

namespace bergy::table::progress {

/// By the id of their snapshot. It points into the metadata.
using Listing = std::map<int64_t, const StatisticsFile*>;
Listing listing_of(const TableMetadata& metadata);

bool is_record_file(const StatisticsFile& file);
/// Of a file that other engines find no name for, and spare only since it starts with an underscore.
bool is_hidden_record_name(std::string_view name);
/// Whether it lists or unlists such a file.
bool changes_listing(const MetadataUpdate& change);

/// Writes a file of that name among the table's metadata, encrypted if the table is, and gives its location
/// and stored size.
using RecordStore = std::function<ListedFile(const std::string& name, std::string_view bytes)>;
/// The file is the attempt's own, and goes if that is not committed.
RecordStore store_of(const Attempt& attempt);

/// Stores the file, and gives the update that lists it.
update::SetStatistics store_record(const RecordStore& store, int64_t snapshot_id,
                                   const EncodedRecord& record);
update::RemoveStatistics unlist_record(int64_t snapshot_id);

}  // namespace bergy::table::progress
