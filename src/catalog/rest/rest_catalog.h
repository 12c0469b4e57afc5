// Implements Catalog by calls to a server that speaks Iceberg's REST protocol.
#pragma once

#include <memory>
#include <string>

#include "table/catalog.h"

namespace bergy::catalog {

/// A client of the REST catalog at the property `uri`. It connects on first use. `io`, if not null, takes the
/// place of the storage that the server describes.
std::shared_ptr<table::Catalog> make_rest_catalog(std::string name, Properties properties,
                                                  std::shared_ptr<FileIO> io);

}  // namespace bergy::catalog
