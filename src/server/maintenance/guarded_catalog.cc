#include "server/maintenance/guarded_catalog.h"

#include "server/http/exchange.h"

namespace bergy::server {
namespace {

class GuardedDatabase final : public catalog::Database {
 public:
  /// While it lives, it guards this thread's transactions.
  class Scope {
   public:
    explicit Scope(const std::function<void()>& guard) { current() = guard ? &guard : nullptr; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { current() = nullptr; }
  };

  explicit GuardedDatabase(std::shared_ptr<Database> database) : database_(std::move(database)) {}

  std::vector<std::string> columns_of(const std::string& table) override {
    return database_->columns_of(table);
  }
  std::vector<Row> query(const std::string& sql, const Row& parameters) override {
    return database_->query(sql, parameters);
  }
  int64_t execute(const std::string& sql, const Row& parameters) override {
    return database_->execute(sql, parameters);
  }
  void transact(const std::function<void()>& work, Exclusion exclusion) override {
    if (current() == nullptr) return database_->transact(work, exclusion);
    const auto guarded_work = [&] {
      (*current())();
      work();
    };
    database_->transact(guarded_work, Exclusion::kAllWriters);
  }

 private:
  static const std::function<void()>*& current() {
    thread_local const std::function<void()>* guard = nullptr;
    return guard;
  }

  std::shared_ptr<Database> database_;
};

class GuardedCatalog final : public table::Catalog {
 public:
  GuardedCatalog(std::shared_ptr<Catalog> inner, Confinement& confinement, std::function<void()> guard)
      : Catalog({.name = inner->name()}),
        inner_(std::move(inner)),
        confinement_(confinement),
        guard_(std::move(guard)) {}

  Route route(const Identifier& name) override { return {*inner_, name}; }

  std::optional<TableState> find_table(const Identifier& name, const TableState* known) override {
    std::optional<TableState> table = inner_->find_table(name, known);
    if (!table || (known != nullptr && table->metadata == known->metadata)) return table;
    // Metadata may have reached the database past the server's checks.
    confinement_.check_claims(name, *table);
    return confinement_.confined(name, std::move(*table));
  }

  std::vector<TableState> commit(std::span<const table::TableCommit> commits) override {
    const GuardedDatabase::Scope scope(guard_);
    std::vector<TableState> tables = inner_->commit(commits);
    for (size_t i = 0; i < tables.size(); ++i)
      tables[i] = confinement_.confined(commits[i].name, std::move(tables[i]));
    return tables;
  }

  bool commits_several_tables() const override { return false; }
  bool table_exists(const Identifier& name) override { return inner_->table_exists(name); }
  bool namespace_exists(const Namespace& name) override { return inner_->namespace_exists(name); }
  Properties namespace_properties(const Namespace& name) override {
    return inner_->namespace_properties(name);
  }

  /// No message about one table may name another, which its reader may have no right to.
  std::vector<Namespace> list_namespaces(const Namespace& /*parent*/) override { return {}; }
  std::vector<Identifier> list_tables(const Namespace& /*parent*/) override { return {}; }

  std::shared_ptr<FileIO> file_io() override { refuse(); }
  void create_namespace(const Namespace&, const Properties&) override { refuse(); }
  void drop_namespace(const Namespace&) override { refuse(); }
  void update_namespace_properties(const Namespace&, const Properties&,
                                   const std::vector<std::string>&) override {
    refuse();
  }
  table::Placement place(const Identifier&, const std::string&, const TableMetadata*) override { refuse(); }
  TableState register_table(const Identifier&, const std::string&) override { refuse(); }
  void replace_metadata(const Identifier&, const TableState&, const TableMetadata&) override { refuse(); }
  void rename_table(const Identifier&, const Identifier&) override { refuse(); }
  void drop_table(const Identifier&, bool) override { refuse(); }

 private:
  [[noreturn]] static void refuse() {
    throw forbidden("maintenance may only load tables and commit to them");
  }

  std::shared_ptr<Catalog> inner_;
  Confinement& confinement_;
  std::function<void()> guard_;
};

}  // namespace

GuardedCatalogs::GuardedCatalogs(const catalog::SqlCatalogParts& parts, Confinement& confinement)
    : confinement_(confinement) {
  catalog::SqlCatalogParts guarded = parts;
  guarded.database = std::make_shared<GuardedDatabase>(parts.database);
  catalog_ = catalog::open(guarded, confinement.io());
  catalog_->trust_folders(confinement.roots());
}

std::shared_ptr<table::Catalog> GuardedCatalogs::with_guard(std::function<void()> guard) const {
  return std::make_shared<GuardedCatalog>(catalog_, confinement_, std::move(guard));
}

}  // namespace bergy::server
