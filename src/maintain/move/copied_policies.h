// Keeps the policies around a copy from deleting what those around its original would keep.
#pragma once

#include "maintain/job.h"

namespace bergy::maintain {

/// `next` is the copy, still with the properties of `original`. Gives it a policy of its own for each that it
/// would inherit at the target and that deletes more, and returns those. A backup also notes what its
/// original inherited, for the way back.
Properties shield_from_policies(TableMetadata& next, const Job& source, const TableMetadata& original,
                                const Job& target);

}  // namespace bergy::maintain
