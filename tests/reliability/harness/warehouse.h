#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "maintain/job.h"
#include "reliability/harness/interception.h"
#include "support/temp_dir.h"

namespace bergy::test {

enum class CatalogKind : uint8_t { kSqlite, kDirectory };

/// One process's connection to a warehouse.
struct Client {
  Catalog catalog;
  std::shared_ptr<FileIO> io;
  /// Null for a directory catalog.
  std::shared_ptr<catalog::Database> database;

  Table table(const Identifier& name = "t") const { return catalog.load_table(name); }
  maintain::Job job(const Identifier& name = "t") const;
};

/// Tables on a MemoryDisk, in a catalog that can be put back to an earlier state.
/// While it lives, warnings are dropped and this thread keeps to one core, so that calls come in one order.
class Warehouse {
 public:
  struct Image {
    MemoryDisk::Image disk;
    std::map<std::string, std::vector<catalog::Database::Row>> database;
  };

  explicit Warehouse(CatalogKind kind);
  Warehouse(const Warehouse&) = delete;
  Warehouse& operator=(const Warehouse&) = delete;
  ~Warehouse();

  /// A folder that the real disk does not have.
  std::string location() const { return folder_ / "warehouse"; }
  std::string database_file() const { return folder_ / "catalog.db"; }
  MemoryDisk& disk() const { return *disk_; }

  Client connect() const;
  Client connect(const Interceptor& interceptor) const;

  Image image() const;
  void restore(const Image& image);

 private:
  Client client_of(std::shared_ptr<FileIO> io, std::shared_ptr<catalog::Database> database) const;

  TempDir folder_;
  std::shared_ptr<MemoryDisk> disk_ = std::make_shared<MemoryDisk>();
  std::shared_ptr<catalog::Database> database_;
};

/// What `bergy check --deep` finds, warnings too; a line each.
std::string findings_of(const maintain::Job& job);

}  // namespace bergy::test
