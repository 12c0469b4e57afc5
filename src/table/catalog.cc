#include "table/catalog.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/errors.h"
#include "table/views.h"

namespace bergy::table {
namespace {

std::string text_of(const Identifier& table) { return table.name; }
std::string text_of(const Namespace& name) { return name.to_string(); }

template <typename Name>
std::string suggestion(const Name& wanted, const std::vector<Name>& others) {
  std::vector<std::string> names;
  names.reserve(others.size());
  for (const Name& other : others) names.push_back(text_of(other));
  const std::optional<std::string> closest = closest_name(text_of(wanted), names);
  return closest ? formatted("; did you mean {}?", *closest) : "";
}

}  // namespace

void Catalog::take_table_rules(const Properties& properties) {
  for (const auto& [key, value] : properties) {
    if (key.starts_with("table-default.") || key.starts_with("table-override."))
      traits_.table_rules[key] = value;
  }
}

TableState Catalog::load_table(const Identifier& name) {
  std::optional<TableState> table = find_table(name, nullptr);
  if (!table) throw_no_such_table(name);
  return std::move(*table);
}

void Catalog::require_namespace(const Namespace& name) {
  if (namespace_exists(name)) return;
  if (name.levels.empty()) throw InvalidInputError("a namespace needs a name");
  throw NotFoundError(formatted("namespace {} does not exist{}{}", name.to_string(),
                                suggestion(name, unless_forbidden([&] { return list_namespaces({}); })),
                                advice_when_missing()));
}

void Catalog::throw_no_such_table(const Identifier& name) {
  std::string hint;
  if (unless_forbidden([&] { return !namespace_exists(name.parent); })) {
    hint = formatted(", nor does the namespace {}", name.parent.to_string());
  } else if (std::ranges::count(unless_forbidden([&] { return list_views(*this, name.parent); }), name) > 0) {
    hint = "; that is the name of a view";
  } else if (name.parent == default_namespace() &&
             unless_forbidden([&] { return namespace_exists(Namespace(std::vector{name.name})); })) {
    hint = formatted("; {0} is a namespace, so name one of its tables, as in {0}.NAME", name.name);
  } else {
    hint = suggestion(name, unless_forbidden([&] { return list_tables(name.parent); }));
  }
  throw NotFoundError(
      formatted("table {} does not exist{}{}", name.to_string(), hint, advice_when_missing()));
}

void Catalog::unsupported(std::string_view what) const {
  throw UnsupportedError(formatted("{} cannot {}; the SQL catalog can", traits_.kind, what));
}

Views& Catalog::views() const {
  if (traits_.views == nullptr) unsupported("hold views");
  return *traits_.views;
}

Identifier Catalog::route_beside(const Identifier& from, const Identifier& to) {
  const auto [catalog, inner] = route(to);
  if (&catalog != &route(from).catalog)
    throw UnsupportedError(
        formatted("{} and {} are in different catalogs", from.to_string(), to.to_string()));
  return inner;
}

}  // namespace bergy::table
