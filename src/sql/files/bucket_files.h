// Tracks the objects that a statement reads and writes, and publishes each only when it is whole.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "bergy/storage/file_io.h"

namespace bergy::sql {

/// The plain objects that one statement reads and writes. Safe to share between threads.
class BucketFiles {
 public:
  /// An object that is being written. Nothing of it is visible before `publish`.
  struct Upload {
    std::string location;
    /// Null once it is published or dropped.
    std::unique_ptr<OutputFile> file;
    /// Its writer has let go of it.
    std::atomic<bool> is_released = false;
  };

  /// `storage` is asked once for each statement that needs it.
  explicit BucketFiles(std::function<std::shared_ptr<FileIO>()> storage) : storage_(std::move(storage)) {}

  std::shared_ptr<FileIO> io();
  std::vector<ListedFile> find(const std::string& pattern);
  /// What `find` learnt of the object; zeros if it has not met it.
  ListedFile listing_of(const std::string& location);
  /// Throws IoError if the statement has seen another version of it.
  std::unique_ptr<InputFile> open(const std::string& location);

  std::shared_ptr<Upload> create(const std::string& location);
  void publish(Upload& upload);

  /// DuckDB lets go of a compressed file without closing it, whether it is whole or not. So those are
  /// published once the statement is known to be going well.
  void publish_released();
  void publish_all();
  /// Drops what is unpublished, which leaves an older object of that name as it was.
  void end_statement() noexcept;

 private:
  void publish_where(const std::function<bool(Upload&)>& claim);

  std::function<std::shared_ptr<FileIO>()> storage_;
  std::mutex mutex_;
  std::shared_ptr<FileIO> io_;
  std::map<std::string, ListedFile> listed_;
  std::map<std::string, std::string> versions_;
  std::map<std::string, std::shared_ptr<Upload>> uploads_;
};

}  // namespace bergy::sql
