#include "base/files/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>

#include "base/bytes/ciphers.h"
#include "base/files/posix.h"
#include "bergy/error.h"

namespace bergy {
namespace {

posix::Descriptor make_temporary_file() {
  std::string path = (std::filesystem::temp_directory_path() / "bergy-input-XXXXXX").string();
  posix::Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.is_open()) posix::fail("create", path);
  unlink(path.c_str());
  return file;
}

/// A file with no name. It is encrypted, since its rows may be bound for an encrypted table.
class SpoolFile {
 public:
  int64_t size() const { return size_; }
  /// A forked child shares the file and its key, and so must not write to it.
  bool is_ours() const { return maker_ == getpid(); }

  /// One thread at a time.
  ByteRange append(std::string bytes) {
    // A write that failed may have left bytes, whose place is not used again.
    const ByteRange range{lseek(file_.get(), 0, SEEK_CUR), std::ssize(bytes)};
    cipher_.apply(range.offset, bytes);
    posix::write_fully(file_, bytes, "a temporary file");
    size_ = range.end();
    return range;
  }

  void read_at(int64_t offset, std::span<char> out) const {
    if (pread(file_.get(), out.data(), out.size(), offset) != std::ssize(out))
      posix::fail("read", "a temporary file");
    cipher_.apply(offset, out);
  }

 private:
  posix::Descriptor file_ = make_temporary_file();
  ScratchCipher cipher_;
  pid_t maker_ = getpid();
  int64_t size_ = 0;
};

class SpooledInput final : public InputFile {
 public:
  SpooledInput(std::shared_ptr<const SpoolFile> spool, ByteRange range)
      : spool_(std::move(spool)), range_(range) {}

  int64_t size() override { return range_.size; }
  void read_at(int64_t offset, std::span<char> out) override {
    if (offset < 0 || std::ssize(out) > range_.size - offset)
      throw CorruptFileError("the file ends too early");
    spool_->read_at(range_.offset + offset, out);
  }

 private:
  std::shared_ptr<const SpoolFile> spool_;
  ByteRange range_;
};

}  // namespace

std::shared_ptr<InputFile> spool(std::string_view bytes) {
  // A full file is let go, so that its room comes back although later copies live on.
  constexpr int64_t kFullBytes = int64_t{256} << 20;
  static std::mutex mutex;
  static std::weak_ptr<SpoolFile> newest;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<SpoolFile> shared = newest.lock();
  if (!shared || shared->size() > kFullBytes || !shared->is_ours())
    newest = shared = std::make_shared<SpoolFile>();
  const ByteRange range = shared->append(std::string(bytes));
  return std::make_shared<SpooledInput>(std::move(shared), range);
}

std::shared_ptr<InputFile> spool_pieces(const std::function<void(const ByteSink&)>& write) {
  constexpr size_t kMostHeldBytes = size_t{1} << 20;
  std::string held;
  std::shared_ptr<SpoolFile> own_file;
  write([&](std::string_view bytes) {
    if (held.append(bytes).size() < kMostHeldBytes) return;
    if (!own_file) own_file = std::make_shared<SpoolFile>();
    own_file->append(std::exchange(held, {}));
  });
  if (!own_file) return spool(held);
  const int64_t size = own_file->append(std::move(held)).end();
  return std::make_shared<SpooledInput>(std::move(own_file), ByteRange{0, size});
}

}  // namespace bergy
