// A local file has no version, and so is not cached, until the clock that stamps files has moved on.
#pragma once

#include <chrono>
#include <thread>

namespace bergy::test {

inline void wait_until_files_have_versions() { std::this_thread::sleep_for(std::chrono::milliseconds(25)); }

}  // namespace bergy::test
