// Reads around the caches of remote files, and empties the one on the local disk.
#pragma once

#include <memory>

#include "bergy/storage/file_io.h"

namespace bergy {

/// For files that belong to no table, and so may change: no copy of their bytes is kept or used.
std::shared_ptr<FileIO> for_plain_files(std::shared_ptr<FileIO> io);

/// For work that must see what is stored. Its files also tell no version, so nothing that was decoded from
/// them is kept or used either.
std::shared_ptr<FileIO> uncached(std::shared_ptr<FileIO> io);

/// Empties the disk cache of every catalog that this process has opened. Warns of what it cannot remove.
void clear_disk_caches();

}  // namespace bergy
