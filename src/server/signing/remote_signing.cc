#include "server/signing/remote_signing.h"

#include "catalog/dropped/dropped_store.h"
#include "catalog/ownership/table_folders.h"

namespace bergy::server {

std::shared_ptr<const RemoteSigning::Homes> RemoteSigning::recent_homes() {
  const std::scoped_lock lock(mutex_);
  if (homes_ && std::chrono::steady_clock::now() - read_at_ < std::chrono::seconds(1)) return homes_;
  const auto homes = std::make_shared<Homes>();
  const auto add = [&](const std::string& metadata_file, const Identifier& name, bool is_dropped) {
    const Location folder(catalog::folder_of_metadata_file(metadata_file));
    homes->emplace(folder.text(), Home{folder, name, is_dropped});
  };
  for (const CatalogEntry& entry : pointers_.all_entries()) add(entry.metadata_location, entry.name, false);
  for (const catalog::DroppedEntry& entry : catalog::all_dropped_entries(pointers_))
    add(entry.metadata_location, entry.name, true);
  read_at_ = std::chrono::steady_clock::now();
  return homes_ = homes;
}

std::vector<RemoteSigning::Home> RemoteSigning::homes_within(const Location& folder) {
  const std::shared_ptr<const Homes> homes = recent_homes();
  std::vector<Home> found;
  const auto add_between = [&](Homes::const_iterator first, Homes::const_iterator last) {
    for (; first != last; ++first) found.push_back(first->second);
  };
  add_between(homes->lower_bound(folder.text()), homes->upper_bound(folder.text()));
  // `0` is the character after the slash.
  add_between(homes->lower_bound(folder.text() + '/'), homes->lower_bound(folder.text() + '0'));
  return found;
}

}  // namespace bergy::server
