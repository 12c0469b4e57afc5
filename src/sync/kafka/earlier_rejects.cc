#include "sync/kafka/earlier_rejects.h"

#include "base/formatted.h"
#include "base/text.h"
#include "sync/rejects.h"

namespace bergy::syncing::kafka {

EarlierRejects::EarlierRejects(const Catalog& catalog, const SyncOptions& options, const std::string& topic,
                               const Offsets& from) {
  constexpr std::string_view kBeforeOffset = ", offset ";
  const std::string before_partition = formatted("topic {}, partition ", topic);
  visit_rejected_positions(catalog, options, [&](std::string_view position) {
    if (!position.starts_with(before_partition)) return;
    position.remove_prefix(before_partition.size());
    const size_t middle = position.find(kBeforeOffset);
    if (middle == std::string_view::npos) return;
    const std::optional<int64_t> partition = parse_integer(position.substr(0, middle));
    const std::optional<int64_t> offset = parse_integer(position.substr(middle + kBeforeOffset.size()));
    if (partition && offset && *offset >= next_in(from, *partition)) places_.emplace(*partition, *offset);
  });
}

}  // namespace bergy::syncing::kafka
