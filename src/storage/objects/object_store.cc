#include "storage/objects/object_store.h"

#include <utility>

#include "base/errors.h"
#include "base/formatted.h"

namespace bergy {

void StoreSource::run(std::string_view verb, const std::string& location,
                      const std::function<void(ObjectStore&, const ObjectPath&)>& request) {
  const ObjectPath path = object_path(location);
  const auto context = [&] { return formatted("cannot {} {}", verb, location); };
  try {
    bool was_renewed = false;
    const std::shared_ptr<ObjectStore> first = store_for(location);
    with_retries(first->retry_policy(), [&] {
      const std::shared_ptr<ObjectStore> store = store_for(location);
      try {
        request(*store, path);
      } catch (const AccessDeniedError&) {
        if (std::exchange(was_renewed, true) || !renew(location, *store)) throw;
        request(*store_for(location), path);
      }
    });
  } catch (const AccessDeniedError& error) {
    throw AccessDeniedError(
        formatted("{}: {}{}", context(), error.what(),
                  verb == "write" ? " (these credentials do not allow writing there)" : ""));
  } catch (const Error&) {
    rethrow_with_context(context());
  }
}

}  // namespace bergy
