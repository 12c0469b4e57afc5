// Stores the location of each table's metadata file in AWS Glue.
#pragma once

#include <memory>

#include "catalog/metastore/pointers.h"

namespace bergy::catalog {

/// Keeps the pointers in AWS Glue, as Java and PyIceberg do. It has no views.
std::unique_ptr<Pointers> make_glue_pointers(const Properties& properties);

}  // namespace bergy::catalog
