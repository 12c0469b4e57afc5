#include "storage/objects/disk_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <set>
#include <vector>

#include "base/bytes/fingerprint.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/warnings.h"
#include "base/shortcuts.h"
#include "bergy/error.h"

namespace bergy {
namespace {

using posix::Descriptor;

constexpr int64_t kUsualCacheBytes = int64_t{4} << 30;
constexpr std::string_view kCopySuffix = ".blocks";

/// The length of this file, in units of a page, is at least what the copies take. Appending to it is atomic,
/// so processes keep one total without a lock, and none lists the folder until that total is too high.
constexpr const char* kTallyFile = "tally";
constexpr int64_t kPageBytes = 4096;
/// A write touches part of a page at each end of its bytes and of their checksums, and the file's first page.
constexpr int64_t kPartPagesOfAWrite = 5;

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Empty for a user without a home.
std::string usual_cache_directory() {
  if (const std::string caches = from_environment("XDG_CACHE_HOME"); caches.starts_with('/'))
    return caches + "/bergy";
  const std::string home = from_environment("HOME");
  return home.starts_with('/') ? home + "/.cache/bergy" : "";
}

struct KnownFolders {
  static KnownFolders& get() {
    static KnownFolders known;
    return known;
  }

  std::mutex mutex;
  std::set<std::string> folders;
};

/// Not open unless it is this user's alone. Anyone else could read the copies, or forge them.
Descriptor open_private_folder(const std::string& path) {
  Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  const bool is_private = folder.is_open() && ::fstat(folder.get(), &status) == 0 &&
                          status.st_uid == ::geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
  return is_private ? std::move(folder) : Descriptor(-1);
}

/// With its missing parents. A failure shows when it is opened.
void make_private_folder(const std::filesystem::path& path) {
  if (::mkdir(path.c_str(), S_IRWXU) == 0 || errno != ENOENT || !path.has_relative_path()) return;
  make_private_folder(path.parent_path());
  ::mkdir(path.c_str(), S_IRWXU);
}

Descriptor open_in(const Descriptor& folder, const char* name, int flags) {
  if (!folder.is_open()) return Descriptor(-1);
  return Descriptor(::openat(folder.get(), name, flags | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

int64_t length_of(const Descriptor& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 ? status.st_size : 0;
}

/// The kernel kills a process that writes beyond its limit on a file's size.
bool may_write_up_to(int64_t end) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(end) <= limit.rlim_cur;
}

/// Spills and tables need the disk more, so its last gibibyte, or tenth, is left to them.
bool disk_has_room(const Descriptor& folder, int64_t bytes) {
  struct statvfs disk{};
  if (::fstatvfs(folder.get(), &disk) != 0) return false;
  const uint64_t spare = std::min<uint64_t>(uint64_t{1} << 30, disk.f_blocks * disk.f_frsize / 10);
  return disk.f_bavail * disk.f_frsize >= spare + static_cast<uint64_t>(bytes);
}

struct StoredCopy {
  std::string path;
  int64_t bytes = 0;
  std::pair<int64_t, int64_t> time;
};

std::vector<StoredCopy> copies_in(const std::string& folder) {
  std::vector<StoredCopy> copies;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string& path = entry->path().native();
    struct stat status{};
    if (path.ends_with(kCopySuffix) && ::lstat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid())
      copies.push_back({path, status.st_blocks * 512, {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
  }
  return copies;
}

struct Remains {
  int64_t bytes = 0;
  size_t files = 0;
};

/// Removes the copies that were used longest ago, until they take less than `bytes`.
Remains shrink_below(const std::string& folder, int64_t bytes) {
  std::vector<StoredCopy> copies = copies_in(folder);
  std::ranges::sort(copies, {}, &StoredCopy::time);
  Remains remains{.files = copies.size()};
  for (const StoredCopy& copy : copies) remains.bytes += copy.bytes;
  for (const StoredCopy& copy : copies) {
    if (remains.bytes < bytes) break;
    if (::unlink(copy.path.c_str()) != 0 && errno != ENOENT) continue;
    remains.bytes -= copy.bytes;
    --remains.files;
  }
  return remains;
}

}  // namespace

std::shared_ptr<const DiskCache> DiskCache::from(const Properties& properties) {
  Properties settings = properties;
  const auto name_of = [&](const char* property, const char* variable) {
    if (first_property(properties, {property})) return property;
    if (const std::string value = from_environment(variable); !value.empty()) settings[variable] = value;
    return variable;
  };
  const char* size = name_of("bergy.disk-cache.max-total-bytes", "BERGY_DISK_CACHE_MAX_TOTAL_BYTES");
  const char* place = name_of("bergy.disk-cache.directory", "BERGY_DISK_CACHE_DIRECTORY");
  const int64_t capacity = integer_property(settings, size, kUsualCacheBytes);
  const std::string directory = string_property(settings, place, usual_cache_directory());
  if (directory.empty()) return std::make_shared<const DiskCache>("", 0);
  if (!directory.starts_with('/'))
    throw InvalidInputError(formatted("{} is '{}'; give a local folder's absolute path", place, directory));

  // The directory may be one that users share, or that holds other things.
  const std::string folder = formatted("{}/remote-files-{}", directory, ::geteuid());
  KnownFolders& known = KnownFolders::get();
  const std::scoped_lock lock(known.mutex);
  known.folders.insert(folder);
  return std::make_shared<const DiskCache>(folder, capacity);
}

void DiskCache::clear_all() {
  KnownFolders& known = KnownFolders::get();
  std::unique_lock lock(known.mutex);
  const std::set<std::string> folders = known.folders;
  lock.unlock();
  for (const std::string& folder : folders) {
    if (shrink_below(folder, 0).files > 0)
      warn(formatted("cannot empty the disk cache, which may hold copies of any rows; remove {}", folder));
  }
}

bool DiskCache::is_on() const { return capacity_ > 0 && is_enabled(Shortcut::kDiskCache); }

std::string DiskCache::name_for(std::string_view key) {
  const Fingerprint hash = fingerprint(key);
  return formatted("{:016x}{:016x}{}", hash.high, hash.low, kCopySuffix);
}

Descriptor DiskCache::open(const std::string& name) const {
  return open_in(open_private_folder(folder_), name.c_str(), O_RDONLY);
}

Descriptor DiskCache::open_to_add(const std::string& name, int64_t bytes, int64_t end) const {
  if (bytes > capacity_ || !may_write_up_to(end)) return Descriptor(-1);
  make_private_folder(folder_);
  const Descriptor folder = open_private_folder(folder_);
  if (!folder.is_open() || !disk_has_room(folder, bytes)) return Descriptor(-1);
  return open_in(folder, name.c_str(), O_RDWR | O_CREAT);
}

void DiskCache::count_added(int64_t bytes) const {
  const Descriptor tally = open_in(open_private_folder(folder_), kTallyFile, O_WRONLY | O_CREAT | O_APPEND);
  if (!tally.is_open()) return;
  const int64_t before = length_of(tally);
  const std::string marks((bytes / kPageBytes) + kPartPagesOfAWrite, '\0');
  const bool is_counted = may_write_up_to(before + std::ssize(marks)) &&
                          ::write(tally.get(), marks.data(), marks.size()) == std::ssize(marks);
  // An empty tally is new, and may have been removed from among copies.
  bool must_count = !is_counted || before == 0;
  // Whoever holds the lock looks at the total again after letting go, and so answers for what others add.
  while ((must_count || length_of(tally) > capacity_ / kPageBytes) &&
         ::flock(tally.get(), LOCK_EX | LOCK_NB) == 0) {
    const int64_t listed_at = length_of(tally);
    // A fifth is freed, so that the next listing is far off.
    const int64_t left = shrink_below(folder_, capacity_ / 5 * 4).bytes;
    const int64_t pages = (left / kPageBytes) + std::max<int64_t>(length_of(tally) - listed_at, 0);
    const bool is_stored = may_write_up_to(pages) && ::ftruncate(tally.get(), pages) == 0;
    ::flock(tally.get(), LOCK_UN);
    if (!is_stored || left > capacity_) return;
    must_count = false;
  }
}

void DiskCache::remove(const std::string& name) const {
  if (const Descriptor folder = open_private_folder(folder_); folder.is_open())
    ::unlinkat(folder.get(), name.c_str(), 0);
}

}  // namespace bergy
