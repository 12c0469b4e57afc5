#include "base/files/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>

#include "bergy/error.h"

namespace bergy {
namespace {

class SpooledInput final : public InputFile {
 public:
  SpooledInput(std::shared_ptr<posix::Descriptor> spool, ByteRange range)
      : spool_(std::move(spool)), range_(range) {}

  int64_t size() override { return range_.size; }
  void read_at(int64_t offset, std::span<char> out) override {
    if (offset < 0 || std::ssize(out) > range_.size - offset)
      throw CorruptFileError("the file ends too early");
    if (pread(spool_->get(), out.data(), out.size(), range_.offset + offset) != std::ssize(out))
      posix::fail("read", "a temporary file");
  }

 private:
  std::shared_ptr<posix::Descriptor> spool_;
  ByteRange range_;
};

}  // namespace

posix::Descriptor make_temporary_file() {
  std::string path = (std::filesystem::temp_directory_path() / "bergy-input-XXXXXX").string();
  posix::Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.is_open()) posix::fail("create", path);
  unlink(path.c_str());
  return file;
}

std::shared_ptr<InputFile> spool(std::string_view bytes) {
  // A full file is let go, so that its room comes back although later copies live on.
  constexpr int64_t kFullBytes = int64_t{256} << 20;
  static std::mutex mutex;
  static std::weak_ptr<posix::Descriptor> newest;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<posix::Descriptor> shared = newest.lock();
  if (!shared || lseek(shared->get(), 0, SEEK_CUR) > kFullBytes)
    newest = shared = std::make_shared<posix::Descriptor>(make_temporary_file());
  const int64_t offset = lseek(shared->get(), 0, SEEK_CUR);
  posix::write_fully(*shared, bytes, "a temporary file");
  return std::make_shared<SpooledInput>(std::move(shared), ByteRange{offset, std::ssize(bytes)});
}

std::shared_ptr<InputFile> spool_pieces(const std::function<void(const ByteSink&)>& write) {
  constexpr size_t kMostHeldBytes = size_t{1} << 20;
  std::string held;
  int64_t size = 0;
  std::shared_ptr<posix::Descriptor> own_file;
  write([&](std::string_view bytes) {
    size += std::ssize(bytes);
    if (held.append(bytes).size() < kMostHeldBytes) return;
    if (!own_file) own_file = std::make_shared<posix::Descriptor>(make_temporary_file());
    posix::write_fully(*own_file, held, "a temporary file");
    held.clear();
  });
  if (!own_file) return spool(held);
  posix::write_fully(*own_file, held, "a temporary file");
  return std::make_shared<SpooledInput>(std::move(own_file), ByteRange{0, size});
}

}  // namespace bergy
