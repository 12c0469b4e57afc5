// Where a table's new files go.
#pragma once

#include <string>

#include "bergy/spec/table_metadata.h"

namespace bergy {

/// These follow `write.data.path` and `write.metadata.path`, and have no slash at the end.
std::string data_folder_of(const TableMetadata& metadata);
std::string metadata_folder_of(const TableMetadata& metadata);

}  // namespace bergy
