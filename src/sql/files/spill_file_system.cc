#include "sql/files/spill_file_system.h"

#include <duckdb/common/local_file_system.hpp>

#include <string>

#include "base/bytes/ciphers.h"
#include "base/files/paths.h"

namespace bergy::sql {
namespace {

/// DuckDB reads a spilled block with the offset and the size that it wrote it with. What is too short to
/// encrypt is a block's size.
class SpillFileSystem final : public duckdb::LocalFileSystem {
 public:
  std::string GetName() const override { return "SpillFileSystem"; }

  /// By its name, so that it holds in any `temp_directory`.
  bool CanHandleFile(const std::string& path) override {
    if (!is_local(path)) return false;
    const std::string_view name = file_name_of(path);
    return (name.starts_with("duckdb_temp_storage_") && name.ends_with(".tmp")) ||
           (name.starts_with("duckdb_temp_block-") && name.ends_with(".block"));
  }

  using LocalFileSystem::Read;
  void Read(duckdb::FileHandle& file, void* buffer, int64_t size, duckdb::idx_t offset) override {
    LocalFileSystem::Read(file, buffer, size, offset);
    const std::span block(static_cast<char*>(buffer), size);
    if (block.size() >= ScratchCipher::kSmallestBlock)
      cipher_.decrypt_block(number_of(file), static_cast<int64_t>(offset), block);
  }

  using LocalFileSystem::Write;
  void Write(duckdb::FileHandle& file, void* buffer, int64_t size, duckdb::idx_t offset) override {
    std::string block(static_cast<const char*>(buffer), size);
    if (block.size() >= ScratchCipher::kSmallestBlock)
      cipher_.encrypt_block(number_of(file), static_cast<int64_t>(offset), block);
    LocalFileSystem::Write(file, block.data(), size, offset);
  }

 private:
  static uint64_t number_of(const duckdb::FileHandle& file) { return std::hash<std::string>()(file.path); }

  ScratchCipher cipher_;
};

}  // namespace

void encrypt_spills(duckdb::DatabaseInstance& database) {
  database.GetFileSystem().RegisterSubSystem(duckdb::make_uniq<SpillFileSystem>());
}

}  // namespace bergy::sql
