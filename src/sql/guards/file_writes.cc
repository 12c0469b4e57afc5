// COPY, EXPORT DATABASE, ATTACH and several settings write wherever they are told to, and OVERWRITE empties a
// whole folder. All of them go through the database's file system, so that is where the guard is.

#include "sql/guards/file_writes.h"

#include <duckdb/common/file_opener.hpp>
#include <duckdb/common/local_file_system.hpp>
#include <duckdb/common/virtual_file_system.hpp>
#include <duckdb/main/client_context_state.hpp>

#include <atomic>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "bergy/storage/protected_files.h"
#include "sql/errors.h"

namespace bergy::sql {
namespace {

using Opener = duckdb::optional_ptr<duckdb::FileOpener>;

constexpr const char* kImportedFilesKey = "bergy_imported_files";

struct ImportedFilesState final : duckdb::ClientContextState {
  explicit ImportedFilesState(const Catalog& catalog) : files(catalog) {}

  using ClientContextState::QueryEnd;
  void QueryEnd() override { files.forget(); }

  ImportedFiles files;
};

/// DuckDB knows a file's version by its size and the second of its last change, so its cache would give the
/// old rows of one that is rewritten quickly. The system caches local files anyway.
class UncachedLocalFiles final : public duckdb::LocalFileSystem {
 public:
  std::string GetVersionTag(duckdb::FileHandle& /*handle*/) override { return std::to_string(++openings_); }

 private:
  std::atomic<int64_t> openings_ = 0;
};

class GuardedFileSystem final : public duckdb::VirtualFileSystem {
 public:
  GuardedFileSystem() : VirtualFileSystem(duckdb::make_uniq<UncachedLocalFiles>()) {}

  void MoveFile(const std::string& source, const std::string& target, Opener opener) override {
    check("move", source, opener);
    check("write", target, opener);
    VirtualFileSystem::MoveFile(source, target, opener);
  }

  void RemoveFile(const std::string& path, Opener opener) override {
    check("remove", path, opener);
    VirtualFileSystem::RemoveFile(path, opener);
  }

  void RemoveFiles(const duckdb::vector<std::string>& paths, Opener opener) override {
    for (const std::string& path : paths) check("remove", path, opener);
    VirtualFileSystem::RemoveFiles(paths, opener);
  }

  // DuckDB calls the next two from destructors, to tidy up, so they refuse without throwing.

  /// After a COPY that failed, an object of that name is still the old one.
  bool TryRemoveFile(const std::string& path, Opener opener) override {
    return is_local(path) && may_tidy(path, opener) && VirtualFileSystem::TryRemoveFile(path, opener);
  }

  void RemoveDirectory(const std::string& folder, Opener opener) override {
    std::error_code error;
    std::filesystem::recursive_directory_iterator entry(ExpandPath(folder, opener), error);
    for (; !error && entry != end(entry); entry.increment(error)) {
      if (!may_tidy(entry->path().string(), opener)) return;
    }
    VirtualFileSystem::RemoveDirectory(folder, opener);
  }

 protected:
  duckdb::unique_ptr<duckdb::FileHandle> OpenFileExtended(const duckdb::OpenFileInfo& file,
                                                          duckdb::FileOpenFlags flags,
                                                          Opener opener) override {
    if (flags.OpenForWriting())
      check_opening(ExpandPath(file.path, opener), flags.OverwriteExistingFile(), opener);
    return VirtualFileSystem::OpenFileExtended(file, flags, opener);
  }

 private:
  void check_opening(const std::filesystem::path& path, bool truncates, Opener opener) {
    check("write", path.string(), opener);
    // COPY writes `tmp_NAME` and then renames it. To refuse only then would leave that behind.
    constexpr std::string_view kDraft = "tmp_";
    if (const std::string name = path.filename().string();
        name.starts_with(kDraft) && is_local(path.string()))
      check("write", (path.parent_path() / name.substr(kDraft.size())).string(), opener);
    if (std::error_code error; truncates && std::filesystem::is_regular_file(path, error) &&
                               std::filesystem::hard_link_count(path, error) > 1) {
      throw to_duckdb(InvalidInputError(
          formatted("cannot write into {}: it has other hard links, which may be a table's; remove it first",
                    path.string())));
    }
  }

  void check(std::string_view verb, const std::string& path, Opener opener) {
    guarded([&] {
      if (const std::optional<std::string> role = role_of(path, opener))
        throw InvalidInputError(formatted("cannot {} {}: it is {}. Choose another path", verb, path, *role));
    });
  }

  bool may_tidy(const std::string& path, Opener opener) {
    try {
      return !role_of(path, opener);
    } catch (const Error&) {
      return false;
    }
  }

  std::optional<std::string> role_of(const std::string& path, Opener opener) {
    const auto context = duckdb::FileOpener::TryGetClientContext(opener);
    const auto state =
        context ? context->registered_state->Get<ImportedFilesState>(kImportedFilesKey) : nullptr;
    if (!is_local(path)) {
      if (!state) throw UnsupportedError(formatted("only COPY and EXPORT can write to {}", path));
      const CancelScope scope([&] { return context->interrupted.load(); });
      return protected_object_role(path, state->files);
    }
    return protected_role(ExpandPath(path, opener), state ? &state->files : nullptr);
  }
};

}  // namespace

duckdb::unique_ptr<duckdb::FileSystem> make_guarded_file_system() {
  return duckdb::make_uniq<GuardedFileSystem>();
}

void guard_imported_files(duckdb::ClientContext& context, const Catalog& catalog) {
  context.registered_state->Insert(kImportedFilesKey, duckdb::make_shared_ptr<ImportedFilesState>(catalog));
}

}  // namespace bergy::sql
