// Retries a catalog's requests without repeating one that may have been carried out.
#pragma once

#include <functional>
#include <utility>

#include "base/runtime/cancellation.h"
#include "cloud/http.h"

namespace bergy::catalog {

// A request that is cancelled after it may have left must throw LostReplyError, never CancelledError.

/// Runs a request that would fail if it ran twice, such as a create or a drop. After it has thrown
/// LostReplyError, `has_happened` is asked before it is sent again. Throws CommitUnknownError if it is
/// cancelled before that is known.
inline void run_once(const std::function<void()>& request, const std::function<bool()>& has_happened,
                     const RetryPolicy& policy = {}) {
  bool may_have_happened = false;
  try {
    with_retries(policy, [&] {
      if (may_have_happened && has_happened()) return;
      try {
        const FinishScope finish;
        request();
      } catch (const cloud::LostReplyError&) {
        may_have_happened = true;
        throw;
      }
    });
  } catch (const CancelledError&) {
    if (!may_have_happened) throw;
    throw CommitUnknownError(
        "the work was cancelled before the catalog said whether it made the change; look before running "
        "again");
  }
}

/// Runs the request that commits, again only while it is known not to have arrived.
inline void run_commit_request(const std::function<void()>& request, const RetryPolicy& policy = {}) {
  with_retries(policy, [&] {
    try {
      const FinishScope finish;
      request();
    } catch (const cloud::LostReplyError& error) {
      throw CommitUnknownError(error.what());
    }
  });
}

}  // namespace bergy::catalog
