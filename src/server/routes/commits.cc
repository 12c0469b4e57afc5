// Answers the REST routes that commit to one table, or to several at once.
#include <algorithm>
#include <set>

#include "base/files/location.h"
#include "base/formatted.h"
#include "bergy/spec/partition_spec.h"
#include "catalog/metadata_files.h"
#include "catalog/ownership/table_folders.h"
#include "catalog/rest/protocol.h"
#include "server/maintenance/maintainer.h"
#include "server/maintenance/rebase.h"
#include "server/routes/entries.h"
#include "server/routes/new_table.h"
#include "table/commit/relayed_commit.h"
#include "table/protection.h"

namespace bergy::server {
namespace {

table::TableCommit commit_from_json(Call& call, Identifier name, Json json) {
  call.require(Right::kWrite, name);
  call.subjects.push_back(name.to_string());
  table::TableCommit commit{.name = std::move(name)};
  for (const Json item : json["requirements"].items())
    commit.requirements.push_back(catalog::rest::requirement_from_json(item));
  for (const Json item : json["updates"].items()) {
    commit.updates.push_back(catalog::rest::update_from_json(item));
    call.changes.push_back(item["action"].as_string());
  }
  return commit;
}

bool creates(const table::TableCommit& commit) {
  return std::ranges::count(commit.requirements, table::Requirement::Kind::kCreate,
                            &table::Requirement::kind) > 0;
}

bool may_move_files(const table::TableCommit& commit) {
  const auto is_folder = [](const std::string& key) { return key.ends_with(".path"); };
  return creates(commit) || std::ranges::any_of(commit.updates, [&](const table::MetadataUpdate& change) {
           if (const auto* set = std::get_if<table::update::SetProperties>(&change))
             return std::ranges::any_of(set->updates, is_folder, &Properties::value_type::first);
           if (const auto* removal = std::get_if<table::update::RemoveProperties>(&change))
             return std::ranges::any_of(removal->removals, is_folder);
           return std::holds_alternative<table::update::SetLocation>(change);
         });
}

/// `taken` gathers those of the transaction, which the catalog does not have yet.
void check_new_folders(Call& call, const table::TableCommit& commit, std::vector<Location>& taken) {
  std::vector<std::string> folders = folders_of(*catalog::apply_commit(commit, commit.base).metadata);
  if (commit.base) {
    for (const std::string& kept : folders_of(*commit.base->metadata)) std::erase(folders, kept);
  }
  if (!folders.empty()) call.check_folders(commit.name, folders);
  for (const std::string& folder : folders) {
    if (Location::real(folder).overlaps_any(taken))
      throw forbidden(formatted("{} overlaps the folder of another table in this transaction", folder));
  }
  for (const std::string& folder : folders) taken.push_back(Location::real(folder));
}

/// A writer who could lift a table's protection could also drop it.
void check_rights_on_base(Call& call, const table::TableCommit& commit) {
  if (!commit.base) return;
  call.require_granted(commit.name, object_id_of(*commit.base->metadata));
  if (table::is_protected(commit.base->metadata->properties) &&
      !table::is_protected(catalog::apply_commit(commit, commit.base).metadata->properties))
    call.require(Right::kAdmin, commit.name);
}

std::optional<TableState> current_base(Call& call, const table::TableCommit& commit) {
  if (!creates(commit)) return call.require_table(commit.name)->state;
  call.require(Right::kWrite, commit.name.parent);
  try {
    call.require_free(commit.name, EntryKind::kTable);
  } catch (const HttpError& error) {
    if (error.status != 409 || !call.backend.catalog->table_exists(commit.name)) throw;
    table::check_requirement({table::Requirement::Kind::kCreate},
                             call.require_table(commit.name)->state.metadata.get());
  }
  return std::nullopt;
}

std::vector<CachedTablePtr> land_all(Call& call, std::vector<table::TableCommit>& commits) {
  Backend& backend = call.backend;
  std::unique_lock claim(backend.claiming, std::defer_lock);
  if (std::ranges::any_of(commits, may_move_files)) claim.lock();
  const std::scoped_lock turn(backend.tables.turn_for(commits.front().name));
  for (table::TableCommit& commit : commits) {
    if (const CachedTablePtr guess = creates(commit) ? nullptr : backend.tables.guess(commit.name))
      commit.base = guess->state;
  }
  std::optional<Rebase> rebase;
  if (backend.maintainer) rebase.emplace(backend.confinement, commits);
  const auto check = [&] {
    if (rebase) rebase->adjust();
    std::vector<Location> taken;
    for (const table::TableCommit& commit : commits) {
      check_rights_on_base(call, commit);
      if (may_move_files(commit)) check_new_folders(call, commit, taken);
    }
  };
  std::vector<CachedTablePtr> tables;
  for (TableState& state :
       table::relay_commits(*backend.catalog, commits, std::bind_front(current_base, std::ref(call)), check))
    tables.push_back(backend.tables.remember(commits[tables.size()].name, std::move(state)));
  if (rebase) rebase->note_landed();
  return tables;
}

std::vector<CachedTablePtr> commit_all(Call& call, std::vector<table::TableCommit> commits) {
  for (table::TableCommit& commit : commits) {
    if (creates(commit)) apply_catalog_rules(commit, call.backend.catalog->table_rules());
  }
  std::vector<CachedTablePtr> tables = land_all(call, commits);
  if (call.backend.maintainer) call.backend.maintainer->after_commit(call, commits, tables);
  return tables;
}

Response commit_result(const CachedTable& table) {
  JsonWriter out;
  out.begin_object()
      .key("metadata-location")
      .string(table.state.metadata_location)
      .key("metadata")
      .raw(table.metadata_json);
  return {.body = out.end_object().finish(), .headers = {{"ETag", formatted("\"{}\"", table.etag)}}};
}

Response commit_table(Call& call) {
  std::vector<table::TableCommit> commits;
  call.read_body([&](Json body) {
    check_identifier_in_body(call, body);
    commits.push_back(commit_from_json(call, call.name, body));
  });
  if (commits.front().updates.empty()) {
    const CachedTablePtr table = call.require_table(call.name);
    for (const table::Requirement& requirement : commits.front().requirements)
      table::check_requirement(requirement, table->state.metadata.get());
    return commit_result(*table);
  }
  return commit_result(*commit_all(call, std::move(commits)).front());
}

Response commit_transaction(Call& call) {
  std::vector<table::TableCommit> commits;
  call.read_body([&](Json body) {
    for (const Json change : body["table-changes"].items())
      commits.push_back(
          commit_from_json(call, catalog::rest::identifier_from_json(change["identifier"]), change));
  });
  if (commits.empty() || std::set(call.subjects.begin(), call.subjects.end()).size() != commits.size())
    throw bad_request("a transaction needs at least one table, and each only once");
  if (std::ranges::count_if(
          commits, [](const auto& commit) { return !creates(commit) && may_move_files(commit); }) > 1)
    throw bad_request("a transaction may change the folders of one table at most");
  commit_all(call, std::move(commits));
  return no_content();
}

}  // namespace

std::vector<Route> commit_routes() {
  return {
      {"POST", "/v1/namespaces/{namespace}/tables/{table}", commit_table, Right::kWrite,
       [](Call& call) { return commit_result(*call.require_table(call.name)); }},
      {"POST", "/v1/transactions/commit", commit_transaction, {}, replay_no_content},
  };
}

}  // namespace bergy::server
