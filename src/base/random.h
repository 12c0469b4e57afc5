// Draws bytes, UUIDs and snapshot ids from the operating system's randomness.
#pragma once

#include <cstdint>
#include <string>

namespace bergy {

/// From the operating system, so that forked processes do not repeat each other.
std::string random_bytes(size_t count);
/// Version 4, as text.
std::string random_uuid();
/// Positive; for snapshot ids and jitter.
int64_t random_id();

}  // namespace bergy
