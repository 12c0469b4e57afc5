// The system calls behind the local FileIO, with errors as exceptions.
#pragma once

#include <cerrno>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bergy::posix {

/// Throws "cannot `verb` `path`: cause", as the error type that fits the code.
[[noreturn]] void fail(std::string_view verb, const std::string& path, int code = errno);

/// Owns a file descriptor, which is negative if opening failed.
class Descriptor {
 public:
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(other.release()) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  bool is_open() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
};

/// Makes missing folders, and never opens a file that exists.
Descriptor create_file(const std::string& path);
void write_fully(const Descriptor& file, std::string_view bytes, const std::string& path);
/// Asks the kernel to start writing the file out, so that a later sync has little to wait for.
void start_writeback(const Descriptor& file);

/// Gives the folders that got a new entry.
std::vector<std::string> make_directories(const std::string& path);
/// False if `to` exists.
bool rename_without_replacing(const std::string& from, const std::string& to);

/// Syncs files and folders side by side, so that the file system commits many in one journal write.
void sync_paths(std::span<const std::string> files, std::span<const std::string> folders);

}  // namespace bergy::posix
