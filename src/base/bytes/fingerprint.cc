#include "base/bytes/fingerprint.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

namespace bergy {

Fingerprint fingerprint(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

}  // namespace bergy
