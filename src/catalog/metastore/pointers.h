// The small interface of a service that maps names to metadata files, and swaps them atomically.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bergy/engine/table_metadata.h"
#include "bergy/engine/view_metadata.h"
#include "bergy/identifier.h"
#include "table/catalog.h"

namespace bergy::catalog {

/// Hive and Glue also hold tables that are not Iceberg's.
enum class EntryKind : uint8_t { kTable, kView, kForeign };

struct CatalogEntry {
  Identifier name;
  EntryKind kind = EntryKind::kTable;
  std::string metadata_location;
};

/// A metadata file that is to become current.
struct PointerSwap {
  /// With no metadata location if the entry is new.
  CatalogEntry from;
  std::string metadata_location;
  /// One of these is the file's content, for a store that keeps a description beside the pointer.
  const TableMetadata* table = nullptr;
  const ViewMetadata* view = nullptr;
  /// For a new entry that must have its folder to itself: where to read the metadata of those in the way.
  FileIO* folder_check = nullptr;

  bool is_new() const { return from.metadata_location.empty(); }
  const std::string& root() const { return table != nullptr ? table->location : view->location; }
};

/// A service that keeps names, and for each the location of a metadata file. Safe to share between threads.
/// A name that is missing throws NotFoundError, and one that is taken AlreadyExistsError.
class Pointers {
 public:
  virtual ~Pointers() = default;

  /// The parents of those that it gives exist too.
  virtual std::vector<Namespace> namespaces() = 0;
  virtual std::optional<Properties> find_namespace(const Namespace& name) = 0;
  virtual void create_namespace(const Namespace& name, const Properties& properties) = 0;
  virtual void update_namespace(const Namespace& name, const Properties& updates,
                                const std::vector<std::string>& removals) = 0;
  /// Throws NamespaceNotEmptyError.
  virtual void drop_namespace(const Namespace& name) = 0;

  virtual std::optional<CatalogEntry> find(const Identifier& name) = 0;
  virtual std::vector<CatalogEntry> entries_in(const Namespace& parent) = 0;
  /// Of every namespace, however many requests that takes.
  virtual std::vector<CatalogEntry> all_entries();
  /// The entries whose folders a new one in `parent` must keep out of: all, where that costs one request.
  virtual std::vector<CatalogEntry> neighbours(const Namespace& parent) { return entries_in(parent); }

  /// As in table::Catalog.
  virtual std::optional<table::Moment> moment(std::span<const std::string> /*names*/) { return std::nullopt; }

  /// All or none. Throws StaleBaseError if a pointer has moved, and CommitUnknownError if it cannot tell.
  virtual void swap(std::span<const PointerSwap> swaps) = 0;
  virtual bool swaps_several() const { return false; }
  /// False if the pointer has moved.
  virtual bool erase(const CatalogEntry& entry) = 0;
  virtual void rename(const CatalogEntry& entry, const Identifier& to) = 0;

  /// As in table::Catalog.
  virtual std::optional<table::HiveTable> find_hive_table(const Identifier& /*name*/) { return std::nullopt; }
  virtual void set_hive_table_aside(const Identifier& name, const std::optional<Identifier>& to);

  /// Appended to the message for a missing name.
  virtual std::string advice_when_missing() { return ""; }
};

[[noreturn]] void throw_name_taken(const CatalogEntry& entry);
[[noreturn]] void throw_pointer_moved(const PointerSwap& swap);
[[noreturn]] void throw_not_empty(const Namespace& name, const std::string& occupant);

}  // namespace bergy::catalog
