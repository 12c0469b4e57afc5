// How a load tells its caller the bytes and rows that it has read so far.
#pragma once

#include <cstdint>
#include <functional>

namespace bergy::ingest {

struct Progress {
  /// Whether this is the first pass, which finds the types of new columns.
  bool is_surveying = false;
  int64_t bytes_done = 0;
  int64_t bytes = 0;
  int64_t rows = 0;
};

/// Told of each step, one call at a time, from any thread. What it throws stops the reading.
using ProgressHandler = std::function<void(const Progress&)>;

}  // namespace bergy::ingest
