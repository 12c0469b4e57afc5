#include "base/runtime/cache.h"

#include <pthread.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/formatted.h"
#include "bergy/runtime.h"

namespace bergy::cache {
namespace {

constexpr int64_t kEntryOverheadBytes = 512;
constexpr size_t kMostMisses = 1 << 17;

struct Entry {
  std::string key;
  std::shared_ptr<const void> value;
  int64_t bytes = 0;
  uint64_t last_use = 0;
};

using Entries = std::list<Entry>;

struct Store {
  /// What is taken out goes to `dropped`, so that the caller frees it after unlocking.
  void take_out(Entries::iterator entry, Entries& dropped) {
    bytes -= entry->bytes;
    by_key.erase(entry->key);
    dropped.splice(dropped.end(), newest_first, entry);
  }

  void shrink_to(int64_t most_bytes, Entries& dropped) {
    while (bytes > most_bytes) take_out(std::prev(newest_first.end()), dropped);
  }

  std::mutex mutex;
  Entries newest_first;
  std::unordered_map<std::string_view, Entries::iterator> by_key;
  /// By the hash of its key, when each missing value was last wanted.
  std::unordered_map<size_t, uint64_t> misses;
  int64_t bytes = 0;
  uint64_t clock = 0;
};

Store& store() {
  // Never destroyed: work may still run while the process exits.
  static Store* const only = [] {
    const auto unlock = [] { store().mutex.unlock(); };
    pthread_atfork([] { store().mutex.lock(); }, unlock, unlock);
    return new Store;
  }();
  return *only;
}

void keep_at_most(int64_t bytes) {
  Entries dropped;
  const std::scoped_lock lock(store().mutex);
  store().shrink_to(bytes, dropped);
}

}  // namespace

int64_t capacity() {
  const int64_t limit = std::min(Runtime::current().memory_limit(), Runtime::process().memory_limit());
  return std::max(limit / 16, (limit - (int64_t{1} << 30)) / 4);
}

int64_t bytes_held() {
  const std::scoped_lock lock(store().mutex);
  return store().bytes;
}

std::string key_of(const std::string& location, int64_t size, const std::string& version) {
  return version.empty() ? "" : formatted("{} {} {} {}", location.size(), location, size, version);
}

std::shared_ptr<const void> find_any(const std::string& key) {
  Store& all = store();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.by_key.find(key);
  if (found == all.by_key.end()) return nullptr;
  all.newest_first.splice(all.newest_first.begin(), all.newest_first, found->second);
  found->second->last_use = ++all.clock;
  return found->second->value;
}

bool is_worth_adding(const std::string& key, int64_t bytes) {
  const int64_t room = capacity() - bytes;
  const size_t hash = std::hash<std::string>()(key);
  Store& all = store();
  const std::scoped_lock lock(all.mutex);
  if (all.misses.size() == kMostMisses) all.misses.clear();
  const uint64_t last_wanted = std::exchange(all.misses[hash], ++all.clock);
  if (last_wanted == 0 || room < 0) return false;
  return all.bytes <= room || last_wanted > all.newest_first.back().last_use;
}

void add(const std::string& key, std::shared_ptr<const void> value, int64_t bytes) {
  bytes += std::ssize(key) + kEntryOverheadBytes;
  const int64_t room = capacity() - bytes;
  if (room < 0) return;
  Store& all = store();
  Entries dropped;
  const std::scoped_lock lock(all.mutex);
  if (const auto old = all.by_key.find(key); old != all.by_key.end()) all.take_out(old->second, dropped);
  all.shrink_to(room, dropped);
  all.newest_first.push_front({key, std::move(value), bytes, ++all.clock});
  all.by_key.emplace(all.newest_first.front().key, all.newest_first.begin());
  all.bytes += bytes;
}

void remove(const std::string& key) {
  Store& all = store();
  Entries dropped;
  const std::scoped_lock lock(all.mutex);
  if (const auto old = all.by_key.find(key); old != all.by_key.end()) all.take_out(old->second, dropped);
}

void trim() { keep_at_most(capacity()); }

void clear() {
  keep_at_most(0);
  const std::scoped_lock lock(store().mutex);
  store().misses.clear();
}

}  // namespace bergy::cache
