// The interface of every catalog: namespaces, tables, views, and the atomic swap of a commit.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bergy/engine/table_state.h"
#include "bergy/engine/view_metadata.h"
#include "bergy/identifier.h"
#include "table/commit/updates/metadata_update.h"
#include "table/commit/updates/requirement.h"

namespace bergy::table {

class NamespaceNotEmptyError : public InvalidInputError {
 public:
  using InvalidInputError::InvalidInputError;
};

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
  /// What the catalog has decided for the table, if anything.
  std::string uuid;
  Properties properties;
};

/// A table in Hive's layout, as its metastore describes it.
struct HiveTable {
  struct Partition {
    std::vector<std::string> values;
    std::string location;
  };

  std::string location;
  /// Names, with Hive's types.
  std::vector<std::pair<std::string, std::string>> columns;
  std::vector<std::pair<std::string, std::string>> partition_keys;
  std::vector<Partition> partitions;
};

/// One version of a view.
struct ViewState {
  std::string metadata_location;
  ViewMetadata metadata;
};

/// What a catalog knows of the folders around a table whose files are to be deleted.
struct Surroundings {
  /// Where they may be deleted although they lie outside the table's own folder.
  std::vector<std::string> trusted_folders;
  /// The warehouse, and where the catalog finds the metadata of other tables and views.
  std::vector<std::string> other_folders;
  /// SQLite's database, if the catalog is one.
  std::string catalog_file;
};

/// Where the pointers of a catalog's tables stood at one time.
struct Moment {
  int64_t time_ms = 0;
  std::map<Identifier, std::string> metadata_locations;
  bool has_every_table = false;
};

/// Holds one pointer for each table and view, and swaps it atomically. Safe to share between threads.
/// A name that is missing throws NotFoundError, and one that is taken AlreadyExistsError.
/// The namespace `default` always exists. Lists are sorted.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual const std::string& name() const = 0;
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
  /// Nothing if the catalog cannot read several pointers at once. It has at least the tables whose last name,
  /// in lower case, is among `names`, and all of them if one of those is a view or no names are given.
  virtual std::optional<Moment> moment(std::span<const std::string> /*names*/) { return std::nullopt; }
  /// Throws NotFoundError, with a suggestion.
  TableState load_table(const Identifier& name);

  /// Checks that the name is free, and chooses or checks a folder that no other table uses. Writes nothing.
  /// `draft` is the table as far as it is known, or null for a view.
  virtual Placement place(const Identifier& name, const std::string& requested_location,
                          const TableMetadata* draft) = 0;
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
  /// A second name under which the table is registered, if the catalog can tell.
  virtual std::optional<Identifier> other_name_of(const Identifier& /*name*/, const TableState& /*table*/) {
    return std::nullopt;
  }
  virtual Surroundings surroundings(const Identifier& /*name*/) { return {trusted_folders_}; }
  /// The other tables that may keep files in the folder, as far as the catalog can tell.
  virtual std::vector<TableState> others_using(const Identifier& /*name*/, const std::string& /*folder*/) {
    return {};
  }
  /// Call before the catalog is shared.
  void trust_folders(std::vector<std::string> folders) { trusted_folders_ = std::move(folders); }

  /// A catalog without views has none to list or find, and refuses the rest with UnsupportedError.
  virtual std::vector<Identifier> list_views(const Namespace& parent) = 0;
  virtual std::optional<ViewState> find_view(const Identifier& name) = 0;
  /// `base` is null for a new view. Throws StaleBaseError if it is no longer current.
  virtual void commit_view(const Identifier& name, const ViewState* base, const ViewMetadata& next) = 0;
  virtual void rename_view(const Identifier& from, const Identifier& to) = 0;
  virtual void drop_view(const Identifier& name) = 0;

  /// Nothing unless this is a Hive metastore, and the name is that of a table that is not Iceberg's.
  virtual std::optional<HiveTable> find_hive_table(const Identifier& /*name*/) { return std::nullopt; }
  /// Gives such a table another name, or with none drops it. Its files stay where they are.
  virtual void set_hive_table_aside(const Identifier& name, const std::optional<Identifier>& to);

  /// Appended to the message for a missing table or namespace, if the catalog knows a likely cause.
  virtual std::string advice_when_missing() { return ""; }
  /// Whether asking after a table costs as much as loading it.
  virtual bool is_remote() const { return false; }

 protected:
  /// Throws NotFoundError, with a suggestion, unless it exists.
  void require_namespace(const Namespace& name);
  [[noreturn]] void throw_no_such_table(const Identifier& name);
  const std::vector<std::string>& trusted_folders() const { return trusted_folders_; }

 private:
  std::vector<std::string> trusted_folders_;
};

inline constexpr std::string_view kDefaultNamespace = "default";

inline Namespace default_namespace() { return Namespace(std::vector{std::string(kDefaultNamespace)}); }
/// Whether it is `outer`, or lies below it.
bool is_within_namespace(const Namespace& name, const Namespace& outer);

}  // namespace bergy::table
