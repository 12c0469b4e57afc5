#include "base/files/posix.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "bergy/error.h"

namespace bergy::posix {
namespace {

// Threads that wait for the disk, not for a core.
constexpr size_t kMaxSyncThreads = 16;
// Another process may remove an empty folder between our making it and using it.
constexpr int kCreateAttempts = 10;

void sync_path(const std::string& path, bool is_folder) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.is_open() && ::fsync(file.get()) == 0) return;
  // We made no entry in a folder that we may not read, and some file systems cannot sync folders.
  const bool harmless = is_folder && (errno == EACCES || errno == EINVAL || errno == EROFS);
  if (!harmless) fail("sync", path);
}

}  // namespace

void fail(std::string_view verb, const std::string& path, int code) {
  const std::string message =
      formatted("cannot {} {}: {}", verb, path, std::generic_category().message(code));
  if (code == ENOENT) throw NotFoundError(message);
  if (code == EEXIST) throw AlreadyExistsError(message);
  throw IoError(message);
}

Descriptor::~Descriptor() {
  if (is_open()) ::close(descriptor_);
}

Descriptor create_file(const std::string& path) {
  for (int attempt = 1;; ++attempt) {
    Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.is_open()) return file;
    if (errno != ENOENT || attempt == kCreateAttempts) fail("create", path);
    make_directories(std::string(parent_of(path)));
  }
}

void write_fully(const Descriptor& file, std::string_view bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail("write", path);
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void start_writeback([[maybe_unused]] const Descriptor& file) {
#ifdef __linux__
  ::sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
}

std::vector<std::string> make_directories(const std::string& path) {
  std::vector<std::string> changed;
  if (path.empty()) return changed;
  const std::string parent(parent_of(path));
  for (int attempt = 1; ::mkdir(path.c_str(), 0777) != 0; ++attempt) {
    if (errno == EEXIST) return changed;
    if (errno != ENOENT || attempt == kCreateAttempts) fail("create the folder", path);
    changed = make_directories(parent);
  }
  changed.push_back(parent.empty() ? "." : parent);
  return changed;
}

bool rename_without_replacing(const std::string& from, const std::string& to) {
#ifdef __linux__
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno == EEXIST) return false;
  if (errno != EINVAL && errno != ENOSYS) fail("create", to);
#endif
  const int code = ::link(from.c_str(), to.c_str()) == 0 ? 0 : errno;
  // Over NFS a link that was made can report failure; the link count tells the truth.
  struct stat status{};
  if (code == 0 || (::stat(from.c_str(), &status) == 0 && status.st_nlink == 2)) {
    ::unlink(from.c_str());
    return true;
  }
  if (code != EEXIST) fail("create", to, code);
  return false;
}

void sync_paths(std::span<const std::string> files, std::span<const std::string> folders) {
  // Also for cancelled work, which may be finishing a commit.
  const CancelScope uninterrupted(static_cast<const CancelScope*>(nullptr));
  parallel_waits(kMaxSyncThreads, files.size() + folders.size(), [&](size_t i) {
    const bool is_folder = i >= files.size();
    sync_path(is_folder ? folders[i - files.size()] : files[i], is_folder);
  });
}

}  // namespace bergy::posix
