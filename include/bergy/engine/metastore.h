// Makes a whole Catalog out of the caller's own store of pointers to metadata files.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/engine/errors.h"
#include "bergy/spec/table_metadata.h"
#include "bergy/spec/view_metadata.h"
#include "bergy/storage/file_io.h"

namespace bergy {

/// The last is for what takes a name but is not Iceberg's, as in Hive and Glue.
enum class EntryKind : uint8_t { kTable, kView, kForeign };

/// A name, and the metadata file that is current for it.
struct CatalogEntry {
  Identifier name;
  EntryKind kind = EntryKind::kTable;
  std::string metadata_location;
};

/// A metadata file, already written and durable, that is to become current.
struct PointerSwap {
  /// What the entry must still be. It has no metadata location if the name must be free.
  CatalogEntry from;
  std::string metadata_location;
  /// One of these is the file's content, for a store that keeps a description beside the pointer.
  const TableMetadata* table = nullptr;
  const ViewMetadata* view = nullptr;
  /// May be empty. A store that can hold other writers off calls it with all its entries before it adds a new
  /// one. It throws ConflictError if one of them has taken the new entry's folder meanwhile.
  std::function<void(std::vector<CatalogEntry> entries)> check_folder;
  /// The content of the file that is being replaced, which shows what the commit removes. Both are null for a
  /// new entry.
  const TableMetadata* previous_table = nullptr;
  const ViewMetadata* previous_view = nullptr;

  bool is_new() const { return from.metadata_location.empty(); }
  const std::string& root() const { return table != nullptr ? table->location : view->location; }
};

/// Keeps names, and for each the location of a metadata file. bergy does the rest: it places tables, writes
/// their metadata, retries commits and purges. The SQL, Glue and Hive catalogs are made in this way.
///
/// The first four methods make a catalog with the one namespace `default`. Any thread may call any method.
/// They throw bergy's errors: NotFoundError for a name that is missing, AlreadyExistsError for one that is
/// taken, and IoError if the store fails.
class Metastore {
 public:
  virtual ~Metastore() = default;

  /// Must see every swap that has returned.
  virtual std::optional<CatalogEntry> find(const Identifier& name) = 0;
  /// Those directly in the namespace, in any order.
  virtual std::vector<CatalogEntry> entries_in(const Namespace& parent) = 0;
  /// Compares and sets, atomically and durably. It gets one swap unless `swaps_several`, and then makes all
  /// or none. Throws StaleBaseError if an entry is no longer `from`, and bergy tries again on the newer
  /// version.
  ///
  /// If it cannot tell whether the swap was made, as after a timeout, it must throw CommitUnknownError. Any
  /// other bergy::Error says that it was not, and the commit's files are then deleted. An exception that is
  /// no bergy::Error counts as CommitUnknownError.
  virtual void swap(std::span<const PointerSwap> swaps) = 0;
  /// Removes the entry, unless it is gone or its pointer has moved; then it returns false.
  virtual bool erase(const CatalogEntry& entry) = 0;

  virtual bool swaps_several() const { return false; }
  /// This one, and the three that change namespaces, throw UnsupportedError unless they are overridden.
  virtual void rename(const CatalogEntry& entry, const Identifier& to);

  /// The parents of those that it gives exist too.
  virtual std::vector<Namespace> namespaces();
  virtual std::optional<Properties> find_namespace(const Namespace& name);
  virtual void create_namespace(const Namespace& name, const Properties& properties);
  /// A table that is registered from outside the warehouse is noted in its namespace's properties.
  virtual void update_namespace(const Namespace& name, const Properties& updates,
                                const std::vector<std::string>& removals);
  /// Throws NamespaceNotEmptyError.
  virtual void drop_namespace(const Namespace& name);

  /// Of every namespace. Override it if there is a quicker way than to ask for each.
  virtual std::vector<CatalogEntry> all_entries();
  /// The entries whose folders a table in `parent` must keep out of, and whose files it must not delete. A
  /// store in which `all_entries` is slow may give only those of `parent`, and protects only those.
  virtual std::vector<CatalogEntry> neighbours(const Namespace& /*parent*/) { return all_entries(); }

  /// Appended to the message for a missing table or namespace, if the store knows a likely cause.
  virtual std::string advice_when_missing() { return ""; }
};

/// `options` give the catalog's name, its warehouse and its properties; a `uri` is refused. Without a
/// warehouse, each table or its namespace needs a location. If `io` is null, the properties describe the
/// storage. The catalog and its tables keep both.
Catalog open_catalog(std::shared_ptr<Metastore> metastore, const CatalogOptions& options,
                     std::shared_ptr<FileIO> io);

}  // namespace bergy
