#include "catalog/directory_catalog.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "bergy/engine/messages.h"
#include "catalog/folders.h"
#include "catalog/metadata_files.h"
#include "catalog/moved.h"
#include "catalog/ownership/named_files.h"
#include "catalog/ownership/written_files.h"
#include "catalog/purge.h"
#include "table/commit/commit_loop.h"
#include "table/commit/owned_files.h"
#include "table/properties.h"

namespace bergy::catalog {
namespace {

// Each failure means that a writer deleted the version between our listing and our reading it.
constexpr int kLoadAttempts = 100;

bool is_folder_name(const std::string& name) {
  return !name.empty() && !name.starts_with('.') &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string::npos;
}

void check_folder_name(const std::string& name) {
  if (is_folder_name(name)) return;
  throw InvalidInputError(
      formatted("'{}' cannot be a name in a directory catalog, where it names a folder: it holds a slash "
                "or starts with a dot",
                name));
}

/// As far as its manifests can be read: a damaged table can still be dropped.
std::vector<std::string> files_known_as_written(const TableState& table) {
  std::vector<std::string> files;
  try {
    for_each_needed_file(table, [&](const std::string& file) {
      if (!file.empty() && was_written_for(*table.metadata, file))
        files.push_back(present_location(table, file));
    });
  } catch (const CorruptFileError&) {  // NOLINT(bugprone-empty-catch): the rest are known by their names.
  } catch (const UnsupportedError&) {  // NOLINT(bugprone-empty-catch)
  }
  return files;
}

class DirectoryCatalog final : public table::Catalog {
 public:
  DirectoryCatalog(std::string name, std::string root, std::shared_ptr<FileIO> io)
      : Catalog({.name = std::move(name), .kind = "a directory catalog"}),
        root_(std::move(root)),
        io_(std::move(io)) {}

  std::shared_ptr<FileIO> file_io() override { return io_; }

  std::vector<Namespace> list_namespaces(const Namespace& parent) override {
    if (!parent.levels.empty()) require_namespace(parent);
    std::vector<Namespace> children;
    for (const std::string& child : subfolders(parent)) {
      if (!holds_table(*io_, folder_of({parent, child})))
        children.emplace_back(parent).levels.push_back(child);
    }
    if (parent.levels.empty() && std::ranges::count(children, default_namespace()) == 0) {
      children.push_back(default_namespace());
    }
    std::ranges::sort(children);
    return children;
  }

  bool namespace_exists(const Namespace& name) override {
    if (name == default_namespace()) return true;
    Namespace path;
    for (const std::string& level : name.levels) {
      if (!is_folder_name(level) || !io_->exists(folder_of({path, level}) + "/")) return false;
      if (holds_table(*io_, folder_of({path, level}))) return false;
      path.levels.push_back(level);
    }
    return !name.levels.empty();
  }

  void create_namespace(const Namespace& name, const Properties& properties) override {
    check_name(name);
    for (const std::string& level : name.levels) check_folder_name(level);
    if (!properties.empty()) unsupported("store the properties of a namespace");
    if (namespace_exists(name))
      throw AlreadyExistsError(formatted("namespace {} already exists", name.to_string()));
    if (const auto table = enclosing_table(*io_, folder_of(name))) {
      throw AlreadyExistsError(
          formatted("cannot create the namespace {}: {} is a table", name.to_string(), *table));
    }
    change_entry(folder_of(name), true, formatted("the namespace {} was created", name.to_string()),
                 [&] { io_->create_directory(folder_of(name)); });
  }

  void drop_namespace(const Namespace& name) override {
    require_namespace(name);
    if (name == default_namespace()) throw InvalidInputError("the namespace default cannot be dropped");
    const std::string folder = folder_of(name);
    change_entry(folder, false, formatted("the namespace {} was dropped", name.to_string()), [&] {
      if (io_->remove_directory_if_empty(folder)) return;
      if (io_->list(folder).empty()) throw IoError(formatted("cannot remove the folder {}", folder));
      throw NamespaceNotEmptyError(formatted("namespace {} is not empty: see {}", name.to_string(), folder));
    });
  }

  Properties namespace_properties(const Namespace& name) override {
    require_namespace(name);
    return {{"location", folder_of(name)}};
  }

  void update_namespace_properties(const Namespace& /*name*/, const Properties& /*updates*/,
                                   const std::vector<std::string>& /*removals*/) override {
    unsupported("store the properties of a namespace");
  }

  std::vector<Identifier> list_tables(const Namespace& parent) override {
    require_namespace(parent);
    std::vector<Identifier> tables;
    for (const std::string& child : subfolders(parent)) {
      if (table_exists({parent, child})) tables.emplace_back(parent, child);
    }
    std::ranges::sort(tables);
    return tables;
  }

