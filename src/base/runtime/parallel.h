// Spreads a loop over all cores, or over more threads when it waits for remote files.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace bergy {

/// The cores that this process may run on.
size_t available_threads();

/// Calls `work(0)` to `work(count - 1)` on all cores, this thread's included, and waits for them.
/// After a failure no more are started, and the exception of the lowest index is thrown.
void parallel_for(size_t count, const std::function<void(size_t index)>& work);

inline constexpr size_t kRequestsInFlight = 32;

/// The same for work that mostly waits for files in `folder`, and so gets more threads if that is remote.
void parallel_for_files(std::string_view folder, size_t count, const std::function<void(size_t index)>& work);

}  // namespace bergy
