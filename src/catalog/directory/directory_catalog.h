// A catalog that needs only folders and numbered metadata files, like Java's Hadoop catalog.
#pragma once

#include <memory>
#include <string>

#include "table/catalog.h"

namespace bergy::catalog {

/// Java's Hadoop catalog: namespaces and tables are folders below `root`, and a table's current version is
/// its highest `vN.metadata.json`. It has no views, renames, namespace properties or multi-table commits.
/// version_files.h says how it commits.
std::shared_ptr<table::Catalog> make_directory_catalog(std::string name, std::string root,
                                                       std::shared_ptr<FileIO> io);

}  // namespace bergy::catalog
