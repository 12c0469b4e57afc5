#include "storage/objects/object_file_io.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "storage/objects/disk_copy.h"
#include "storage/objects/object_input.h"
#include "storage/objects/object_output.h"
#include "storage/retry.h"

namespace bergy {
namespace {

thread_local int cache_bypasses = 0;

std::string as_folder(std::string_view location) {
  return std::string(without_trailing_slashes(location)) + '/';
}

/// Keeps what was written, since the next commit or scan reads it.
class CachedOutput final : public OutputFile {
 public:
  CachedOutput(std::unique_ptr<OutputFile> file, std::string location, std::shared_ptr<MetadataCache> cache)
      : file_(std::move(file)), location_(std::move(location)), cache_(std::move(cache)) {}

  void write(std::string_view bytes) override { bytes_ += bytes; }
  void close() override {
    file_->write(bytes_);
    file_->close();
    cache_->add(location_, std::make_shared<const std::string>(std::move(bytes_)));
  }

 private:
  std::unique_ptr<OutputFile> file_;
  std::string location_;
  std::shared_ptr<MetadataCache> cache_;
  std::string bytes_;
};

class ObjectFileIO final : public FileIO {
 public:
  ObjectFileIO(std::shared_ptr<StoreSource> stores, ObjectCaches caches)
      : stores_(std::move(stores)), cache_(std::move(caches.metadata)), disk_(std::move(caches.disk)) {}

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    if (is_local(location)) return local_->open(location, size_hint);
    const bool is_metadata = MetadataCache::is_cacheable(location);
    // A file whose size a manifest has recorded is a table's, and never changes.
    const bool may_keep = cache_bypasses == 0 && (is_metadata || size_hint > 0);
    const ObjectSource source{stores_, location, may_keep && disk_->is_on() ? disk_ : nullptr};
    if (!is_metadata && (size_hint || !location.ends_with(".json"))) return open_object(source, size_hint);
    MetadataCache::Bytes bytes = may_keep ? cache_->find(location) : nullptr;
    if (!bytes) {
      bytes = std::make_shared<const std::string>(read_object(source));
      if (may_keep) cache_->add(location, bytes);
    }
    return open_bytes(location, std::move(bytes));
  }

  std::unique_ptr<OutputFile> create(const std::string& location) override {
    if (is_local(location)) return local_->create(location);
    auto file = create_object(stores_, location);
    if (!MetadataCache::is_cacheable(location)) return file;
    return std::make_unique<CachedOutput>(std::move(file), location, cache_);
  }

  void sync(std::span<const std::string> locations, const std::string& root) override {
    std::vector<std::string> local;
    std::ranges::copy_if(locations, std::back_inserter(local), is_local);
    if (!local.empty()) local_->sync(local, is_local(root) ? root : "/");
  }

  bool publish_if_absent(const std::string& location, std::string_view bytes) override {
    if (is_local(location)) return local_->publish_if_absent(location, bytes);
    bool may_be_written = false;
    bool is_ours = false;
    try {
      stores_->run("write", location, [&](ObjectStore& store, const ObjectPath& path) {
        try {
          // What is in the way may be our own earlier try.
          is_ours = store.put_if_absent(path, bytes) ||
                    (may_be_written && store.get(path, std::nullopt).bytes == bytes);
        } catch (const TransientError&) {
          may_be_written = true;
          throw;
        } catch (const CancelledError&) {
          may_be_written = true;
          throw;
        }
      });
    } catch (const Error& error) {
      if (may_be_written) throw CommitUnknownError(error.what());
      throw;
    }
    return is_ours;
  }

  void replace(const std::string& location, std::string_view bytes) override {
    if (is_local(location)) {
      local_->replace(location, bytes);
      return;
    }
    stores_->run("write", location,
                 [&](ObjectStore& store, const ObjectPath& path) { store.put(path, bytes); });
  }

  bool exists(const std::string& location) override {
    if (is_local(location)) return local_->exists(location);
    if (!location.ends_with('/') && !object_path(location).key.empty()) {
      try {
        stores_->run("find", location,
                     [](ObjectStore& store, const ObjectPath& path) { store.size_of(path); });
        return true;
      } catch (const NotFoundError&) {
        if (location.ends_with(".json") || location.ends_with(".text")) return false;
      }
    }
    return !entries_of(as_folder(location), false, 1).empty();
  }

  void remove(const std::string& location) override { remove_all({&location, 1}); }

  void remove_all(std::span<const std::string> locations) override {
    std::vector<std::string> local;
    // Vended credentials can differ within a bucket.
    std::map<std::pair<std::shared_ptr<ObjectStore>, std::string>, std::vector<std::string>> groups;
    for (const std::string& location : locations) {
      if (is_local(location)) {
        local.push_back(location);
        continue;
      }
      cache_->forget(location);
      const std::shared_ptr<ObjectStore> store = stores_->store_for(location);
      const ObjectPath path = object_path(location);
      DiskCopy(disk_, store->origin_of(path).service, path).remove();
      groups[{store, path.authority}].push_back(location);
    }
    std::exception_ptr failure;
    for (const auto& [bucket, group] : groups) {
      try {
        remove_in_batches(group, bucket.first->most_keys_to_remove());
      } catch (const Error&) {
        if (!failure) failure = std::current_exception();
      }
    }
    local_->remove_all(local);
    if (failure) std::rethrow_exception(failure);
  }

