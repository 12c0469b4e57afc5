#include "cloud/stores.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/random.h"
#include "base/text.h"

namespace bergy::cloud {

RetryPolicy store_retry_policy(const Properties& properties, std::string_view service) {
  RetryPolicy policy = RetryPolicy::from(properties, service);
  policy.outlasts_outages = true;
  return policy;
}

ObjectBytes bytes_in_range(ObjectBytes reply, std::optional<ByteRange> range,
                           const std::string& content_range, std::string_view server) {
  reply.object_size = std::ssize(reply.bytes);
  if (!range) return reply;
  if (content_range.empty()) {  // The server ignored the range.
    reply.bytes = reply.bytes.substr(std::min(range->offset, reply.object_size), range->size);
    return reply;
  }
  const auto size = parse_integer(content_range.substr(content_range.find('/') + 1));
  if (!size || !content_range.starts_with(formatted("bytes {}-", range->offset))) {
    throw IoError(formatted("{} sent the range '{}' for 'bytes={}-{}'", server, content_range, range->offset,
                            range->end() - 1));
  }
  reply.object_size = *size;
  return reply;
}

void probe_conditional_write(ObjectStore& store, ObjectPath path, const ConditionalPut& put_conditionally,
                             bool may_delete, std::string_view server) {
  path.key += formatted(".{}.probe", random_uuid());
  store.put(path, "1");
  const bool overwrote = put_conditionally(path, "2");
  if (may_delete) store.remove(path, {&path.key, 1});
  if (overwrote) throw no_conditional_write(server);
}

UnsupportedError no_conditional_write(std::string_view server) {
  return UnsupportedError{formatted(
      "{} has no conditional write, so two commits could overwrite each other; use a SQL or REST catalog",
      server)};
}

}  // namespace bergy::cloud
