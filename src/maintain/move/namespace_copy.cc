// Copies a namespace or a whole catalog, with its views and properties, as an incremental backup.
#include "maintain/move/copy.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/bytes/fingerprint.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/plural.h"
#include "base/properties.h"
#include "base/text.h"
#include "catalog/ownership/registration.h"
#include "table/views.h"

namespace bergy::maintain {
namespace {

using Outcome = CopiedObject::Outcome;

/// On a view or a namespace: the fingerprint of what was copied. While it fits, no one else has changed that.
constexpr const char* kCopiedContent = "bergy.copied-content";
constexpr const char* kOnlyInTarget = "only the target has it";
constexpr const char* kIsOriginal = "the source is a copy of it";

std::string fingerprint_text(const std::string& text) {
  const auto [high, low] = fingerprint(text);
  return formatted("{:016x}{:016x}", high, low);
}

/// Without those that tie a namespace or a view to its place.
Properties portable(Properties properties) {
  std::erase_if(properties, [](const auto& property) {
    const std::string& key = property.first;
    return key == "location" || key == "write.metadata.path" || key == kCopyOf || key == kCopiedContent ||
           key.starts_with("bergy.registered.");
  });
  return properties;
}

std::string content_of(const Properties& properties) {
  return fingerprint_text(JsonWriter().properties(portable(properties)).finish());
}

std::string content_of(const ViewDefinition& view) {
  JsonWriter out;
  out.begin_array().strings(view.default_namespace.levels).string(view.default_catalog);
  for (const ViewQuery& query : view.queries) out.string(query.dialect).string(query.sql);
  for (const Field& field : view.schema.fields) out.string(field.name).string(field.doc);
  return fingerprint_text(out.end_array().finish());
}

bool is_unchanged_view_copy(const ViewDefinition& view) {
  return find_property(view.properties, kCopiedContent) == content_of(view);
}

std::vector<std::string> keys_missing_from(const Properties& wanted, const Properties& present) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : portable(present)) {
    if (!wanted.contains(key)) keys.push_back(key);
  }
  return keys;
}

/// One end of the copy. Names are those of the catalog itself, since in a set of catalogs a namespace that is
/// still to be made could be taken for one of them.
struct CopyEnd {
  explicit CopyEnd(const Job& job)
      : catalog(job.catalog, &job.catalog->route(job.name).catalog),
        root(job.catalog->route(job.name).name.parent),
        label(catalog_name_of(job)) {}

  /// Parents first, and without the root of the catalog.
  std::vector<Namespace> namespaces() const {
    if (root.levels.empty()) return all_namespaces(*catalog);
    if (!catalog->namespace_exists(root)) return {};
    std::vector<Namespace> all{root};
    for (size_t i = 0; i < all.size(); ++i)
      std::ranges::move(catalog->list_namespaces(all[i]), std::back_inserter(all));
    return all;
  }

  std::shared_ptr<table::Catalog> catalog;
  Namespace root;
  std::string label;
};

class NamespaceCopy {
 public:
  NamespaceCopy(const Job& source, const Job& target, const NamespaceCopyOptions& options)
      : job_(source), from_(source), to_(target), options_(options) {
    if (to_.root.levels.empty()) to_.root = from_.root;
  }

  std::vector<CopiedObject> run() {
    const std::vector<Namespace> sources = list_sources();
    // What cannot be listed must not pass for gone, so a failure here ends the run.
    for (const Namespace& parent : sources) {
      for (const Identifier& name : from_.catalog->list_tables(parent))
        tables_.emplace(target_of(name), name);
      for (const Identifier& name : table::list_views(*from_.catalog, parent))
        views_.emplace(target_of(name), name);
    }
    // A mistyped path opens as an empty catalog, and must not empty its backup.
    if (from_.root.levels.empty() && sources.size() == 1 && tables_.empty() && views_.empty())
      throw NotFoundError(formatted("the source catalog {} has no table, view or namespace", from_.label));

    for (const Namespace& name : sources)
      attempt("namespace", target_of(name).to_string(),
              [&] { return copy_properties(name, target_of(name)); });
    // First, since a table may have taken the name of a view, or the reverse.
    visit_leftovers();
    for (const auto& [to, from] : tables_)
      attempt("table", to.to_string(), [&] { return copy_one_table(from, to); });
    for (const auto& [to, from] : views_)
      attempt("view", to.to_string(), [&] { return copy_view(from, to); });
    throw_if_any_failed();
    return std::move(objects_);
  }

