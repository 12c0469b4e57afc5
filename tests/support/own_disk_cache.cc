// Is linked into every test program, so that none uses or empties the user's own disk cache.
#include "scoped_variable.h"
#include "temp_dir.h"

namespace bergy::test {
namespace {

// NOLINTBEGIN(bugprone-throwing-static-initialization,cert-err58-cpp): no test may run without them.
const TempDir kCacheFolder;
const ScopedVariable kCacheVariable("BERGY_DISK_CACHE_DIRECTORY", kCacheFolder.path());
// NOLINTEND(bugprone-throwing-static-initialization,cert-err58-cpp)

}  // namespace
}  // namespace bergy::test
