#pragma once

#include <functional>
#include <utility>

#include "cloud/http.h"

namespace bergy::catalog {

/// Runs a request that would fail if it ran twice, such as a create or a drop. After it has thrown
/// LostReplyError, `has_happened` is asked before it is sent again.
inline void run_once(const std::function<void()>& request, const std::function<bool()>& has_happened) {
  bool may_have_happened = false;
  storage::with_retries([&] {
    if (may_have_happened && has_happened()) return;
    try {
      request();
    } catch (const cloud::LostReplyError&) {
      may_have_happened = true;
      throw;
    }
  });
}

/// Runs the request that commits, again only while it is known not to have arrived.
inline void run_commit_request(const std::function<void()>& request) {
  storage::with_retries([&] {
    try {
      request();
    } catch (const cloud::LostReplyError& error) {
      throw CommitUnknownError(error.what());
    }
  });
}

}  // namespace bergy::catalog
