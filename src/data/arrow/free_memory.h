// Keeps what the allocators hold back for reuse from taking the process over its memory limit.
#pragma once

namespace bergy::data {

/// If the process is over the current Runtime's limit, gives freed memory back to the system. Call it for
/// each large batch: it does so again only once the process has grown.
void release_free_memory();

}  // namespace bergy::data
