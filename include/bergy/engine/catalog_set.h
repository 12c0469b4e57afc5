// Several catalogs as one, for an engine's session, with answers that hold for a statement.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bergy/catalog.h"

namespace bergy {

/// By name in lower case. Each is called when its catalog is first named.
using CatalogOpeners = std::map<std::string, std::function<Catalog()>>;

/// A name belongs to the current catalog, unless its first level names a catalog and no namespace.
/// One thread at a time may call these methods; any number may use `catalog()` between such calls.
class CatalogSet {
 public:
  /// `first` is the current one. `alias`, in lower case, is a second name for it, unless one of the others
  /// has that. A catalog called `default` goes by the alias alone, since `default` always means the
  /// namespace.
  CatalogSet(const Catalog& first, CatalogOpeners others, std::string alias);

  /// All of them. It, and the tables that it loads, may outlive the set.
  Catalog& catalog() { return catalog_; }

  /// In lower case, as are all names of catalogs here.
  std::vector<std::string> names() const;
  const std::string& current_name() const { return catalog_.name(); }
  /// The catalog that this first level of a name stands for, if any.
  std::optional<std::string> named(const std::string& level) const;
  /// The catalog that holds it.
  std::string owner_of(const Namespace& name) const;
  /// Also begins a statement. Throws NotFoundError unless it is one of `names`.
  void make_current(const std::string& name);
  /// Whether `commit_transactions` could commit to both tables atomically.
  bool can_commit_together(const Identifier& left, const Identifier& right) const;

  /// Resolving a name asks the same questions many times. So from here on, answers about namespaces, tables
  /// and views are remembered, until this is called again or anything is changed through the set.
  void begin_statement();
  /// For work that must see other writers' commits.
  void stop_remembering();

  /// Begins at the table as it was at one moment of its catalog, so that several are seen consistently. Only
  /// a SQL catalog can give such a moment; the tables of others are as they are now.
  ///
  /// The first call for a catalog fixes its moment. `last_names` then says which tables will be wanted, by
  /// the last part of their names in lower case; none stand for all. Throws NotFoundError for a table that
  /// has been created and filled since.
  Transaction begin_at_moment(const Identifier& name, std::span<const std::string> last_names);
  void end_moment() noexcept;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
  Catalog catalog_;
};

}  // namespace bergy