  bool table_exists(const Identifier& name) override { return !versions_of(name).empty(); }

  // A table that was dropped and made again has the same file names, so `known` proves nothing.
  std::optional<TableState> find_table(const Identifier& name, const TableState* /*known*/) override {
    for (int attempt = 1;; ++attempt) {
      const std::vector<MetadataFileName> versions = versions_of(name);
      if (versions.empty()) return std::nullopt;
      try {
        return guarded_if_moved(read_table(name.to_string(), metadata_file(name, versions.back().name), io_),
                                option_in_message("catalog", quoted_for_shell("dir:" + root_)));
      } catch (const NotFoundError&) {
        if (attempt == kLoadAttempts) throw;
      }
    }
  }

  table::Placement place(const Identifier& name, const std::string& requested_location,
                         const TableMetadata* /*draft*/) override {
    check_name(name);
    check_folder_name(name.name);
    require_namespace(name.parent);
    const std::string folder = folder_of(name);
    if (!requested_location.empty() && real_location(requested_location) != real_location(folder)) {
      unsupported(formatted("keep {} anywhere but in {}", name.to_string(), folder));
    }
    if (table_exists(name)) throw AlreadyExistsError(formatted("table {} already exists", name.to_string()));
    // Dropping the table will remove the folder, so it may hold only what an unfinished create has left.
    const auto is_foreign = [](const DirectoryEntry& entry) {
      return entry.name != "data" && entry.name != "metadata";
    };
    const bool is_file = io_->exists(folder) && !io_->exists(folder + "/");
    if (is_file || std::ranges::any_of(io_->list(folder), is_foreign) || enclosing_table(*io_, folder) ||
        enclosed_table(*io_, folder)) {
      throw AlreadyExistsError(
          formatted("cannot create {}: the folder {} is in use", name.to_string(), folder));
    }
    return {.location = folder, .io = io_};
  }

  std::vector<TableState> commit(std::span<const table::TableCommit> commits) override {
    if (commits.size() != 1) unsupported("commit to several tables atomically");
    return {commit_one(commits.front())};
  }

  bool commits_several_tables() const override { return false; }

  TableState register_table(const Identifier& /*name*/, const std::string& /*metadata_location*/) override {
    unsupported("register a table that lies elsewhere");
  }

  void replace_metadata(const Identifier& name, const TableState& base, const TableMetadata& next) override {
    publish(name, base, {std::make_shared<const TableMetadata>(next)});
  }

  void rename_table(const Identifier& /*from*/, const Identifier& /*to*/) override {
    unsupported("rename a table");
  }

  void drop_table(const Identifier& name, bool purge) override {
    const TableState table = load_table(name);
    const std::string folder = folder_of(name);
    if (!bool_property(table.metadata->properties, "gc.enabled", true) && io_->list(folder).size() > 1) {
      throw InvalidInputError(formatted(
          "cannot drop {}: that would remove {}, whose data the table property gc.enabled=false protects",
          table.name, folder));
    }
    // These add the files under `write.data.path`.
    std::vector<std::string> files =
        purge ? plan_purge(*this, name, table).files : std::vector<std::string>();
    const std::vector<std::string> named = files.empty() ? files_known_as_written(table) : files;
    std::vector<ListedFile> listed = io_->list_tree(folder);
    // These go with the versions, and a new table of this name would use the same names.
    std::set<std::string> versions;
    for (const MetadataFileName& version : versions_of(name))
      versions.insert(comparable_location(metadata_file(name, version.name)));
    const auto is_version = [&](const std::string& file) {
      return versions.contains(comparable_location(file));
    };
    std::erase_if(files, is_version);
    const std::set<std::string> purged(files.begin(), files.end());
    std::erase_if(listed, [&](const ListedFile& file) {
      return is_version(file.location) || purged.contains(file.location);
    });
    throw_if_cancelled();
    const FinishScope finish;
    remove_versions(name);
    try {
      // A commit may have landed while they were removed. A table that is new must stay.
      while (has_version_of(name, *table.metadata)) remove_versions(name);
      table::remove_files(table, files);
      if (const std::optional<std::string> kept = remove_table_folder(
              {.name = table.name, .metadata = table.metadata, .io = io_}, folder, listed, named))
        warn(formatted("{} is dropped, but files that it did not write are kept, such as {}", table.name,
                       *kept));
    } catch (const Error& error) {
      warn(formatted("{} is dropped, but files are left behind: {}", table.name, error.what()));
    }
  }

 private:
  std::string folder_of(const Namespace& name) const {
    std::string folder = root_;
    for (const std::string& level : name.levels) folder += "/" + level;
    return folder;
  }
  std::string folder_of(const Identifier& name) const {
    return formatted("{}/{}", folder_of(name.parent), name.name);
  }
  std::string metadata_file(const Identifier& name, std::string_view file) const {
    return formatted("{}/metadata/{}", folder_of(name), file);
  }

