#include "sql/scan/file_bridge.h"

#include <duckdb/common/types/timestamp.hpp>
#include <duckdb/common/types/value.hpp>

#include "sql/errors.h"

namespace bergy::sql {
namespace {

constexpr std::string_view kScheme = "iceberg-file:";
constexpr const char* kFileOption = "bergy_input_file";

class BridgeHandle : public duckdb::FileHandle {
 public:
  BridgeHandle(duckdb::FileSystem& system, const std::string& name, duckdb::FileOpenFlags open_flags,
               InputFile& input)
      : FileHandle(system, name, open_flags), file(input) {}

  void Close() override {}

  InputFile& file;
};

class FileBridge : public duckdb::FileSystem {
 public:
  std::string GetName() const override { return "IcebergFileSystem"; }
  bool CanHandleFile(const std::string& path) override { return is_bridged(path); }
  bool CanSeek() override { return true; }
  bool OnDiskFile(duckdb::FileHandle& /*handle*/) override { return true; }
  duckdb::FileType GetFileType(duckdb::FileHandle& /*handle*/) override {
    return duckdb::FileType::FILE_TYPE_REGULAR;
  }

  int64_t GetFileSize(duckdb::FileHandle& handle) override {
    return guarded([&] { return handle.Cast<BridgeHandle>().file.size(); });
  }

  // So that DuckDB's cache, which knows files by path alone, never serves one table's bytes to another.
  duckdb::timestamp_t GetLastModifiedTime(duckdb::FileHandle& /*handle*/) override {
    return duckdb::Timestamp::GetCurrentTimestamp();
  }

  using FileSystem::Read;
  void Read(duckdb::FileHandle& handle, void* buffer, int64_t size, duckdb::idx_t offset) override {
    const std::span<char> out(static_cast<char*>(buffer), size);
    guarded([&] { handle.Cast<BridgeHandle>().file.read_at(static_cast<int64_t>(offset), out); });
  }

 protected:
  bool SupportsOpenFileExtended() const override { return true; }

  duckdb::unique_ptr<duckdb::FileHandle> OpenFileExtended(
      const duckdb::OpenFileInfo& file, duckdb::FileOpenFlags flags,
      duckdb::optional_ptr<duckdb::FileOpener> /*opener*/) override {
    if (!file.extended_info || !file.extended_info->options.contains(kFileOption)) {
      throw duckdb::IOException("cannot open %s: only a table's scan can", file.path);
    }
    auto* input =
        duckdb::cast_uint64_to_pointer<InputFile>(file.extended_info->options[kFileOption].GetPointer());
    return duckdb::make_uniq<BridgeHandle>(*this, file.path, flags, *input);
  }
};

}  // namespace

duckdb::unique_ptr<duckdb::FileSystem> make_file_bridge() { return duckdb::make_uniq<FileBridge>(); }

bool is_bridged(const std::string& path) { return path.starts_with(kScheme); }

duckdb::OpenFileInfo bridged_file(InputFile& file, const std::string& path) {
  duckdb::OpenFileInfo info(std::string(kScheme) + path);
  info.extended_info = duckdb::make_shared_ptr<duckdb::ExtendedOpenFileInfo>();
  info.extended_info->options[kFileOption] = duckdb::Value::POINTER(duckdb::CastPointerToValue(&file));
  return info;
}

}  // namespace bergy::sql
