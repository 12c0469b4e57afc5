// Stores the location of each table's metadata file in AWS Glue.
#pragma once

#include <memory>

#include "bergy/engine/metastore.h"

namespace bergy::catalog {

/// Keeps the pointers in AWS Glue, as Java and PyIceberg do. It has no views.
std::unique_ptr<Metastore> make_glue_metastore(const Properties& properties);

}  // namespace bergy::catalog