  void create_directory(const std::string& location) override {
    if (is_local(location)) {
      local_->create_directory(location);
    } else if (!object_path(location).key.empty()) {
      replace(as_folder(location), "");
    }
  }

  void remove_tree(const std::string& location) override {
    if (is_local(location)) {
      local_->remove_tree(location);
      return;
    }
    const std::string folder = as_folder(location);
    const std::vector<ObjectEntry> entries = entries_of(folder, true);
    // Where folders are real, as in Azure's hierarchical namespace, only an empty one can be removed.
    std::map<int64_t, std::vector<std::string>, std::greater<>> files_then_deepest_folders;
    for (const ObjectEntry& entry : entries) {
      const bool is_folder = entry.key.empty() || entry.key.ends_with('/');
      files_then_deepest_folders[is_folder ? std::ranges::count(entry.key, '/') : INT64_MAX].push_back(
          folder + entry.key);
    }
    for (const auto& [depth, locations] : files_then_deepest_folders) remove_all(locations);
    // There a listing also leaves out the folder itself, unless it is empty.
    if (!entries.empty() && !files_then_deepest_folders.contains(0)) remove_directory_if_empty(folder);
  }

  bool remove_directory_if_empty(const std::string& location) override {
    if (is_local(location)) return local_->remove_directory_if_empty(location);
    const std::vector<ObjectEntry> entries = entries_of(as_folder(location), false, 2);
    if (entries.size() != 1 || !entries.front().key.empty()) return false;
    remove(as_folder(location));
    return true;
  }

  std::vector<DirectoryEntry> list(const std::string& location) override {
    if (is_local(location)) return local_->list(location);
    std::vector<DirectoryEntry> children;
    for (const ObjectEntry& entry : entries_of(as_folder(location), false)) {
      if (entry.key.empty() || entry.key == "/") continue;
      children.push_back({std::string(without_trailing_slashes(entry.key)), entry.key.ends_with('/'),
                          entry.size, entry.modified_ms});
    }
    return children;
  }

  std::vector<ListedFile> list_tree(const std::string& location) override {
    if (is_local(location)) return local_->list_tree(location);
    const std::string folder = as_folder(location);
    std::vector<ListedFile> files;
    for (const ObjectEntry& entry : entries_of(folder, true)) {
      if (!entry.key.empty() && !entry.key.ends_with('/'))
        files.push_back({folder + entry.key, entry.size, entry.modified_ms});
    }
    return files;
  }

 private:
  /// With keys that are relative to the folder. It stops at the page that reaches `enough`.
  std::vector<ObjectEntry> entries_of(const std::string& folder, bool is_recursive,
                                      size_t enough = SIZE_MAX) {
    std::vector<ObjectEntry> entries;
    std::string token;
    do {
      stores_->run("list", folder, [&](ObjectStore& store, const ObjectPath& prefix) {
        ObjectPage page = store.list(prefix, is_recursive, token);
        if (!token.empty() && page.next_token == token) throw IoError("the server repeats one page");
        for (ObjectEntry& entry : page.entries) {
          // A key from elsewhere must never reach code that removes files.
          if (!entry.key.starts_with(prefix.key)) continue;
          entry.key.erase(0, prefix.key.size());
          entries.push_back(std::move(entry));
        }
        token = std::move(page.next_token);
      });
    } while (!token.empty() && entries.size() < enough);
    return entries;
  }

  void remove_in_batches(std::span<const std::string> locations, size_t batch_size) {
    constexpr int kFailuresOfAnOutage = 16;
    std::mutex mutex;
    std::exception_ptr first_failure;
    std::atomic<int> failures = 0;
    parallel_for_files(locations.front(), (locations.size() + batch_size - 1) / batch_size,
                       [&](size_t batch) {
                         if (failures >= kFailuresOfAnOutage) return;
                         const auto rest = locations.subspan(batch * batch_size);
                         try {
                           remove_batch(rest.first(std::min(batch_size, rest.size())));
                         } catch (const Error& error) {
                           // A store that does not delete may still have to tag each object.
                           if (dynamic_cast<const UnsupportedError*>(&error) == nullptr) ++failures;
                           const std::scoped_lock lock(mutex);
                           if (!first_failure) first_failure = std::current_exception();
                         }
                       });
    if (first_failure) std::rethrow_exception(first_failure);
  }

  void remove_batch(std::span<const std::string> locations) {
    std::vector<std::string> keys;
    for (const std::string& location : locations) keys.push_back(object_path(location).key);
    stores_->run(keys.size() == 1 ? "remove" : formatted("remove {} files, among them", keys.size()),
                 locations.front(),
                 [&](ObjectStore& store, const ObjectPath& bucket) { store.remove(bucket, keys); });
  }

  std::shared_ptr<FileIO> local_ = local_file_io();
  std::shared_ptr<StoreSource> stores_;
  std::shared_ptr<MetadataCache> cache_;
  std::shared_ptr<const DiskCache> disk_;
};

}  // namespace

CacheBypass::CacheBypass() { ++cache_bypasses; }

CacheBypass::~CacheBypass() { --cache_bypasses; }

std::shared_ptr<FileIO> make_object_file_io(std::shared_ptr<StoreSource> stores, ObjectCaches caches) {
  return std::make_shared<ObjectFileIO>(std::move(stores), std::move(caches));
}

}  // namespace bergy
