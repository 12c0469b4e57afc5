// Loads, creates and replaces views through a catalog, and sets their properties.
#pragma once

#include <string>
#include <vector>

#include "bergy/spec/view_metadata.h"
#include "table/catalog.h"

namespace bergy::table {

/// One version of a view.
struct ViewState {
  std::string metadata_location;
  ViewMetadata metadata;
};

/// A catalog's views. They share its names with its tables, and its rules.
class Views {
 public:
  virtual ~Views() = default;

  virtual std::vector<Identifier> list_views(const Namespace& parent) = 0;
  virtual std::optional<ViewState> find_view(const Identifier& name) = 0;
  /// `base` is null for a new view. Throws StaleBaseError if it is no longer current.
  virtual void commit_view(const Identifier& name, const ViewState* base, const ViewMetadata& next) = 0;
  virtual void rename_view(const Identifier& from, const Identifier& to) = 0;
  virtual void drop_view(const Identifier& name) = 0;
};

/// A catalog that cannot hold views has none to list or find.
std::vector<Identifier> list_views(Catalog& catalog, const Namespace& parent);
std::optional<ViewState> find_view(Catalog& catalog, const Identifier& name);

/// The current version. Throws NotFoundError.
ViewDefinition load_view(Catalog& catalog, const Identifier& name);
void create_view(Catalog& catalog, const Identifier& name, const ViewDefinition& definition);
/// Makes the definition the current version, of a new view if there is none. Refuses to drop another
/// dialect's query unless the view has `replace.drop-dialect.allowed`.
void replace_view(Catalog& catalog, const Identifier& name, const ViewDefinition& definition);
void update_view_properties(Catalog& catalog, const Identifier& name, const Properties& updates,
                            const std::vector<std::string>& removals);

}  // namespace bergy::table
