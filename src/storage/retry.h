// Tells which failures of a request may pass, and repeats the request with growing pauses.
#pragma once

#include <chrono>
#include <functional>

#include "bergy/engine/errors.h"

namespace bergy {

/// A request failed in a way that may pass: no connection, a reply cut short, a server that is busy.
class TransientError : public IoError {
 public:
  using IoError::IoError;
};

constexpr std::chrono::seconds kConnectTimeout{4};
/// How long a connection may stay silent.
constexpr std::chrono::seconds kStallTimeout{20};

/// Runs a request that is safe to repeat. After a TransientError it pauses, for longer each time, and tries
/// again; within about six seconds of the first failure it gives up and throws the last.
/// Throws CancelledError before any attempt, the first too, if the work is cancelled.
void with_retries(const std::function<void()>& request);

/// Whether an HTTP status says that the same request may succeed later.
bool is_transient_status(int status);

}  // namespace bergy
