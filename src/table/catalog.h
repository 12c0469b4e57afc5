// The interface of every catalog: names, their pointers, and the atomic swap of a commit.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bergy/engine/namespaces.h"
#include "bergy/engine/table_state.h"
#include "bergy/identifier.h"
#include "table/commit/updates/metadata_update.h"
#include "table/commit/updates/requirement.h"

namespace bergy::table {

class HiveTables;
class MaintenanceRuns;
class Moments;
class Neighbours;
class Views;

/// One table's part of a commit.
struct TableCommit {
  Identifier name;
  /// What the change was built on; nothing for a new table. A catalog that owns the swap insists on
  /// this very metadata file, since the requirements alone miss some races.
  std::optional<TableState> base;
  std::vector<Requirement> requirements;
  MetadataUpdates updates;
  /// For a new table, that of its Placement.
  std::shared_ptr<FileIO> io;
};

/// Where a table or view that does not exist yet may write.
struct Placement {
  std::string location;
  std::shared_ptr<FileIO> io;
  /// The table as a server has staged it, if one has. Its field ids may differ from the draft's.
  std::shared_ptr<const TableMetadata> staged;
  /// In place of all that, from a catalog that cannot stage a table and has created it, empty.
  std::optional<TableState> created;
  /// Drops that table again, unless someone has changed it. A failure is only a warning.
  std::function<void()> withdraw;
};

/// Holds one pointer for each table, and swaps it atomically. Safe to share between threads.
/// A name that is missing throws NotFoundError, and one that is taken AlreadyExistsError.
/// The namespace `default` always exists. Lists are sorted.
class Catalog {
 public:
  struct Traits {
    std::string name;
    /// What refusals call it.
    std::string_view kind = "this catalog";
    /// A server writes its metadata, and asking after a table costs as much as loading it.
    bool is_remote = false;
    /// What only some catalogs can do; null in the others. Each lives as long as the catalog.
    Views* views = nullptr;
    Moments* moments = nullptr;
    Neighbours* neighbours = nullptr;
    HiveTables* hive_tables = nullptr;
    MaintenanceRuns* maintenance_runs = nullptr;
    /// Where a table's files may be deleted although they lie outside its own folder.
    std::vector<std::string> trusted_folders;
    Properties table_rules;
  };

  /// The catalog that holds a name, and the name as that one spells it.
  struct Route {
    Catalog& catalog;
    Identifier name;
  };

  explicit Catalog(Traits traits) : traits_(std::move(traits)) {}
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  virtual ~Catalog() = default;

  const std::string& name() const { return traits_.name; }
  const Traits& traits() const { return traits_; }
  /// Call before the catalog is shared.
  void trust_folders(std::vector<std::string> folders) { traits_.trusted_folders = std::move(folders); }
  /// Keeps `table-default.*` and `table-override.*` of the catalog's properties. Call it as early.
  void take_table_rules(const Properties& properties);
  /// Properties among which are those.
  virtual Properties table_rules() { return traits_.table_rules; }
  /// Throws UnsupportedError if it has none.
  Views& views() const;

  /// A catalog that stands for several gives one of those. Ask that one for its traits.
  virtual Route route(const Identifier& name) { return {*this, name}; }
  /// `to` as the catalog of `from` spells it. Throws UnsupportedError if it is in another.
  Identifier route_beside(const Identifier& from, const Identifier& to);

  /// For files that belong to none of its tables.
  virtual std::shared_ptr<FileIO> file_io() = 0;

  virtual std::vector<Namespace> list_namespaces(const Namespace& parent) = 0;
  virtual bool namespace_exists(const Namespace& name) = 0;
  virtual void create_namespace(const Namespace& name, const Properties& properties) = 0;
  virtual void drop_namespace(const Namespace& name) = 0;
  virtual Properties namespace_properties(const Namespace& name) = 0;
  virtual void update_namespace_properties(const Namespace& name, const Properties& updates,
                                           const std::vector<std::string>& removals) = 0;

  virtual std::vector<Identifier> list_tables(const Namespace& parent) = 0;
  /// Reads no metadata, so it also answers for a damaged table.
  virtual bool table_exists(const Identifier& name) = 0;
  /// Nothing if there is no such table. `known`, if not null, saves reading a file that is still current.
  virtual std::optional<TableState> find_table(const Identifier& name, const TableState* known) = 0;
  /// Throws NotFoundError, with a suggestion.
  TableState load_table(const Identifier& name);

  /// Checks that the name is free, and chooses or checks a folder that no other table uses. Writes nothing,
  /// unless it gives `created`. `draft` is the table as far as it is known, or null for a view.
  virtual Placement place(const Identifier& name, const std::string& requested_location,
                          const TableMetadata* draft) = 0;
  /// Creates a table that gets no rows yet. Nothing if `place` and `commit` are the way to that too.
  virtual std::optional<TableState> create_at_once(const Identifier& /*name*/,
                                                   const std::string& /*requested_location*/,
                                                   const TableMetadata& /*draft*/) {
    return std::nullopt;
  }
  /// Applies all the commits or none, and gives the new states in their order. Throws StaleBaseError for a
  /// lost race and CommitUnknownError if it cannot tell; any other error means that nothing landed.
  virtual std::vector<TableState> commit(std::span<const TableCommit> commits) = 0;
  /// Whether `commit` takes more than one table.
  virtual bool commits_several_tables() const = 0;

  virtual TableState register_table(const Identifier& name, const std::string& metadata_location) = 0;
  /// Puts other metadata in the place of `base`, whole, as no update could. Throws as `commit`.
  virtual void replace_metadata(const Identifier& name, const TableState& base,
                                const TableMetadata& next) = 0;
  virtual void rename_table(const Identifier& from, const Identifier& to) = 0;
  virtual void drop_table(const Identifier& name, bool purge) = 0;

  /// Appended to the message for a missing table or namespace, if the catalog knows a likely cause.
  virtual std::string advice_when_missing() { return ""; }
  /// Throws NotFoundError, with a suggestion, unless it exists.
  void require_namespace(const Namespace& name);

 protected:
  [[noreturn]] void throw_no_such_table(const Identifier& name);
  [[noreturn]] void unsupported(std::string_view what) const;

  Traits traits_;
};

}  // namespace bergy::table
