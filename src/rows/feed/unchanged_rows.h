// Finds the rows of an upsert that equal the stored ones.
#pragma once

#include <cstdint>
#include <vector>

#include "rows/feed/new_rows.h"

namespace bergy::rows {

/// Of `candidates`, which each have one stored row, the keys whose new row is the same as that.
std::vector<int32_t> unchanged_keys(const ChangeFeed& feed, const NewRows& rows, StoredRows& stored,
                                    std::vector<int32_t> candidates);

}  // namespace bergy::rows
