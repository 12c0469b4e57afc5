#include "sql/files/bucket_file_system.h"

#include <duckdb/common/file_opener.hpp>
#include <duckdb/common/types/uuid.hpp>
#include <duckdb/planner/operator/logical_copy_to_file.hpp>
#include <duckdb/planner/planner_extension.hpp>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "bergy/storage/file_patterns.h"
#include "sql/binding/session_state.h"
#include "sql/errors.h"
#include "sql/guards/plan_walk.h"

namespace bergy::sql {
namespace {

using duckdb::FileHandle;
using duckdb::idx_t;
using BucketOpener = duckdb::optional_ptr<duckdb::FileOpener>;

/// The session on whose behalf, and with whose credentials, an object is reached.
struct BucketUser {
  explicit BucketUser(duckdb::ClientContext& client)
      : context(client), files(session_of(client).bucket_files) {}

  /// For the library's calls, whose waits end when the statement is cancelled.
  template <typename Action>
  decltype(auto) request(const Action& action) const {
    const CancelScope scope([&] { return context.interrupted.load(); });
    return guarded(action);
  }

  duckdb::ClientContext& context;
  BucketFiles& files;
};

/// Has either an input or an upload.
struct ObjectHandle final : FileHandle {
  ObjectHandle(duckdb::FileSystem& system, const std::string& location, duckdb::FileOpenFlags how,
               const BucketUser& opener)
      : FileHandle(system, location, how), user(opener) {}
  ObjectHandle(const ObjectHandle&) = delete;
  ObjectHandle& operator=(const ObjectHandle&) = delete;
  ~ObjectHandle() override {
    if (upload) upload->is_released = true;
  }

  void Close() override {
    if (upload) file_system.FileSync(*this);
  }

  BucketUser user;
  std::unique_ptr<InputFile> input;
  std::shared_ptr<BucketFiles::Upload> upload;
  int64_t position = 0;
};

class BucketFileSystem final : public duckdb::FileSystem {
 public:
  explicit BucketFileSystem(const std::atomic<duckdb::ClientContext*>& owner) : owner_(owner) {}

  std::string GetName() const override { return "BucketFileSystem"; }
  bool CanHandleFile(const std::string& path) override { return !is_local(path); }
  bool CanSeek() override { return true; }
  bool OnDiskFile(FileHandle& /*handle*/) override { return false; }
  bool IsPipe(const std::string& /*path*/, BucketOpener /*opener*/) override { return false; }
  duckdb::FileType GetFileType(FileHandle& /*handle*/) override {
    return duckdb::FileType::FILE_TYPE_REGULAR;
  }

  duckdb::unique_ptr<FileHandle> OpenFile(const std::string& path, duckdb::FileOpenFlags flags,
                                          BucketOpener opener) override {
    const BucketUser user = user_of(opener);
    return user.request([&]() -> duckdb::unique_ptr<FileHandle> {
      auto handle = duckdb::make_uniq<ObjectHandle>(*this, path, flags, user);
      if (flags.OpenForWriting()) {
        if (flags.OpenForReading() || flags.OpenForAppending())
          throw UnsupportedError(formatted("cannot change {}: an object can only be written whole", path));
        throw_if_cancelled();  // DuckDB also raises this flag when another thread has failed.
        user.files.publish_released();
        handle->upload = user.files.create(path);
        return handle;
      }
      try {
        handle->input = user.files.open(path);
      } catch (const NotFoundError&) {
        if (!flags.ReturnNullIfNotExists()) throw;
        return nullptr;
      }
      return handle;
    });
  }

  int64_t GetFileSize(FileHandle& handle) override {
    const auto& object = handle.Cast<ObjectHandle>();
    return object.input ? object.input->size() : object.position;
  }
  duckdb::timestamp_t GetLastModifiedTime(FileHandle& handle) override {
    const int64_t ms = handle.Cast<ObjectHandle>().user.files.listing_of(handle.path).modified_ms;
    return ms > 0 ? duckdb::Timestamp::FromEpochMs(ms) : duckdb::timestamp_t::ninfinity();
  }
  /// DuckDB's cache serves bytes again for as long as this stays the same.
  std::string GetVersionTag(FileHandle& handle) override {
    const auto& input = handle.Cast<ObjectHandle>().input;
    const std::string version = input ? input->version() : "";
    return version.empty() ? duckdb::UUID::ToString(duckdb::UUID::GenerateRandomUUID()) : version;
  }

  void Seek(FileHandle& handle, idx_t position) override {
    handle.Cast<ObjectHandle>().position = static_cast<int64_t>(position);
  }
  void Reset(FileHandle& handle) override { Seek(handle, 0); }
  idx_t SeekPosition(FileHandle& handle) override { return handle.Cast<ObjectHandle>().position; }

