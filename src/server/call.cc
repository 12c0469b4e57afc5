#include "server/call.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/files/location.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "catalog/names.h"

namespace bergy::server {
namespace {

std::string_view title_of(EntryKind kind) { return kind == EntryKind::kView ? "View" : "Table"; }

}  // namespace

HttpError no_such(EntryKind kind, const Identifier& name) {
  return {404, formatted("NoSuch{}Exception", title_of(kind)),
          formatted("{} does not exist: {}", title_of(kind), name.to_string())};
}

void read_request_json(std::string_view json, const std::function<void(Json)>& read) {
  try {
    read(JsonDocument(json, kDeepestJson).root());
  } catch (const CorruptFileError& error) {
    throw bad_request(formatted("the body is not valid: {}", error.what()));
  } catch (const UnsupportedError& error) {
    throw bad_request(error.what());
  }
}

std::optional<std::string> Call::parameter(std::string_view key) const { return find_property(query, key); }

std::optional<int64_t> Call::number(std::string_view key, int64_t least) const {
  const std::optional<std::string> text = first_property(query, {key});
  const std::optional<int64_t> value = text ? parse_integer(*text) : std::nullopt;
  if (text && (!value || *value < least))
    throw bad_request(formatted("{} must be a whole number from {}", key, least));
  return value;
}

bool Call::may(Right right, const Identifier& object) const {
  std::string id;
  if (!backend.gate.allows(caller, object, right, id)) return false;
  if (!id.empty()) granted_ids_.try_emplace(object, id);
  return id.empty() || id == granted_id(object);
}

void Call::require(Right right, const Namespace& scope) const {
  if (!may(right, scope))
    throw forbidden(formatted("{} has no {} grant on {}", caller.name, to_string(right),
                              describe_scope({.scope = scope})));
}

void Call::require(Right right, const Identifier& object) const {
  if (may(right, object)) return;
  throw forbidden(formatted("{} has no {} grant on {}, nor on {}", caller.name, to_string(right),
                            object.parent.to_string(), object.to_string()));
}

std::string Call::granted_id(const Identifier& object) const {
  const auto found = granted_ids_.find(object);
  return found == granted_ids_.end() ? "" : found->second;
}

void Call::require_granted(const Identifier& object, const std::string& id) const {
  if (const std::string granted = granted_id(object); !granted.empty() && granted != id)
    throw forbidden(formatted("{} is no longer what {} has a grant on", object.to_string(), caller.name));
}

void Call::require_namespace(const Namespace& wanted) const {
  if (wanted.levels.empty() || !backend.pointers->find_namespace(wanted))
    throw HttpError(404, "NoSuchNamespaceException", "Namespace does not exist: " + wanted.to_string());
}

CachedTablePtr Call::require_table(const Identifier& table) const {
  try {
    if (CachedTablePtr found = backend.tables.load(table)) {
      if (!granted_ids_.empty()) require_granted(table, object_id_of(*found->state.metadata));
      if (backend.sts || backend.signing) backend.confinement.check_claims(table, found->state);
      return found;
    }
  } catch (const CorruptFileError&) {
    const std::optional<CatalogEntry> entry = backend.pointers->find(table);
    if (!entry || backend.confinement.io()->exists(entry->metadata_location)) throw;
    throw HttpError(404, "NotFoundException",
                    "Failed to open input stream for file: " + entry->metadata_location);
  }
  throw no_such(EntryKind::kTable, table);
}

void Call::require_free(const Identifier& wanted, EntryKind kind) const {
  require_namespace(wanted.parent);
  catalog::check_name(wanted);
  if (const std::optional<CatalogEntry> entry = backend.pointers->find(wanted)) {
    throw HttpError(409, "AlreadyExistsException",
                    formatted("{}{} already exists: {}", title_of(entry->kind),
                              entry->kind == kind ? "" : " with same name", wanted.to_string()));
  }
}

std::string Call::folder_of(const Namespace& wanted) const {
  return first_property(backend.pointers->find_namespace(wanted).value_or(Properties()), {"location"})
      .value_or(formatted("{}/{}", backend.parts.warehouse, catalog::safe_folder_name(wanted.to_string())));
}

void Call::check_folders(const Identifier& owner, const std::vector<std::string>& folders,
                         Confinement::Use use) const {
  // The writer of one table must not reach what else lies in the namespace's folder.
  require(Right::kWrite, owner.parent);
  backend.confinement.check_free(owner, folders, use);
  if (may(Right::kAdmin, Namespace())) return;
  // Otherwise a writer could take, and hold credentials for, the folder of another namespace's next table.
  const Location home = Location::real(folder_of(owner.parent));
  for (const std::string& folder : folders) {
    if (home.path_to(Location::real(folder)).value_or("").empty())
      throw forbidden(formatted("{} is not below {}, the folder of its namespace", folder, home.text()));
  }
}

Response Call::page_of(std::string_view key, std::span<const std::string> names,
                       const std::function<void(JsonWriter&, const std::string&)>& write) const {
  constexpr int64_t kUsualPageSize = 1000;
  size_t count = names.size();
  // A token is the last name of its page, so that names that come or go shift nothing.
  if (const std::optional<std::string> token = parameter("pageToken")) {
    const std::optional<std::string> last = from_base64url(*token);
    if (!last) throw bad_request("the pageToken is not one of ours");
    if (!token->empty()) names = {std::ranges::upper_bound(names, *last), names.end()};
    count = std::min<size_t>(names.size(), number("pageSize", 1).value_or(kUsualPageSize));
  }
  JsonWriter out;
  out.begin_object().key(key).begin_array();
  for (const std::string& item : names.first(count)) write(out, item);
  out.end_array().key("next-page-token");
  count < names.size() ? out.string(to_base64url(names[count - 1])) : out.raw("null");
  return {.body = out.end_object().finish()};
}

}  // namespace bergy::server