  std::vector<std::string> subfolders(const Namespace& parent) const {
    std::vector<std::string> names;
    for (DirectoryEntry& entry : io_->list(folder_of(parent))) {
      if (entry.is_directory && is_folder_name(entry.name)) names.push_back(std::move(entry.name));
    }
    return names;
  }

  /// From a listing: the version hint may be behind, or name a version that was since deleted.
  std::vector<MetadataFileName> versions_of(const Identifier& name) const {
    if (!is_folder_name(name.name) || !std::ranges::all_of(name.parent.levels, is_folder_name)) return {};
    std::vector<MetadataFileName> files = list_metadata_files(*io_, folder_of(name) + "/metadata");
    std::erase_if(files, [](const MetadataFileName& file) { return !file.is_sequential; });
    return files;
  }

  /// Makes the entry appear or go, durably. Any error but CommitUnknownError means that it has not.
  void change_entry(const std::string& entry, bool is_to_exist, std::string_view outcome,
                    const std::function<void()>& change) const {
    std::exception_ptr failure;
    try {
      change();
    } catch (const IoError&) {
      failure = std::current_exception();
    }
    try {
      if (!failure || (io_->exists(entry) || io_->exists(entry + "/")) == is_to_exist) {
        sync_folder(parent_of(entry));
        return;
      }
    } catch (const Error& error) {
      throw CommitUnknownError(formatted("cannot tell whether {}: {}", outcome, error.what()));
    }
    std::rethrow_exception(failure);
  }

  /// With the folders above it, which a writer that died may have made and not synced.
  void sync_folder(std::string_view folder) const {
    const std::string location = formatted("{}/", folder);
    io_->sync({&location, 1}, "");
  }

  /// Oldest first, so that the table is never seen at an earlier version, not even after a crash.
  void remove_versions(const Identifier& name) {
    const std::string folder = folder_of(name) + "/metadata";
    std::vector<std::string> entries;
    for (const MetadataFileName& version : versions_of(name))
      entries.push_back(metadata_file(name, version.name));
    if (entries.empty()) return;
    for (const std::string& older : std::span(entries).first(entries.size() - 1)) io_->remove(older);
    sync_folder(folder);
    change_entry(entries.back(), false, formatted("{} was dropped", name.to_string()),
                 [&] { io_->remove(entries.back()); });
  }

  bool has_version_of(const Identifier& name, const TableMetadata& table) {
    const std::vector<MetadataFileName> versions = versions_of(name);
    if (versions.empty()) return false;
    const auto newest = read_table_if_whole(name.to_string(), metadata_file(name, versions.back().name), io_);
    return newest && newest->metadata->table_uuid == table.table_uuid;
  }

  TableState commit_one(const table::TableCommit& commit) {
    const std::optional<TableState> current = find_table(commit.name, nullptr);
    if (current) require_not_moved(*current);
    return publish(commit.name, current, apply_commit(commit, current));
  }

  TableState publish(const Identifier& name, const std::optional<TableState>& current,
                     const NextMetadata& next) {
    check_location(name, *next.metadata);
    if (const auto folder = new_data_folder(current ? current->metadata.get() : nullptr, *next.metadata))
      check_data_folder(*folder);
    // All who race for a version must choose the same name, so the codec is that of the version before.
    const int64_t version = current ? metadata_version(current->metadata_location) + 1 : 1;
    const std::string_view extension =
        metadata_extension((current ? current->metadata : next.metadata)->properties);
    TableState table = {.name = name.to_string(),
                        .metadata_location = metadata_file(name, formatted("v{}{}", version, extension)),
                        .metadata = next.metadata,
                        .io = io_};
    throw_if_cancelled();
    const FinishScope finish;
    if (!io_->publish_if_absent(table.metadata_location,
                                encode_metadata(to_json(*next.metadata), table.metadata_location))) {
      throw StaleBaseError(formatted("another writer published {}", table.metadata_location));
    }
    confirm(name, current, table);
    write_hint(name, version);
    if (!next.expired_files.empty()) remove_expired(name, table, next.expired_files);
    return table;
  }

  /// A version goes with all before it: `confirm` needs them to go oldest first, and their own removers may
  /// be slow.
  void remove_expired(const Identifier& name, const TableState& published,
                      const std::vector<std::string>& files) {
    try {
      int64_t last = 0;
      for (const std::string& file : files) {
        const std::optional<int64_t> version = sequential_version(file);
        if (!version) {
          io_->remove(file);
        } else if (*version < metadata_version(published.metadata_location) - 1) {
          last = std::max(last, *version);
        }
      }
      const std::vector<MetadataFileName> versions = versions_of(name);
      if (!is_still_there(published)) return;  // They may be those of a new table of this name.
      for (const MetadataFileName& file : versions) {
        if (file.version <= last) io_->remove(metadata_file(name, file.name));
      }
    } catch (const Error& error) {
      warn(formatted("the commit landed, but old metadata files are left behind: {}", error.what()));
    }
  }