 private:
  bool is_in_one_catalog() const { return from_.catalog == to_.catalog; }

  std::vector<Namespace> list_sources() const {
    if (is_in_one_catalog() && is_within_namespace(from_.root, to_.root))
      throw InvalidInputError("a copy's target cannot be its source, nor hold it");
    std::vector<Namespace> names = from_.namespaces();
    if (names.empty()) {
      throw NotFoundError(formatted("the source catalog {} has no namespace {}{}", from_.label,
                                    from_.root.to_string(), from_.catalog->advice_when_missing()));
    }
    if (is_in_one_catalog())
      std::erase_if(names, [&](const Namespace& name) { return is_within_namespace(name, to_.root); });
    return names;
  }

  Namespace target_of(const Namespace& name) const {
    if (!is_within_namespace(name, from_.root)) return name;
    Namespace target = to_.root;
    target.levels.insert(target.levels.end(), name.levels.begin() + std::ssize(from_.root.levels),
                         name.levels.end());
    return target;
  }
  Identifier target_of(const Identifier& name) const { return {target_of(name.parent), name.name}; }

  void attempt(const char* kind, const std::string& name, const std::function<CopiedObject()>& work) {
    job_.check_cancelled();
    CopiedObject object;
    try {
      object = work();
    } catch (const CancelledError&) {
      throw;
    } catch (const Error& error) {
      job_.check_cancelled();
      object = {.outcome = Outcome::kFailed, .reason = error.what()};
    }
    object.kind = kind;
    object.name = name;
    if (options_.report) options_.report(object);
    objects_.push_back(std::move(object));
  }

  static CopiedObject left_alone(const char* reason) {
    return {.outcome = Outcome::kLeftAlone, .reason = reason};
  }

  CopiedObject copy_properties(const Namespace& from, const Namespace& to) const {
    table::Catalog& target = *to_.catalog;
    const bool is_new = create_namespace_if_missing(target, to);
    const Properties wanted = portable(from_.catalog->namespace_properties(from));
    const Properties present = target.namespace_properties(to);
    Properties next = options_.prune ? wanted : overlaid(portable(present), wanted);
    if (next == portable(present)) return {.outcome = is_new ? Outcome::kCopied : Outcome::kUpToDate};
    if (!portable(present).empty() && find_property(present, kCopiedContent) != content_of(present))
      return left_alone("it has properties of its own");
    const std::vector<std::string> removals = keys_missing_from(next, present);
    next[kCopiedContent] = content_of(next);
    target.update_namespace_properties(to, next, removals);
    return {};
  }

  CopiedObject copy_one_table(const Identifier& from, const Identifier& to) const {
    const std::optional<TableState> source = from_.catalog->find_table(from, nullptr);
    if (!source) return left_alone("the source was dropped meanwhile");
    if (const std::optional<TableState> target = to_.catalog->find_table(to, nullptr)) {
      const TableMetadata& present = *target->metadata;
      const bool is_source_of_source =
          find_property(source->metadata->properties, kCopyOf) == catalog::identity_of(present);
      const bool is_its_copy =
          find_property(present.properties, kCopyOf) == catalog::identity_of(*source->metadata);
      if (is_source_of_source && !is_its_copy && !is_unchanged_copy(present)) return left_alone(kIsOriginal);
      if (!is_source_of_source && !is_its_copy && is_unchanged_copy(present)) {
        if (!options_.prune) {
          throw AlreadyExistsError(
              "it is the copy of an earlier table of that name. Rename it to keep it, or replace it with "
              "`options.prune`");
        }
        to_.catalog->drop_table(to, false);
      }
    }
    const CopyResult added =
        copy_table({from_.catalog, from, job_.resources}, {to_.catalog, to, job_.resources}, "",
                   {.is_backup = true, .prunes = options_.prune});
    return {.outcome = added.has_changed ? Outcome::kCopied : Outcome::kUpToDate, .added = added};
  }

