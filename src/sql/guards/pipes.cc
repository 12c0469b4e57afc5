// A pipe gives its bytes once. A second reader, such as that of a view or of PIVOT, would take it for empty.
// And a thread of DuckDB that waits on a silent pipe would never notice Ctrl-C.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <duckdb/common/file_opener.hpp>
#include <duckdb/common/local_file_system.hpp>
#include <duckdb/main/client_context_state.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "base/files/posix.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "sql/errors.h"
#include "sql/guards/guards.h"

namespace bergy::sql {
namespace {

constexpr const char* kPipeRead = "bergy_pipe_read";

std::optional<ino_t> pipe_at(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode) ? std::optional(status.st_ino)
                                                                      : std::nullopt;
}

/// The statement has this state once it has opened a pipe.
struct PipeRead final : duckdb::ClientContextState {
  LongNumbers long_numbers;
};

class PipesReadOnce final : public duckdb::LocalFileSystem {
 public:
  std::string GetName() const override { return "PipeFileSystem"; }
  bool CanHandleFile(const std::string& path) override { return pipe_at(path).has_value(); }

  duckdb::unique_ptr<duckdb::FileHandle> OpenFile(const std::string& path, duckdb::FileOpenFlags flags,
                                                  duckdb::optional_ptr<duckdb::FileOpener> opener) override {
    if (const std::optional<ino_t> pipe = pipe_at(path); pipe && flags.OpenForReading()) {
      if (auto context = duckdb::FileOpener::TryGetClientContext(opener))
        context->registered_state->GetOrCreate<PipeRead>(kPipeRead);
      // A pipe with a name of its own may have a new writer each time.
      const bool is_unnamed = path.starts_with("/dev/") || path.starts_with("/proc/");
      const std::scoped_lock lock(mutex_);
      if (is_unnamed && !opened_.insert(*pipe).second) {
        throw to_duckdb(
            InvalidInputError(formatted("{0} is a pipe, and has been read already; to use its rows again, "
                                        "keep them with CREATE TEMP TABLE ... AS",
                                        path)));
      }
    }
    auto handle = LocalFileSystem::OpenFile(path, flags, opener);
    const std::scoped_lock lock(mutex_);
    clients_[handle.get()] = duckdb::FileOpener::TryGetClientContext(opener).get();
    return handle;
  }

  using LocalFileSystem::Read;
  int64_t Read(duckdb::FileHandle& handle, void* buffer, int64_t size) override {
    // DuckDB keeps its descriptor to itself, but another one of the same pipe gives the same bytes.
    const posix::Descriptor pipe(open(handle.path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    duckdb::ClientContext* client = client_of(handle);
    if (!pipe.is_open() || client == nullptr) return LocalFileSystem::Read(handle, buffer, size);
    const CancelScope scope([&] { return client->interrupted.load(); });
    return guarded([&] {
      while (true) {
        if (const ssize_t count = read(pipe.get(), buffer, size); count >= 0) {
          // Only the JSON reader asks for a cache.
          if (handle.flags.GetCachingMode() != duckdb::CachingMode::NO_CACHING)
            long_numbers_in_pipes(*client).add(
                {static_cast<const char*>(buffer), static_cast<size_t>(count)});
          return count;
        }
        if (errno != EAGAIN && errno != EINTR) posix::fail("read", handle.path);
        await_readable(pipe.get(), kCancelCheckInterval);
      }
    });
  }

 private:
  duckdb::ClientContext* client_of(const duckdb::FileHandle& handle) {
    const std::scoped_lock lock(mutex_);
    return clients_[&handle];
  }

  std::mutex mutex_;
  /// The session that opened each. An entry is replaced when its address is used again.
  std::map<const duckdb::FileHandle*, duckdb::ClientContext*> clients_;
  std::set<ino_t> opened_;
};

}  // namespace

bool has_read_pipe(duckdb::ClientContext& context) {
  return context.registered_state->Get<duckdb::ClientContextState>(kPipeRead) != nullptr;
}

LongNumbers& long_numbers_in_pipes(duckdb::ClientContext& context) {
  return context.registered_state->GetOrCreate<PipeRead>(kPipeRead)->long_numbers;
}

void forget_pipe_reads(duckdb::ClientContext& context) { context.registered_state->Remove(kPipeRead); }

void guard_pipes(duckdb::DatabaseInstance& database) {
  database.GetFileSystem().RegisterSubSystem(duckdb::make_uniq<PipesReadOnce>());
}

}  // namespace bergy::sql
