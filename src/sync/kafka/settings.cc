#include "sync/kafka/settings.h"

#include <algorithm>
#include <fstream>

#include "base/files/posix.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/spec/value_text.h"
#include "bergy/storage/web_documents.h"
#include "sync/kafka/registry.h"

namespace bergy::syncing::kafka {
namespace {

/// What exactly once rests on.
const Properties kFixedSettings{{"allow.auto.create.topics", "false"}, {"auto.commit.enable", "false"},
                                {"auto.offset.reset", "error"},        {"enable.auto.commit", "false"},
                                {"enable.auto.offset.store", "false"}, {"enable.partition.eof", "true"},
                                {"isolation.level", "read_committed"}, {"offset.store.method", "broker"},
                                {"test.mock.num.brokers", "0"}};

const Properties kDefaultSettings{{"check.crcs", "true"},
                                  {"client.id", "bergy"},
                                  {"enable.metrics.push", "false"},
                                  // A record that waits takes some hundred bytes besides its own.
                                  {"fetch.max.bytes", "4194304"},
                                  {"queued.max.messages.kbytes", "8192"},
                                  {"queued.min.messages", "20000"},
                                  // So short a queue must be filled again at once.
                                  {"fetch.queue.backoff.ms", "5"},
                                  {"fetch.wait.max.ms", "100"},
                                  {"reconnect.backoff.max.ms", "1000"},
                                  {"socket.keepalive.enable", "true"}};

bool is_topic_name(std::string_view name) {
  constexpr size_t kLongestTopic = 249;
  constexpr std::string_view kTopicLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return !name.empty() && name.size() <= kLongestTopic && name.find_first_not_of(kTopicLetters) == name.npos;
}

bool is_broker_address(const std::string& address) {
  if (address.empty() || address.find_first_of("@?# \t") != std::string::npos) return false;
  const size_t colon = address.rfind(':');
  if (colon == std::string::npos || address.ends_with(']')) return true;
  const int64_t port = parse_integer(address.substr(colon + 1)).value_or(0);
  return colon > 0 && port > 0 && port <= UINT16_MAX;
}

Mark parse_mark(const std::string& text, std::string_view option) {
  if (text == "earliest") return {Mark::Kind::kEarliest};
  if (text == "latest") return {Mark::Kind::kLatest};
  try {
    return {Mark::Kind::kTime,
            std::max<int64_t>(0, parse_value(text, types::timestamptz()).as_integer() / 1000)};
  } catch (const InvalidInputError&) {
    throw InvalidInputError(
        formatted("`options.{}` takes earliest, latest, or a time such as 2026-03-02T10:00:00Z, not '{}'",
                  option, text));
  }
}

void refuse_if_fixed(const std::string& key, const std::string& value, const Properties& fixed) {
  // librdkafka also takes a topic's settings with this prefix.
  constexpr std::string_view kPrefix = "topic.";
  const auto own = fixed.find(key.starts_with(kPrefix) ? key.substr(kPrefix.size()) : key);
  if (own == fixed.end() || equals_ignoring_case(own->second, value)) return;
  throw InvalidInputError(formatted(
      "the Kafka setting {} cannot be changed from {}, since each record must be read exactly once{}", key,
      own->second,
      key.ends_with("auto.offset.reset") ? "; see `options.start_from` and `options.reset_to`" : ""));
}

void complete_security(Properties& client) {
  const std::string protocol = to_lower(string_property(client, "security.protocol", "plaintext"));
  const auto mechanism = first_property(client, {"sasl.mechanism", "sasl.mechanisms"});
  if (protocol.starts_with("sasl") && mechanism.value_or("GSSAPI") == "GSSAPI") {
    throw UnsupportedError(
        "Kerberos is not supported; set the Kafka setting sasl.mechanism to PLAIN, SCRAM-SHA-256, "
        "SCRAM-SHA-512 or OAUTHBEARER");
  }
  if (!protocol.starts_with("sasl") && (mechanism || client.contains("sasl.username")))
    throw InvalidInputError("the Kafka settings for SASL need security.protocol=sasl_ssl or sasl_plaintext");
  if (!protocol.ends_with("ssl") && first_property(client, {"ssl.ca.location", "ssl.certificate.location"}))
    throw InvalidInputError("the Kafka settings for TLS need security.protocol=ssl or sasl_ssl");
  // OpenSSL's own default is a path on the machine that built it.
  if (const std::string trusted = trusted_authorities(); !trusted.empty() && !client.contains("ssl.ca.pem"))
    client.try_emplace("ssl.ca.location", trusted);
}

}  // namespace

Properties Settings::read_file(const std::string& path) {
  std::ifstream file(path);
  if (!file) posix::fail("read", path);
  Properties settings;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    const std::string place = formatted("{}, line {}", path, ++number);
    const std::string_view text = trim(line);
    if (text.empty() || text.starts_with('#') || text.starts_with('!')) continue;
    const size_t mark = text.find_first_of("=:");
    const std::string key(trim(text.substr(0, mark)));
    if (mark == std::string_view::npos || key.empty() || key.find_first_of(" \t") != std::string::npos)
      throw InvalidInputError(place + ": a setting is written NAME=VALUE, on one line");
    settings[key] = trim(text.substr(mark + 1));
    places_[key] = place;
  }
  if (file.bad()) posix::fail("read", path);
  return settings;
}

std::optional<std::string> Settings::place_of(const std::string& key) const {
  return find_property(places_, key);
}

Settings::Settings(const std::string& url, const std::string& target, const SyncOptions& options)
    : group(formatted("bergy.{}.{}", target, options.name)),
      start_from(parse_mark(options.start_from.empty() ? "earliest" : options.start_from, "start_from")) {
  if (!options.reset_to.empty()) reset_to = parse_mark(options.reset_to, "reset_to");
  const std::string rest = url.substr(std::string_view("kafka://").size());
  const size_t slash = rest.find('/');
  brokers = rest.substr(0, slash);
  topic = slash == std::string::npos ? "" : rest.substr(slash + 1);
  if (brokers.empty() || !std::ranges::all_of(split(brokers, ','), is_broker_address) ||
      !is_topic_name(topic)) {
    throw InvalidInputError(
        "a topic is named as kafka://HOST:PORT[,HOST:PORT...]/TOPIC, with nothing more; users and other "
        "settings go in `options.kafka_file`");
  }

  Properties given = options.kafka_file.empty() ? Properties() : read_file(options.kafka_file);
  for (const auto& [key, value] : options.kafka) places_.erase(key);
  given = overlaid(std::move(given), options.kafka);
  if (!options.schema_registry.empty()) given["schema.registry.url"] = options.schema_registry;
  for (const auto& [key, value] : given) {
    refuse_if_fixed(key, value, kFixedSettings);
    if (key == "group.id") {
      group = value;
    } else if (key.starts_with("schema.registry.") || key.starts_with("basic.auth.") ||
               key.starts_with("bearer.auth.")) {
      if (const auto place = place_of(key); place && !is_registry_setting(key))
        throw InvalidInputError(*place + ": a schema registry has no such setting");
      registry[key] = value;
    } else if (key != "bootstrap.servers" && key != "metadata.broker.list") {
      client[key] = value;
    } else if (value != brokers) {
      throw InvalidInputError(formatted("the Kafka setting {} names other brokers than the URL", key));
    }
  }
  complete_security(client);
  client = overlaid(overlaid(kDefaultSettings, client), kFixedSettings);
  client["bootstrap.servers"] = brokers;
}

}  // namespace bergy::syncing::kafka
