// The form of what `log_position` gives: numbers of eight bytes, big-endian, of which the first follows the
// order of commits. Then the source's time in milliseconds, little-endian, or 0.
#pragma once

#include <cstdint>
#include <string_view>

#include "bergy/engine/change_events.h"

namespace bergy {

/// Stands for the commit of an event that is only known to follow the source's latest snapshot.
inline constexpr uint64_t kAfterSnapshot = 0;

/// Whether it is that of a snapshot's row to which a connector that has a log gave no place. Such rows come
/// before all that has one, and by their times among themselves.
bool has_no_place(std::string_view position);

}  // namespace bergy
