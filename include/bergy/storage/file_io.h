// The interface through which all files are read, written, listed and removed, wherever they lie.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bergy {

class KeyService;

struct ByteRange {
  int64_t offset = 0;
  int64_t size = 0;

  int64_t end() const { return offset + size; }
};

/// Keeps fetched bytes in memory for as long as it lives.
using Prefetched = std::shared_ptr<const void>;

/// Any number of threads may read at once.
class InputFile {
 public:
  virtual ~InputFile() = default;
  /// The true size, whatever a manifest recorded.
  virtual int64_t size() = 0;
  /// Fills `out`, or throws CorruptFileError if the file ends first.
  virtual void read_at(int64_t offset, std::span<char> out) = 0;
  /// Whether a read waits on a network, so that `prefetch` pays.
  virtual bool is_remote() const { return false; }
  /// Changes whenever an object is replaced; empty if the store does not say.
  virtual std::string version() { return {}; }
  /// Starts to fetch ranges that will be read soon. A failure is reported by the read.
  [[nodiscard]] virtual Prefetched prefetch(std::span<const ByteRange> /*ranges*/) { return nullptr; }
};

/// One thread at a time. Destroying it without `close` removes the file.
class OutputFile {
 public:
  virtual ~OutputFile() = default;
  virtual void write(std::string_view bytes) = 0;
  /// The file is complete and can be read. It survives a crash only after FileIO::sync, which commits call.
  virtual void close() = 0;
};

struct DirectoryEntry {
  std::string name;
  bool is_directory = false;
  /// Of an object. A local folder's listing does not say.
  int64_t size = 0;
  int64_t modified_ms = 0;
};

struct ListedFile {
  std::string location;
  int64_t size = 0;
  int64_t modified_ms = 0;
};

/// All access to a table's files. Locations are literal: nothing in them is decoded.
/// Safe to share between threads. Errors name the location; a missing file is a NotFoundError.
class FileIO {
 public:
  virtual ~FileIO() = default;

  /// `size_hint` is the size that a manifest recorded, which may be wrong.
  virtual std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) = 0;
  /// Makes missing folders. The name must be new: a local file that has it is an AlreadyExistsError.
  virtual std::unique_ptr<OutputFile> create(const std::string& location) = 0;
  /// Makes closed files survive a crash, with their names in each folder up to `root`. One call for many
  /// files costs far less than a call for each. A location with a slash at the end is a folder, which may be
  /// gone: what was added to it or removed from it stays so.
  virtual void sync(std::span<const std::string> locations, const std::string& root) = 0;
  /// Makes the whole file appear at once, durably, unless the name is taken; then it returns false.
  /// Throws CommitUnknownError if it appeared, or may have, but is not known to be durable.
  virtual bool publish_if_absent(const std::string& location, std::string_view bytes) = 0;
  /// Makes the whole file appear at once, over any that is there. A crash may undo it.
  virtual void replace(const std::string& location, std::string_view bytes) = 0;
  /// With a slash at the end, it asks for a folder.
  virtual bool exists(const std::string& location) = 0;
  /// A missing file is no error.
  virtual void remove(const std::string& location) = 0;
  /// Tries every one, and then throws the first failure.
  virtual void remove_all(std::span<const std::string> locations);
  /// With its missing parents.
  virtual void create_directory(const std::string& location) = 0;
  /// Removes a folder and all that it holds, but not what links in it point to.
  virtual void remove_tree(const std::string& location) = 0;
  /// Does nothing, and returns false, unless the folder is there and empty.
  virtual bool remove_directory_if_empty(const std::string& location) = 0;
  /// What lies directly in the folder; nothing if it is missing.
  virtual std::vector<DirectoryEntry> list(const std::string& location) = 0;
  /// Every file at any depth, spelt as `location` and what follows it. Links to folders are not followed.
  virtual std::vector<ListedFile> list_tree(const std::string& location) = 0;
  /// For the encrypted tables in this storage; null if there is none. See bergy/encryption.h.
  virtual std::shared_ptr<KeyService> key_service() { return nullptr; }

  std::string read_all(const std::string& location, std::optional<int64_t> size_hint = std::nullopt);
  void write_all(const std::string& location, std::string_view bytes);
};

/// Opens a file that will mostly be read from its start to its end, as text is. While one part of an object
/// is read, the next few are fetched, so memory does not grow with its size.
std::unique_ptr<InputFile> open_from_start(FileIO& io, const std::string& location);

/// For `/x`, `file:/x` and `file:///x`. Any other scheme is an UnsupportedError.
std::shared_ptr<FileIO> local_file_io();

}  // namespace bergy
