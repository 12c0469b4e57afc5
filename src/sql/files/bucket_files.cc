#include "sql/files/bucket_files.h"

#include <utility>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/storage/caching.h"
#include "bergy/storage/file_io.h"
#include "bergy/storage/file_patterns.h"

namespace bergy::sql {

std::shared_ptr<FileIO> BucketFiles::io() {
  const std::scoped_lock lock(mutex_);
  if (!io_) io_ = for_plain_files(storage_());
  return io_;
}

std::vector<ListedFile> BucketFiles::find(const std::string& pattern) {
  std::vector<ListedFile> files = find_matches(*io(), pattern);
  const std::scoped_lock lock(mutex_);
  for (const ListedFile& file : files) listed_[file.location] = file;
  return files;
}

ListedFile BucketFiles::listing_of(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  const auto found = listed_.find(location);
  return found != listed_.end() ? found->second : ListedFile();
}

std::unique_ptr<InputFile> BucketFiles::open(const std::string& location) {
  // Parquet is read from its footer, and then only in part.
  auto file = location.ends_with(".parquet") ? io()->open(location, listing_of(location).size)
                                             : open_from_start(*io(), location);
  const std::string version = file->version();
  const std::scoped_lock lock(mutex_);
  if (versions_.try_emplace(location, version).first->second != version)
    throw IoError(formatted("{} was replaced while it was being read", location));
  return file;
}

std::shared_ptr<BucketFiles::Upload> BucketFiles::create(const std::string& location) {
  auto upload = std::make_shared<Upload>();
  upload->location = location;
  upload->file = io()->create(location);
  const std::scoped_lock lock(mutex_);
  return uploads_[location] = upload;
}

void BucketFiles::publish(Upload& upload) {
  if (!upload.file) return;
  std::exchange(upload.file, nullptr)->close();
  const std::scoped_lock lock(mutex_);
  uploads_.erase(upload.location);
}

void BucketFiles::publish_released() {
  publish_where([](Upload& upload) { return upload.is_released.exchange(false); });
}

void BucketFiles::publish_all() {
  publish_where([](Upload&) { return true; });
}

void BucketFiles::publish_where(const std::function<bool(Upload&)>& claim) {
  std::vector<std::shared_ptr<Upload>> whole;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [location, upload] : uploads_) {
      if (claim(*upload)) whole.push_back(upload);
    }
  }
  for (const auto& upload : whole) publish(*upload);
}

void BucketFiles::end_statement() noexcept {
  const std::scoped_lock lock(mutex_);
  uploads_.clear();
  versions_.clear();
  listed_.clear();
  io_.reset();
}

}  // namespace bergy::sql
