#include "data/arrow/free_memory.h"

#include <arrow/memory_pool.h>
#include <malloc.h>

#include <atomic>

#include "base/runtime/machine.h"

namespace bergy::data {

void release_free_memory() {
  static std::atomic<int64_t> lowest = 0;  // Since the last release.
  const int64_t limit = Runtime::current().memory_limit();
  const int64_t used = resident_bytes();
  if (used < lowest) lowest = used;
  if (used < limit || used < lowest + (limit / 16)) return;
  arrow::default_memory_pool()->ReleaseUnused();
  malloc_trim(0);
  lowest = resident_bytes();
}

}  // namespace bergy::data
