// Lets a cancelled thread walk away from a request to an object store.
#pragma once

#include <memory>

#include "storage/objects/object_store.h"

namespace bergy {

/// The clouds' client libraries cannot be interrupted while a server is silent. A request to this store
/// throws CancelledError when its thread is cancelled, and may still be carried out afterwards.
std::shared_ptr<ObjectStore> make_abandonable(std::shared_ptr<ObjectStore> store);

}  // namespace bergy
