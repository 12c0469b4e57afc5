#include "catalog/rest/table_creation.h"

#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "catalog/names.h"
#include "format/metadata/metadata_json.h"
#include "format/types/schema_json.h"
#include "table/commit/owned_files.h"

namespace bergy::catalog::rest {
namespace {

std::string random_suffix() { return to_hex(random_bytes(4)); }

/// Drops a table that we created for rows that did not come, unless someone has changed it.
struct Withdrawal {
  void operator()() const {
    const FinishScope finish;
    Identifier at = name;
    try {
      if (!is_untouched(at)) return;
      // A drop has no conditions. Under a name that no one knows, no commit can follow our last look.
      at = set_aside();
      if (is_untouched(at) && drop(at)) return;
    } catch (const Error& error) {
      warn(formatted("the table {} is left behind: {}", name.to_string(), error.what()));
    }
    if (at != name) put_back(at);
  }

  void put_back(const Identifier& aside) const {
    try {
      tables->rename(kTableRoute, aside, name);
    } catch (const Error& error) {
      warn(formatted("the table {} is now called {}, and may hold another writer's rows; rename it back: {}",
                     name.to_string(), aside.to_string(), error.what()));
    }
  }

  bool is_untouched(const Identifier& at) const {
    const std::optional<TableState> table = tables->find(at, nullptr);
    if (!table) return false;
    const TableMetadata& now = *table->metadata;
    const TableMetadata& then = *created.metadata;
    return now.table_uuid == then.table_uuid && now.snapshots.empty() && now.schemas == then.schemas &&
           now.specs == then.specs;
  }

  /// Gives the table's name afterwards.
  Identifier set_aside() const {
    Identifier aside(name.parent, "bergy_dropped_" + random_suffix());
    return is_refused([&] { tables->rename(kTableRoute, name, aside); }) ? name : aside;
  }

  /// A purge is the last resort, since some servers delete all that lies in the folder.
  bool drop(const Identifier& at) const {
    if (!is_refused([&] { tables->drop(at, false); })) {
      table::remove_files(created, {&created.metadata_location, 1});
      return true;
    }
    // That refusal took time, in which a table that kept its name may have been written to.
    if (may_purge && at == name && !is_untouched(at)) return false;
    if (may_purge && !is_refused([&] { tables->drop(at, true); })) return true;
    warn(formatted("the empty table {} is left behind, since {} refuses to drop it", name.to_string(),
                   tables->server().service().name));
    return false;
  }

  static bool is_refused(const std::function<void()>& request) {
    try {
      request();
      return false;
    } catch (const InvalidInputError&) {
      return true;
    } catch (const UnsupportedError&) {
      return true;
    } catch (const ForbiddenError&) {
      return true;
    } catch (const NotFoundError&) {
      return true;
    }
  }

  std::shared_ptr<Tables> tables;
  Identifier name;
  TableState created;
  bool may_purge = false;
};

class Creation {
 public:
  Creation(std::shared_ptr<Tables> tables, Identifier name, const std::string& location,
           const TableMetadata& draft)
      : tables_(std::move(tables)),
        name_(std::move(name)),
        location_(location.empty() ? "" : absolute_location(location)),
        is_users_folder_(!location.empty()),
        draft_(draft) {
    // Only so can a table that is there after a lost reply be taken for ours.
    if (is_name_taken()) throw already_exists();
  }

  table::Placement create() {
    send_with_location(false);
    return std::move(placement_);
  }

  table::Placement stage() {
    if (!bool_property(tables_->server().properties(), "rest.staged-create", true)) return create();
    try {
      send_with_location(true);
    } catch (const InvalidInputError&) {
      return create();  // If staging was not the cause, this is refused too.
    } catch (const UnsupportedError&) {
      return create();
    }
    // Some servers create the table although they were asked only to stage it.
    if (placement_.created || !is_name_taken()) return std::move(placement_);
    const std::optional<TableState> table = tables_->find(name_, nullptr);
    if (!table || table->metadata->table_uuid != placement_.staged->table_uuid ||
        !table->metadata->snapshots.empty())
      throw already_exists();
    own(*table);
    return std::move(placement_);
  }

 private:
  AlreadyExistsError already_exists() const {
    return AlreadyExistsError{formatted("table {} already exists", name_.to_string())};
  }

  /// The right to create a table need not bring that to ask after one.
  bool is_name_taken() const {
    return unless_forbidden([&] { return tables_->exists(kTableRoute, name_); });
  }

