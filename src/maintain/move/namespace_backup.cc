#include "maintain/move/namespace_backup.h"

#include <algorithm>

#include "base/json.h"
#include "base/properties.h"
#include "maintain/move/copy_marks.h"
#include "maintain/move/table_backup.h"

namespace bergy::maintain {
namespace {

std::string content_of(const Properties& properties) {
  return fingerprint_text(JsonWriter().properties(portable(properties)).finish());
}

bool are_backed_up(const Properties& properties) {
  return find_property(properties, kCopiedContent) == content_of(properties);
}

bool holds_live_table(table::Catalog& catalog, const Namespace& root) {
  for (const Namespace& parent : namespaces_from(catalog, root)) {
    for (const Identifier& name : catalog.list_tables(parent)) {
      const std::optional<TableState> table = catalog.find_table(name, nullptr);
      if (table && !is_reserve_copy(*table->metadata)) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Namespace> namespaces_from(table::Catalog& catalog, const Namespace& root) {
  if (root.levels.empty()) return all_namespaces(catalog);
  if (!catalog.namespace_exists(root)) return {};
  std::vector<Namespace> all{root};
  for (size_t i = 0; i < all.size(); ++i)
    std::ranges::move(catalog.list_namespaces(all[i]), std::back_inserter(all));
  return all;
}

CopiedObject back_up_properties(table::Catalog& source, const Namespace& from, table::Catalog& target,
                                const Namespace& to) {
  const Properties original = source.namespace_properties(from);
  Properties wanted = portable(original);
  const auto is_restore = [&] { return are_backed_up(original) && !holds_live_table(source, from); };
  if (!target.namespace_exists(to)) {
    // An empty one needs no mark, and some catalogs could not store it.
    if (!wanted.empty() && !is_restore()) wanted[kCopiedContent] = content_of(wanted);
    if (create_namespace_if_missing(target, to, wanted)) return {};
    wanted.erase(kCopiedContent);
  }
  const Properties present = target.namespace_properties(to);
  if (portable(present) == wanted) return {.outcome = CopiedObject::Outcome::kUpToDate};
  if (!portable(present).empty() && !are_backed_up(present))
    return left_alone("it has properties of its own");
  if (holds_live_table(target, to)) return left_alone("it has tables of its own, and keeps its properties");
  if (is_restore()) return left_alone("a restore changes no namespace that exists");
  const std::vector<std::string> removals = keys_missing_from(wanted, present);
  wanted[kCopiedContent] = content_of(wanted);
  target.update_namespace_properties(to, wanted, removals);
  return {};
}

}  // namespace bergy::maintain
