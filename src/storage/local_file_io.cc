// Serves FileIO from the local disk, with atomic publishing and syncs that survive a crash.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/files/paths.h"
#include "base/files/posix.h"
#include "base/formatted.h"
#include "base/random.h"
#include "base/time/clock.h"
#include "bergy/error.h"
#include "bergy/storage/file_io.h"

namespace bergy {
namespace {

constexpr size_t kWriteBufferBytes = size_t{32} << 10;

/// Empty for a file that changed so lately that another change could get the same time.
std::string version_of(const struct stat& status) {
  const timespec& changed = status.st_ctim;
  // Linux's clock for files ticks at least every 10 ms. Some file systems keep only even seconds.
  const int64_t tick_ms = changed.tv_nsec == 0 ? 2000 : 10;
  if (now_ms() - ((changed.tv_sec * 1000) + (changed.tv_nsec / 1'000'000)) <= 2 * tick_ms) return {};
  return formatted("{}:{}:{}.{}", status.st_dev, status.st_ino, changed.tv_sec, changed.tv_nsec);
}

class LocalInputFile final : public InputFile {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  explicit LocalInputFile(std::string path)
      : path_(std::move(path)), file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status{};
    if (!file_.is_open() || ::fstat(file_.get(), &status) != 0) {
      posix::fail("read", path_, errno == ENOTDIR ? ENOENT : errno);
    }
    if (!S_ISREG(status.st_mode)) throw IoError(formatted("cannot read {}: it is not a file", path_));
    size_ = status.st_size;
    version_ = version_of(status);
  }

  int64_t size() override { return size_; }
  std::string version() override { return version_; }

  void read_at(int64_t offset, std::span<char> out) override {
    while (!out.empty()) {
      const ssize_t count = offset < 0 ? 0 : ::pread(file_.get(), out.data(), out.size(), offset);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) posix::fail("read", path_);
      if (count == 0) {
        throw CorruptFileError(formatted("{} is truncated: it has {} bytes, but {} are needed at offset {}",
                                         path_, size_, out.size(), offset));
      }
      out = out.subspan(static_cast<size_t>(count));
      offset += count;
    }
  }

 private:
  std::string path_;
  posix::Descriptor file_;
  int64_t size_ = 0;
  std::string version_;
};

class LocalOutputFile final : public OutputFile {
 public:
  explicit LocalOutputFile(std::string path) : path_(std::move(path)), file_(posix::create_file(path_)) {}
  ~LocalOutputFile() override {
    if (!closed_) ::unlink(path_.c_str());
  }

  void write(std::string_view bytes) override {
    if (buffer_.size() + bytes.size() > kWriteBufferBytes) flush();
    if (bytes.size() > kWriteBufferBytes) {
      posix::write_fully(file_, bytes, path_);
    } else {
      buffer_ += bytes;
    }
    // The disk then works beside the writer, and the sync at the commit is short.
    constexpr size_t kWritebackBytes = size_t{8} << 20;
    bytes_since_writeback_ += bytes.size();
    if (bytes_since_writeback_ < kWritebackBytes) return;
    bytes_since_writeback_ = 0;
    posix::start_writeback(file_);
  }

  void close() override {
    if (closed_) return;
    flush();
    posix::start_writeback(file_);
    if (::close(file_.release()) != 0) posix::fail("write", path_);
    closed_ = true;
  }

 private:
  void flush() {
    posix::write_fully(file_, buffer_, path_);
    buffer_.clear();
  }

  std::string path_;
  posix::Descriptor file_;
  std::string buffer_;
  size_t bytes_since_writeback_ = 0;
  bool closed_ = false;
};

