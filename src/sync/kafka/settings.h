// Checks a sync's URL and options, and says how its clients are set up.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bergy/sync.h"

namespace bergy::syncing::kafka {

/// A place in every partition.
struct Mark {
  enum class Kind : uint8_t { kEarliest, kLatest, kTime };

  Kind kind = Kind::kEarliest;
  int64_t time_ms = 0;
};

struct Settings {
  /// Throws InvalidInputError. `target` is for the name of the consumer group.
  Settings(const std::string& url, const std::string& target, const SyncOptions& options);

  /// Such as `client.properties, line 3`, if the file gave that setting. No message may quote such a line.
  std::optional<std::string> place_of(const std::string& key) const;

  std::string brokers;
  std::string topic;
  std::string group;
  /// librdkafka's: the user's, over the sync's own defaults.
  Properties client;
  /// The schema registry's, as Confluent's clients name them.
  Properties registry;
  Mark start_from;
  std::optional<Mark> reset_to;

 private:
  Properties read_file(const std::string& path);

  Properties places_;
};

}  // namespace bergy::syncing::kafka
