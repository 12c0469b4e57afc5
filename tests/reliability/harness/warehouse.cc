#include "reliability/harness/warehouse.h"

#include "api/access.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/runtime.h"
#include "bergy/warnings.h"
#include "catalog/open.h"
#include "catalog/sql/sqlite.h"
#include "maintain/check/check.h"

namespace bergy::test {

maintain::Job Client::job(const Identifier& name) const { return {api::internal(catalog), name}; }

Warehouse::Warehouse(CatalogKind kind) {
  Runtime::process().set_limits({.threads = 1});
  set_warning_handler([](const std::string&) {});

  disk_->create_directory(location());
  if (kind == CatalogKind::kDirectory) return;
  database_ = catalog::open_sqlite(database_file());
  // SQLite answers for its own durability: here a transaction that has committed stays.
  database_->query("PRAGMA synchronous = OFF", {});
  database_->query("PRAGMA journal_mode = MEMORY", {});
}

Warehouse::~Warehouse() {
  set_warning_handler(nullptr);
  Runtime::process().set_limits({});
}

Client Warehouse::client_of(std::shared_ptr<FileIO> io, std::shared_ptr<catalog::Database> database) const {
  return {api::wrap(database ? catalog::open(catalog::SqlCatalogParts{"default", database, location()}, io)
                             : catalog::open(CatalogOptions{.uri = "dir:" + location()}, io)),
          io, database};
}

Client Warehouse::connect() const { return client_of(disk_, database_); }

Client Warehouse::connect(const Interceptor& interceptor) const {
  return client_of(intercepted(disk_, interceptor),
                   database_ ? intercepted(database_, interceptor) : nullptr);
}

Warehouse::Image Warehouse::image() const {
  Image image{disk_->image()};
  if (!database_) return image;
  for (const auto& name : database_->query("SELECT name FROM sqlite_master WHERE type = 'table'", {}))
    image.database[*name[0]] = database_->query("SELECT * FROM " + *name[0], {});
  return image;
}

void Warehouse::restore(const Image& image) {
  disk_->restore(image.disk);
  if (!database_) return;
  const auto refill = [&] {
    for (const auto& [name, rows] : image.database) {
      database_->execute("DELETE FROM " + name, {});
      for (const catalog::Database::Row& row : rows) {
        const std::string marks = join(std::vector<std::string>(row.size(), "?"), ", ");
        database_->execute(formatted("INSERT INTO {} VALUES ({})", name, marks), row);
      }
    }
  };
  database_->transact(refill, catalog::Database::Exclusion::kAllWriters);
}

std::string findings_of(const maintain::Job& job) {
  std::string lines;
  for (const Finding& finding : maintain::check_table(job, job.load(), true).findings)
    lines += formatted("{}: {} [{}]\n", finding.file, finding.message, finding.code);
  return lines;
}

}  // namespace bergy::test