/// A complete file under a hidden name beside `target`, which is gone afterwards unless it was renamed.
class TemporaryFile {
 public:
  TemporaryFile(const std::string& target, std::string_view bytes)
      : path_(formatted("{}/.{}.tmp", parent_of(target), random_uuid())) {
    LocalOutputFile file(path_);
    file.write(bytes);
    file.close();
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { ::unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

class LocalFileIO final : public FileIO {
 public:
  std::unique_ptr<InputFile> open(const std::string& location,
                                  std::optional<int64_t> /*size_hint*/) override {
    return std::make_unique<LocalInputFile>(local_path(location));
  }

  std::unique_ptr<OutputFile> create(const std::string& location) override {
    return std::make_unique<LocalOutputFile>(local_path(location));
  }

  void sync(std::span<const std::string> locations, const std::string& root) override {
    const std::string top = root.empty() ? "/" : absolute_location(root);
    std::vector<std::string> files;
    std::set<std::string> folders;
    for (const std::string& location : locations) {
      const std::string path = absolute_location(location);
      // With a slash at the end it is a folder, whose removed entries must stay away. It may be gone itself.
      const bool is_folder = location.ends_with('/');
      if (!is_folder) files.push_back(path);
      std::string_view folder = is_folder ? std::string_view(path) : parent_of(path);
      while (is_folder && !folder.empty() && !exists(std::string(folder))) folder = parent_of(folder);
      while (!folder.empty() && folders.emplace(folder).second && folder != top) folder = parent_of(folder);
    }
    posix::sync_paths(files, std::vector(folders.begin(), folders.end()));
  }

  bool publish_if_absent(const std::string& location, std::string_view bytes) override {
    const std::string path = absolute_location(location);
    const std::string folder(parent_of(path));
    const std::vector<std::string> changed_folders = posix::make_directories(folder);
    const TemporaryFile temporary(path, bytes);
    posix::sync_paths({&temporary.path(), 1}, changed_folders);
    if (!posix::rename_without_replacing(temporary.path(), path)) return false;
    try {
      posix::sync_paths({}, {&folder, 1});
    } catch (const Error& error) {
      throw CommitUnknownError(
          formatted("{} is written, but may not survive a crash: {}", path, error.what()));
    }
    return true;
  }

  void replace(const std::string& location, std::string_view bytes) override {
    const std::string path = absolute_location(location);
    const TemporaryFile temporary(path, bytes);
    if (::rename(temporary.path().c_str(), path.c_str()) != 0) posix::fail("replace", path);
  }

  bool exists(const std::string& location) override {
    const std::string path = local_path(location);
    if (::access(path.c_str(), F_OK) == 0) return true;
    if (!means_absent(errno)) posix::fail("look for", path);
    return false;
  }

  void remove(const std::string& location) override {
    const std::string path = local_path(location);
    if (::unlink(path.c_str()) != 0 && !means_absent(errno)) posix::fail("remove", path);
  }

  void create_directory(const std::string& location) override {
    posix::sync_paths({}, posix::make_directories(absolute_location(location)));
  }

  void remove_tree(const std::string& location) override {
    const std::string path = local_path(location);
    std::error_code error;
    std::filesystem::remove_all(path, error);
    if (error && !means_absent(error.value())) posix::fail("remove", path, error.value());
  }

  bool remove_directory_if_empty(const std::string& location) override {
    return ::rmdir(local_path(location).c_str()) == 0;
  }

  std::vector<DirectoryEntry> list(const std::string& location) override {
    const std::string path = local_path(location);
    std::vector<DirectoryEntry> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator it(path, error), end; !error && it != end; it.increment(error)) {
      std::error_code vanished;
      entries.push_back({.name = std::string(file_name_of(it->path().native())),
                         .is_directory = it->is_directory(vanished)});
    }
    if (error && !means_absent(error.value())) posix::fail("list", path, error.value());
    return entries;
  }

  std::vector<ListedFile> list_tree(const std::string& location) override {
    std::vector<ListedFile> files;
    std::vector<std::string> folders{std::string(without_trailing_slashes(location))};
    while (!folders.empty()) {
      const std::string folder = std::move(folders.back());
      folders.pop_back();
      for (const DirectoryEntry& entry : list(folder)) {
        std::string child = folder + "/" + entry.name;
        struct stat status{};
        if (::lstat(local_path(child).c_str(), &status) != 0) {
          if (!means_absent(errno)) posix::fail("list", child);
        } else if (S_ISDIR(status.st_mode)) {
          folders.push_back(std::move(child));
        } else if (!entry.is_directory) {
          const int64_t modified_ms = (status.st_mtim.tv_sec * 1000) + (status.st_mtim.tv_nsec / 1'000'000);
          files.push_back({std::move(child), status.st_size, modified_ms});
        }
      }
    }
    return files;
  }

 private:
  static bool means_absent(int code) { return code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG; }
};

}  // namespace

std::shared_ptr<FileIO> local_file_io() {
  static const std::shared_ptr<FileIO> io = std::make_shared<LocalFileIO>();
  return io;
}

}  // namespace bergy
