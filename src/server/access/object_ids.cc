#include "server/access/object_ids.h"

#include "catalog/ownership/registration.h"
#include "table/views.h"

namespace bergy::server {

std::string object_id_of(const TableMetadata& table) { return "table " + catalog::identity_of(table); }
std::string object_id_of(const ViewMetadata& view) { return "view " + view.view_uuid; }

std::optional<std::string> ObjectIds::of(const Identifier& name) {
  constexpr size_t kMostKnown = 100'000;
  const std::optional<CatalogEntry> entry = pointers_.find(name);
  if (!entry) return std::nullopt;
  std::unique_lock lock(mutex_);
  if (const auto known = known_.find(entry->metadata_location); known != known_.end()) return known->second;
  lock.unlock();
  std::pair<std::string, std::string> found;
  if (const std::optional<TableState> table = catalog_.find_table(name, nullptr)) {
    found = {table->metadata_location, object_id_of(*table->metadata)};
  } else if (const std::optional<table::ViewState> view = table::find_view(catalog_, name)) {
    found = {view->metadata_location, object_id_of(view->metadata)};
  } else {
    return std::nullopt;
  }
  lock.lock();
  if (known_.size() == kMostKnown) known_.clear();
  return known_[found.first] = found.second;
}

std::optional<std::string> ObjectIds::if_readable(const Identifier& name) {
  try {
    return of(name);
  } catch (const CancelledError&) {
    throw;
  } catch (const IoError&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace bergy::server
