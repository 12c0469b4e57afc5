#pragma once

#include <memory>

#include "bergy/definitions.h"
#include "storage/file_io.h"
#include "table/catalog.h"

namespace bergy::catalog {

/// Throws InvalidInputError or UnsupportedError for a URI that names no catalog that bergy has.
std::shared_ptr<table::Catalog> open(const CatalogOptions& options,
                                     std::shared_ptr<storage::FileIO> io = storage::local_file_io());

}  // namespace bergy::catalog