  Call request(bool is_staged, const std::string& location) const {
    JsonWriter out;
    out.begin_object().key("name").string(name_.name).key("stage-create").boolean(is_staged);
    if (!location.empty()) out.key("location").string(location);
    write_json(out.key("schema"), draft_.schema());
    write_json(out.key("partition-spec"), draft_.spec());
    write_json(out.key("write-order"), draft_.sort_order());
    out.key("properties")
        .properties(overlaid(draft_.properties, {{"format-version", std::to_string(draft_.format_version)}}));
    return {.method = "POST",
            .route = kTablesRoute,
            .subject = name_,
            .body = out.end_object().finish(),
            .asks_for_access = tables_->wants_access()};
  }

  /// Glue chooses no folder itself.
  void send_with_location(bool is_staged) {
    try {
      send(is_staged);
    } catch (const BadRequestError& error) {
      const std::string_view refusal = error.what();
      const std::string cause = to_lower(refusal.substr(refusal.find(": ") + 1));
      if (!location_.empty() || cause.find("location") == std::string::npos) throw;
      location_ = folder_in_namespace();
      if (location_.empty()) {
        throw InvalidInputError(
            formatted("{}; give the table a location, or the namespace {} the property location", refusal,
                      name_.parent.to_string()));
      }
      send(is_staged);
    }
  }

  /// With a suffix, since the files of a dropped or renamed table may lie under the plain name.
  std::string folder_in_namespace() const {
    std::optional<std::string> parent;
    tables_->server().ask({"GET", kNamespaceRoute, name_}, [&](Json reply) {
      parent = first_property(properties_of(reply, "properties"), {"location", "locationUri"});
    });
    if (!parent) return "";
    return formatted("{}/{}-{}", without_trailing_slashes(*parent), safe_folder_name(name_.name),
                     random_suffix());
  }

  void send(bool is_staged) {
    const auto read = [&](Json result) {
      if (!is_staged) return own(tables_->loaded(name_, result));
      const auto staged = std::make_shared<const TableMetadata>(metadata_from_json(result["metadata"]));
      placement_ = {staged->location, tables_->storage(request(true, staged->location), result), staged};
    };
    try {
      tables_->server().change(request(is_staged, location_), [&] { return adopt_after_lost_reply(); }, read);
    } catch (const StaleBaseError&) {
      throw already_exists();  // Not every server gives its 409 a type.
    }
  }

  void own(const TableState& table) {
    placement_ = {.created = table, .withdraw = Withdrawal{tables_, name_, table, !is_users_folder_}};
    if (table.metadata->format_version != draft_.format_version) {
      warn(formatted("{} has given {} the format version {}, not {}", tables_->server().service().name,
                     table.name, table.metadata->format_version, draft_.format_version));
    }
  }

  /// Another writer could have made the very same table meanwhile. So it is used, but never withdrawn.
  bool adopt_after_lost_reply() {
    const std::optional<TableState> table = tables_->find(name_, nullptr);
    if (!table) return false;
    const TableMetadata& found = *table->metadata;
    const bool is_as_asked = found.schema().fields == draft_.schema().fields &&
                             found.spec().fields == draft_.spec().fields &&
                             found.sort_order().fields == draft_.sort_order().fields &&
                             found.format_version == draft_.format_version &&
                             std::ranges::includes(found.properties, draft_.properties) &&
                             (location_.empty() || Location(location_) == Location(found.location));
    if (!found.snapshots.empty() || !is_as_asked) throw already_exists();
    placement_ = {.created = table, .withdraw = [name = table->name] {
                    warn(formatted("the table {} is kept, since another writer may have created it", name));
                  }};
    return true;
  }

  std::shared_ptr<Tables> tables_;
  Identifier name_;
  std::string location_;
  bool is_users_folder_;
  const TableMetadata& draft_;
  table::Placement placement_;
};

}  // namespace

TableState create_empty_table(const std::shared_ptr<Tables>& tables, const Identifier& name,
                              const std::string& location, const TableMetadata& draft) {
  return Creation(tables, name, location, draft).create().created.value();
}

table::Placement stage_table(const std::shared_ptr<Tables>& tables, const Identifier& name,
                             const std::string& location, const TableMetadata& draft) {
  return Creation(tables, name, location, draft).stage();
}

}  // namespace bergy::catalog::rest
