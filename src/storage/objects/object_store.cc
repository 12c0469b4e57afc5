#include "storage/objects/object_store.h"

#include <format>

#include "format/errors.h"
#include "storage/retry.h"

namespace bergy::storage {

void StoreSource::run(std::string_view verb, const std::string& location,
                      const std::function<void(ObjectStore&, const ObjectPath&)>& request) {
  const ObjectPath path = object_path(location);
  const auto context = [&] { return std::format("cannot {} {}", verb, location); };
  try {
    bool was_renewed = false;
    with_retries([&] {
      const std::shared_ptr<ObjectStore> store = store_for(location);
      try {
        request(*store, path);
      } catch (const AccessDeniedError&) {
        if (std::exchange(was_renewed, true) || !renew(location, *store)) throw;
        request(*store_for(location), path);
      }
    });
  } catch (const AccessDeniedError& error) {
    throw AccessDeniedError(std::format("{}: {}", context(), error.what()));
  } catch (const Error&) {
    format::rethrow_with_context(context());
  }
}

}  // namespace bergy::storage