  /// As a new version of the copy, which so keeps its earlier ones.
  CopiedObject copy_view(const Identifier& from, const Identifier& to) const {
    const std::optional<table::ViewState> source = table::find_view(*from_.catalog, from);
    if (!source) return left_alone("the source was dropped meanwhile");
    ViewDefinition view = table::load_view(*from_.catalog, from);
    if (!view.default_namespace.levels.empty()) view.default_namespace = target_of(view.default_namespace);
    view.properties = portable(std::move(view.properties));
    std::vector<std::string> removals;
    if (const std::optional<table::ViewState> target = table::find_view(*to_.catalog, to)) {
      const ViewDefinition present = table::load_view(*to_.catalog, to);
      if (options_.prune) removals = keys_missing_from(view.properties, present.properties);
      if (content_of(present) == content_of(view) &&
          std::ranges::equal(present.schema.fields, view.schema.fields, {}, type_text, type_text) &&
          std::ranges::includes(present.properties, view.properties) && removals.empty())
        return {.outcome = Outcome::kUpToDate};
      if (!is_unchanged_view_copy(present)) {
        if (find_property(source->metadata.properties, kCopyOf) == target->metadata.view_uuid)
          return left_alone(kIsOriginal);
        throw AlreadyExistsError("it already exists, and is no copy or has been changed since");
      }
    }
    view.properties[kCopyOf] = source->metadata.view_uuid;
    view.properties[kCopiedContent] = content_of(view);
    to_.catalog->views();  // For its error.
    table::replace_view(*to_.catalog, to, view);
    if (!removals.empty()) table::update_view_properties(*to_.catalog, to, {}, removals);
    return {};
  }

  static std::string type_text(const Field& field) { return field.type.to_string(); }

  void visit_leftovers() {
    table::Catalog& target = *to_.catalog;
    for (const Namespace& parent : to_.namespaces()) {
      for (const Identifier& name : target.list_tables(parent)) {
        if (tables_.contains(name)) continue;
        attempt("table", name.to_string(), [&] {
          if (!options_.prune || !is_unchanged_copy(*target.load_table(name).metadata))
            return left_alone(kOnlyInTarget);
          target.drop_table(name, false);
          return CopiedObject{.outcome = Outcome::kPruned};
        });
      }
      for (const Identifier& name : table::list_views(target, parent)) {
        if (views_.contains(name)) continue;
        attempt("view", name.to_string(), [&] {
          if (!options_.prune || !is_unchanged_view_copy(table::load_view(target, name)))
            return left_alone(kOnlyInTarget);
          target.views().drop_view(name);
          return CopiedObject{.outcome = Outcome::kPruned};
        });
      }
    }
  }

  void throw_if_any_failed() const {
    constexpr size_t kMostNamed = 10;
    std::vector<std::string> failures;
    for (const CopiedObject& object : objects_) {
      if (object.outcome == Outcome::kFailed)
        failures.push_back(formatted("{} {}: {}", object.kind, object.name, object.reason));
    }
    if (failures.empty()) return;
    throw Error(formatted("{} could not be copied to the catalog {}; all else is done.\n{}",
                          count_of(std::ssize(failures), "object"), to_.label,
                          join(std::span(failures).first(std::min(failures.size(), kMostNamed)), "\n")));
  }

  const Job& job_;
  CopyEnd from_;
  CopyEnd to_;
  const NamespaceCopyOptions& options_;
  /// The source's names, by the target's.
  std::map<Identifier, Identifier> tables_;
  std::map<Identifier, Identifier> views_;
  std::vector<CopiedObject> objects_;
};

}  // namespace

std::vector<CopiedObject> copy_namespace(const Job& source, const Job& target,
                                         const NamespaceCopyOptions& options) {
  return NamespaceCopy(source, target, options).run();
}

}  // namespace bergy::maintain

std::string_view bergy::to_string(CopiedObject::Outcome outcome) {
  constexpr std::array<std::string_view, 5> kWords{"copied", "up to date", "left alone", "pruned", "failed"};
  return kWords.at(static_cast<size_t>(outcome));
}
