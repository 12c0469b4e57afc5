// Lets the library's readers read a file through DuckDB's file system.
#pragma once

#include <duckdb/common/file_system.hpp>

#include "bergy/storage/file_io.h"

namespace bergy::sql {

/// A plain file that a query names, wherever it lies, for the library's readers.
class DuckDbFile final : public InputFile {
 public:
  DuckDbFile(duckdb::ClientContext& context, const duckdb::OpenFileInfo& file)
      : handle_(
            duckdb::FileSystem::GetFileSystem(context).OpenFile(file, duckdb::FileFlags::FILE_FLAGS_READ)) {}

  int64_t size() override { return static_cast<int64_t>(handle_->GetFileSize()); }
  void read_at(int64_t offset, std::span<char> out) override {
    handle_->Read(out.data(), out.size(), offset);
  }

 private:
  duckdb::unique_ptr<duckdb::FileHandle> handle_;
};

}  // namespace bergy::sql