  void check_location(const Identifier& name, const TableMetadata& metadata) const {
    if (metadata.properties.contains("write.metadata.path")) unsupported("honour write.metadata.path");
    if (real_location(metadata.location) != real_location(folder_of(name))) {
      throw InvalidInputError(formatted("cannot change {}: it lies in {}, but was written for {}",
                                        name.to_string(), folder_of(name), metadata.location));
    }
  }

  /// Any folder below the root may become a table's, and a drop removes what writers left in it.
  void check_data_folder(const std::string& folder) const {
    if (!is_within(real_location(folder), real_location(root_))) return;
    throw InvalidInputError(formatted(
        "write.data.path cannot be {}: it must lie in the table's own folder, or outside {}", folder, root_));
  }

  /// The name may have been free only because its version was deleted, by a drop or as an old one.
  /// Both delete the oldest first, so that cannot be while the version before ours is still there.
  void confirm(const Identifier& name, const std::optional<TableState>& base, const TableState& published) {
    try {
      if (!base && !has_rival(name, published)) return sync_folder(folder_of(name));
      if (base && (is_still_there(*base) || !is_dead_end(name, *base, published))) return;
    } catch (const Error& error) {
      throw CommitUnknownError(error.what());
    }
    table::remove_files(published, {&published.metadata_location, 1});
    throw StaleBaseError(formatted("{} had moved past {}", published.name, published.metadata_location));
  }

  /// Its name may have been taken again: by a table that was created after a drop, or by a writer as late as
  /// this one, who is about to withdraw.
  bool is_still_there(const TableState& version) const {
    constexpr int64_t kHeadBytes = 512;
    const TableMetadata& known = *version.metadata;
    try {
      if (!bool_property(known.properties, "write.metadata.delete-after-commit.enabled", false)) {
        // Writers put these near the start, which saves parsing the file.
        const std::unique_ptr<InputFile> file = io_->open(version.metadata_location, std::nullopt);
        std::string head(std::min(file->size(), kHeadBytes), '\0');
        file->read_at(0, head);
        if (head.find(known.table_uuid) != std::string::npos &&
            head.find(std::to_string(known.last_updated_ms)) != std::string::npos)
          return true;
      }
      const auto found = read_table(version.name, version.metadata_location, io_).metadata;
      return found->table_uuid == known.table_uuid && found->last_updated_ms == known.last_updated_ms &&
             found->refs == known.refs;
    } catch (const NotFoundError&) {
      return false;
    }
  }

  /// Creators with different codecs publish under different names; whoever sees the other withdraws.
  bool has_rival(const Identifier& name, const TableState& created) {
    const std::vector<MetadataFileName> versions = versions_of(name);
    return std::ranges::count(versions, std::optional<int64_t>(1), &MetadataFileName::version) > 1 ||
           (versions.size() > 1 && load_table(name).metadata->table_uuid != created.metadata->table_uuid);
  }

  /// Whether no version is built on ours, or ever will be. Throws if that cannot be told.
  bool is_dead_end(const Identifier& name, const TableState& base, const TableState& published) {
    const std::string& ours = published.metadata_location;
    const TableState current = load_table(name);
    // The version before the newest is never deleted as an old one, so the table was dropped.
    if (current.metadata_location == ours) return true;
    const TableMetadata& now = *current.metadata;
    if (now.table_uuid != base.metadata->table_uuid) return true;
    // Our name in the log proves nothing: it may be that of a version that was deleted.
    const auto& snapshots = published.metadata->snapshots;
    if (!snapshots.empty() && base.metadata->find_snapshot(snapshots.back().id()) == nullptr) {
      if (now.find_snapshot(snapshots.back().id()) != nullptr) return false;
      if (table::rules_out_expired_successor(*base.metadata, now)) return true;
    }
    throw CommitUnknownError(formatted("{} has moved past {}", published.name, ours));
  }

  void write_hint(const Identifier& name, int64_t version) const {
    try {
      io_->replace(metadata_file(name, kVersionHintFile), std::to_string(version));
    } catch (const Error& error) {
      warn(formatted("the commit landed, but the version hint is behind: {}", error.what()));
    }
  }

  std::string root_;
  std::shared_ptr<FileIO> io_;
};

}  // namespace

std::shared_ptr<table::Catalog> make_directory_catalog(std::string name, std::string root,
                                                       std::shared_ptr<FileIO> io) {
  return std::make_shared<DirectoryCatalog>(std::move(name), std::move(root), std::move(io));
}

}  // namespace bergy::catalog