  void Read(FileHandle& handle, void* buffer, int64_t size, idx_t offset) override {
    const std::span<char> out(static_cast<char*>(buffer), size);
    const auto& object = handle.Cast<ObjectHandle>();
    object.user.request([&] { object.input->read_at(static_cast<int64_t>(offset), out); });
  }
  int64_t Read(FileHandle& handle, void* buffer, int64_t size) override {
    int64_t& position = handle.Cast<ObjectHandle>().position;
    size = std::min(size, GetFileSize(handle) - position);
    if (size <= 0) return 0;
    Read(handle, buffer, size, position);
    position += size;
    return size;
  }

  using FileSystem::Write;
  int64_t Write(FileHandle& handle, void* buffer, int64_t size) override {
    auto& object = handle.Cast<ObjectHandle>();
    object.user.request([&] {
      if (!object.upload->file)
        throw UnsupportedError(formatted("cannot add to {}: it is finished", handle.path));
      object.upload->file->write({static_cast<const char*>(buffer), static_cast<size_t>(size)});
    });
    object.position += size;
    return size;
  }
  void FileSync(FileHandle& handle) override {
    const auto& object = handle.Cast<ObjectHandle>();
    object.user.request([&] { object.user.files.publish(*object.upload); });
  }

  using FileSystem::Glob;
  duckdb::vector<duckdb::OpenFileInfo> Glob(const std::string& pattern, duckdb::FileOpener* opener) override {
    const BucketUser user = user_of(opener);
    duckdb::vector<duckdb::OpenFileInfo> found;
    for (const ListedFile& file : user.request([&] { return user.files.find(pattern); }))
      found.emplace_back(file.location);
    return found;
  }
  bool FileExists(const std::string& path, BucketOpener opener) override {
    const BucketUser user = user_of(opener);
    return user.request([&] { return is_object(*user.files.io(), path); });
  }

  // A bucket's folders are only the beginnings of names, so every one is there, though it may be empty.
  bool DirectoryExists(const std::string& /*folder*/, BucketOpener /*opener*/) override { return true; }
  void CreateDirectory(const std::string& /*folder*/, BucketOpener /*opener*/) override {}

  using FileSystem::ListFiles;
  bool ListFiles(const std::string& folder, const std::function<void(const std::string&, bool)>& visit,
                 duckdb::FileOpener* opener) override {
    const BucketUser user = user_of(opener);
    for (const DirectoryEntry& entry : user.request([&] { return user.files.io()->list(folder); }))
      visit(entry.name, entry.is_directory);
    return true;
  }

  void RemoveFile(const std::string& path, BucketOpener opener) override { RemoveFiles({path}, opener); }
  void RemoveFiles(const duckdb::vector<std::string>& paths, BucketOpener opener) override {
    const BucketUser user = user_of(opener);
    user.request([&] { user.files.io()->remove_all(paths); });
  }

 private:
  BucketUser user_of(BucketOpener opener) const {
    duckdb::ClientContext* context = duckdb::FileOpener::TryGetClientContext(opener).get();
    if (context == nullptr) context = owner_;
    if (context == nullptr)
      throw to_duckdb(UnsupportedError("only a session's statement can reach a bucket"));
    return BucketUser(*context);
  }

  const std::atomic<duckdb::ClientContext*>& owner_;
};

/// An object appears whole, so it needs no draft, and it could not be renamed.
void write_without_drafts(duckdb::PlannerExtensionInput& /*input*/, duckdb::BoundStatement& statement) {
  if (!statement.plan) return;
  for_each_operator(*statement.plan, [](duckdb::LogicalOperator& step) {
    if (step.type != duckdb::LogicalOperatorType::LOGICAL_COPY_TO_FILE) return;
    auto& copy = step.Cast<duckdb::LogicalCopyToFile>();
    if (is_local(copy.file_path)) return;
    copy.use_tmp_file = false;
    // An object's name keeps a doubled slash.
    const bool is_folder = copy.partition_output || copy.per_thread_output || copy.rotate;
    if (is_folder) copy.file_path = std::string(without_trailing_slashes(copy.file_path));
  });
}

}  // namespace

void add_bucket_file_system(duckdb::DatabaseInstance& database,
                            const std::atomic<duckdb::ClientContext*>& owner) {
  database.GetFileSystem().RegisterSubSystem(duckdb::make_uniq<BucketFileSystem>(owner));
  duckdb::PlannerExtension extension;
  extension.post_bind_function = write_without_drafts;
  duckdb::PlannerExtension::Register(duckdb::DBConfig::GetConfig(database), std::move(extension));
}

}  // namespace bergy::sql
