// Verifies one data or delete file against its manifest entry.
#pragma once

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "maintain/check/check.h"

namespace bergy::maintain {

/// What is wrong with one data or delete file, as its manifest lists it.
std::vector<Finding> check_file(const ScanContext& context, const DataFile& file, bool is_deep);

/// Call in a catch block. Passes on what says nothing about the file, such as a store that does not answer.
Finding damage_of(const std::string& location);

}  // namespace bergy::maintain
