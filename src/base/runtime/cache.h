// The one cache in memory of what was decoded from files that never change.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

// All of it is safe to call from any thread. What was used least lately goes first. A key starts with a word
// for its kind of value, so that no two kinds share one. So that no one gets what they could not have read,
// the rest of a key comes from a file that the caller has just opened; see `cache::key_of`.
namespace bergy::cache {

/// The bytes that the cache may hold: a sixteenth of the memory limit or, if that is more, a quarter of what
/// the limit has beyond 1 GiB. The limit is the current Runtime's, or the process's if that is lower.
int64_t capacity();

int64_t bytes_held();

/// Names the contents of an open file, from its InputFile. Empty, and so not to be cached, with no version.
std::string key_of(const std::string& location, int64_t size, const std::string& version);

std::shared_ptr<const void> find_any(const std::string& key);

/// Null if it is not there.
template <typename Value>
std::shared_ptr<const Value> find(const std::string& key) {
  return std::static_pointer_cast<const Value>(find_any(key));
}

/// Notes that a missing value is wanted. True if it was wanted before, and more lately than what it would
/// push out. So work that is done once fills no memory, and a scan too large to fit does not churn it.
bool is_worth_adding(const std::string& key, int64_t bytes);

/// Replaces any value of that key. Does nothing if `bytes` exceed the capacity.
void add(const std::string& key, std::shared_ptr<const void> value, int64_t bytes);

void remove(const std::string& key);

/// Drops what exceeds the capacity, as after a limit was lowered.
void trim();

void clear();

}  // namespace bergy::cache
