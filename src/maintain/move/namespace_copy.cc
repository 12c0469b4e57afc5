// Copies a namespace or a whole catalog, with its views and properties, as an incremental backup.
#include "maintain/move/copy.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/formatted.h"
#include "base/json.h"
#include "base/plural.h"
#include "base/properties.h"
#include "base/text.h"
#include "maintain/move/copy_marks.h"
#include "maintain/move/namespace_backup.h"
#include "maintain/move/table_backup.h"
#include "table/address.h"
#include "table/views.h"

namespace bergy::maintain {
namespace {

using Outcome = CopiedObject::Outcome;

constexpr const char* kOnlyInTarget = "only the target has it";
constexpr const char* kIsNotItsBackup =
    "only the target has it, and it is no unchanged backup of this source";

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

/// One end of the copy. Names are those of the catalog itself, since in a set of catalogs a namespace that is
/// still to be made could be taken for one of them.
struct CopyEnd {
  explicit CopyEnd(const Job& job)
      : catalog(job.catalog, &job.catalog->route(job.name).catalog),
        root(job.catalog->route(job.name).name.parent),
        label(catalog_name_of(job)) {}

  /// Parents first, and without the root of the catalog.
  std::vector<Namespace> namespaces() const { return namespaces_from(*catalog, root); }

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
      for (const Identifier& name : from_.catalog->list_tables(parent)) note_table(name);
      for (const Identifier& name : table::list_views(*from_.catalog, parent))
        views_.emplace(target_of(name), name);
    }
    // A mistyped path opens as an empty catalog, and must not empty its backup.
    if (from_.root.levels.empty() && sources.size() == 1 && tables_.empty() && views_.empty())
      throw NotFoundError(formatted("the source catalog {} has no table, view or namespace", from_.label));

    for (const Namespace& name : sources)
      attempt("namespace", target_of(name).to_string(),
              [&] { return back_up_properties(*from_.catalog, name, *to_.catalog, target_of(name)); });
    // First, since a table may have taken the name of a view, or the reverse.
    visit_leftovers();
    for (const auto& [to, from] : tables_)
      attempt("table", to.to_string(), [&] {
        return back_up_table({from_.catalog, from, job_.resources}, {to_.catalog, to, job_.resources},
                             {backup_of(to), options_.prune}, replaced_.contains(to));
      });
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

  /// The value of `kBackupOf` for what this run keeps under that name of the target.
  std::string backup_of(const Identifier& to) const {
    std::vector<std::string> levels = from_.root.levels;
    levels.insert(levels.end(), to.parent.levels.begin() + std::ssize(to_.root.levels),
                  to.parent.levels.end());
    JsonWriter out;
    out.begin_array().string(table::Addressed::of(*from_.catalog)).strings(levels).string(to.name);
    return fingerprint_text(out.end_array().finish());
  }

  /// A replacement that an interrupted run has left in a backup counts only if the table has no other copy.
  void note_table(const Identifier& name) {
    const std::optional<Identifier> replaced = replaced_by(name);
    if (!replaced || !is_backup(*from_.catalog->load_table(name).metadata)) {
      tables_.emplace(target_of(name), name);
    } else if (const std::optional<TableState> other = from_.catalog->find_table(*replaced, nullptr);
               !other || is_unfinished_copy(*other->metadata)) {
      tables_.insert_or_assign(target_of(*replaced), name);
    }
  }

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

  /// As a new version of the copy, which so keeps its earlier ones.
  CopiedObject copy_view(const Identifier& from, const Identifier& to) const {
    const std::optional<table::ViewState> source = table::find_view(*from_.catalog, from);
    if (!source) return left_alone(kSourceIsGone);
    ViewDefinition view = table::load_view(*from_.catalog, from);
    const bool is_restore = view.properties.contains(kBackupOf) && is_unchanged_view_copy(view);
    if (!view.default_namespace.levels.empty()) view.default_namespace = target_of(view.default_namespace);
    view.properties = portable(std::move(view.properties));
    std::vector<std::string> removals;
    if (const std::optional<table::ViewState> target = table::find_view(*to_.catalog, to)) {
      const ViewDefinition present = table::load_view(*to_.catalog, to);
      const bool is_its_copy = find_property(present.properties, kCopyOf) == source->metadata.view_uuid;
      const bool is_original =
          find_property(source->metadata.properties, kCopyOf) == target->metadata.view_uuid;
      const bool is_its_backup = find_property(present.properties, kBackupOf) == backup_of(to);
      const bool may_replace = is_unchanged_view_copy(present) &&
                               (is_its_copy || is_its_backup ||
                                (is_original && !is_restore && present.properties.contains(kBackupOf)));
      if (content_of(present) == content_of(view) &&
          std::ranges::equal(present.schema.fields, view.schema.fields, {}, type_text, type_text) &&
          (is_restore || !may_replace || (is_its_backup && portable(present.properties) == view.properties)))
        return {.outcome = Outcome::kUpToDate};
      if (!may_replace) {
        if (is_original || (is_restore && is_its_copy))
          return left_alone(is_original ? kIsOriginal : kIsInUse);
        throw AlreadyExistsError("it already exists, and is no copy or has been changed since");
      }
      removals = keys_missing_from(view.properties, present.properties);
    }
    view.properties[kCopyOf] = source->metadata.view_uuid;
    view.properties[kCopiedContent] = content_of(view);
    if (!is_restore) view.properties[kBackupOf] = backup_of(to);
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
        const Identifier stands_for = replaced_by(name).value_or(name);
        if (tables_.contains(stands_for)) {
          replaced_.insert(stands_for);
          continue;
        }
        attempt("table", name.to_string(), [&] {
          if (!options_.prune) return left_alone(kOnlyInTarget);
          if (!prune_table({to_.catalog, name, job_.resources}, backup_of(stands_for)))
            return left_alone(kIsNotItsBackup);
          return CopiedObject{.outcome = Outcome::kPruned};
        });
      }
      for (const Identifier& name : table::list_views(target, parent)) {
        if (views_.contains(name)) continue;
        attempt("view", name.to_string(), [&] {
          if (!options_.prune) return left_alone(kOnlyInTarget);
          const ViewDefinition view = table::load_view(target, name);
          if (!is_unchanged_view_copy(view) || find_property(view.properties, kBackupOf) != backup_of(name))
            return left_alone(kIsNotItsBackup);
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
  /// The target's tables whose replacement an earlier run has begun.
  std::set<Identifier> replaced_;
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
