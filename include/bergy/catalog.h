// Opens a catalog, and finds, creates and drops its tables and views.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bergy/definitions.h"
#include "bergy/identifier.h"
#include "bergy/table.h"
#include "bergy/transaction.h"

namespace bergy {

/// Names tables and views, and points to the current metadata of each.
/// Copies share one connection, and any number of threads may use it.
/// A name that is missing throws NotFoundError, and one that is taken AlreadyExistsError.
class Catalog {
 public:
  const std::string& name() const;

  /// The namespaces directly below `parent`, sorted. The namespace `default` always exists.
  std::vector<Namespace> list_namespaces(const Namespace& parent = {}) const;
  bool namespace_exists(const Namespace& name) const;
  void create_namespace(const Namespace& name, const Properties& properties = {});
  /// Throws InvalidInputError unless it is empty.
  void drop_namespace(const Namespace& name);
  Properties load_namespace_properties(const Namespace& name) const;
  void update_namespace_properties(const Namespace& name, const Properties& updates,
                                   const std::vector<std::string>& removals = {});

  /// Sorted.
  std::vector<Identifier> list_tables(const Namespace& parent) const;
  bool table_exists(const Identifier& name) const;
  Table load_table(const Identifier& name) const;
  /// The namespace must exist. The table gets a folder that no other table uses.
  Table create_table(const Identifier& name, const TableDefinition& definition);
  Table create_table_if_not_exists(const Identifier& name, const TableDefinition& definition);
  /// The table appears when the transaction commits, with all that was written to it.
  Transaction create_table_transaction(const Identifier& name, const TableDefinition& definition);
  /// On commit, the definition and the rows are replaced; history, tags and other branches stay.
  /// Creates the table if there is none.
  Transaction replace_table_transaction(const Identifier& name, const TableDefinition& definition);
  /// Gives a name to a table that exists in storage, by its metadata file.
  Table register_table(const Identifier& name, const std::string& metadata_location);
  /// Moves no file.
  void rename_table(const Identifier& from, const Identifier& to);
  /// Keeps the table's files, except in a directory catalog, where the folder is the table.
  void drop_table(const Identifier& name);
  /// Also deletes the files that the table owns.
  void purge_table(const Identifier& name);

  /// Commits transactions on different tables of this catalog: all of them, or none.
  /// Throws as Transaction::commit, or UnsupportedError if the catalog cannot do that atomically.
  void commit_transactions(const std::vector<Transaction*>& transactions);

  /// Sorted.
  std::vector<Identifier> list_views(const Namespace& parent) const;
  bool view_exists(const Identifier& name) const;
  /// The current version.
  ViewDefinition load_view(const Identifier& name) const;
  void create_view(const Identifier& name, const ViewDefinition& definition);
  /// Adds a version and makes it current. Creates the view if there is none.
  void replace_view(const Identifier& name, const ViewDefinition& definition);
  void update_view_properties(const Identifier& name, const Properties& updates,
                              const std::vector<std::string>& removals = {});
  void rename_view(const Identifier& from, const Identifier& to);
  void drop_view(const Identifier& name);

 private:
  friend struct api::Access;
  struct Impl;
  explicit Catalog(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<Impl> impl_;
};

/// Nothing is created on disk until something is written.
Catalog open_catalog(const CatalogOptions& options = {});

/// The catalog of that name in the configuration files or the environment, with `properties` over its own.
/// Throws NotFoundError if there is none, unless `properties` describe one.
Catalog load_catalog(const std::string& name, const Properties& properties = {});

}  // namespace bergy
