#include "bergy/storage/caching.h"

#include <utility>

#include "bergy/storage/forwarding_file_io.h"
#include "storage/objects/disk_cache.h"
#include "storage/objects/object_file_io.h"

namespace bergy {
namespace {

class PlainFileIO : public ForwardingFileIO {
 public:
  explicit PlainFileIO(std::shared_ptr<FileIO> io) : ForwardingFileIO(io), io_(std::move(io)) {}

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    const CacheBypass bypass;
    return io_->open(location, size_hint);
  }
  void remove_all(std::span<const std::string> locations) override { io_->remove_all(locations); }

 private:
  std::shared_ptr<FileIO> io_;
};

class VersionlessInput final : public InputFile {
 public:
  explicit VersionlessInput(std::unique_ptr<InputFile> file) : file_(std::move(file)) {}

  int64_t size() override { return file_->size(); }
  void read_at(int64_t offset, std::span<char> out) override { file_->read_at(offset, out); }
  bool is_remote() const override { return file_->is_remote(); }
  Prefetched prefetch(std::span<const ByteRange> ranges) override { return file_->prefetch(ranges); }

 private:
  std::unique_ptr<InputFile> file_;
};

class UncachedFileIO final : public PlainFileIO {
 public:
  using PlainFileIO::PlainFileIO;

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    return std::make_unique<VersionlessInput>(PlainFileIO::open(location, size_hint));
  }
};

}  // namespace

std::shared_ptr<FileIO> for_plain_files(std::shared_ptr<FileIO> io) {
  return std::make_shared<PlainFileIO>(std::move(io));
}

std::shared_ptr<FileIO> uncached(std::shared_ptr<FileIO> io) {
  return std::make_shared<UncachedFileIO>(std::move(io));
}

void clear_disk_caches() { DiskCache::clear_all(); }

}  // namespace bergy
