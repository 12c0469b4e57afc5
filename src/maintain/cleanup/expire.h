// Expires old snapshots, and deletes the files that only they needed.
#pragma once

#include "maintain/inventory.h"

namespace bergy::maintain {

struct ExpiryPlan {
  int64_t snapshots = 0;
  int64_t refs = 0;
  std::vector<NamedFile> files;
};

/// What `expire_snapshots` would do.
ExpiryPlan plan_expiry(const Job& job, const ExpireOptions& options);
/// Gives the files that it deleted. Those that the store does not let it delete draw a warning.
std::vector<NamedFile> expire_and_delete(const Job& job, const ExpireOptions& options);
/// The same, with the files counted.
ExpireResult expire_snapshots(const Job& job, const ExpireOptions& options);

}  // namespace bergy::maintain
