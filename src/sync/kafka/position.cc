#include "sync/kafka/position.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/json.h"
#include "bergy/error.h"

namespace bergy::syncing::kafka {
namespace {

constexpr std::string_view kPositionStart = R"({"kafka":)";
constexpr int kPositionVersion = 1;

Offsets either_of(Offsets one, Offsets other, bool takes_later) {
  one.resize(std::max(one.size(), other.size()));
  other.resize(one.size());
  for (size_t i = 0; i < one.size(); ++i) {
    if (takes_later ? other[i].next > one[i].next : other[i].next < one[i].next) one[i] = other[i];
  }
  return one;
}

void write_offsets(JsonWriter& json, std::string_view key, const Offsets& offsets) {
  json.key(key).begin_array();
  for (const Offset& offset : offsets) {
    json.begin_array().integer(offset.next).integer(offset.leader_epoch);
    if (offset.doubtful_until > offset.next) json.integer(offset.doubtful_until);
    json.end_array();
  }
  json.end_array();
}

Offsets read_offsets(Json json) {
  Offsets offsets;
  for (const Json pair : json.items()) {
    const std::vector<Json> parts = pair.items();
    if (parts.size() != 2 && parts.size() != 3)
      throw CorruptFileError("a position in a topic has a damaged offset");
    offsets.push_back(
        {parts[0].as_int64(), parts[1].as_int32(), parts.size() == 3 ? parts[2].as_int64() : 0});
  }
  return offsets;
}

}  // namespace

Offsets earlier_of(const Offsets& one, const Offsets& other) { return either_of(one, other, false); }

Offsets later_of(const Offsets& one, const Offsets& other) { return either_of(one, other, true); }

bool has_reached(const Offsets& offsets, const Offsets& goal) {
  for (size_t i = 0; i < goal.size(); ++i) {
    if (next_in(offsets, i) < goal[i].next) return false;
  }
  return true;
}

std::optional<std::string> TopicIdentity::difference_from(const TopicIdentity& earlier) const {
  const auto differ = [](const std::string& now, const std::string& then) {
    return !now.empty() && !then.empty() && now != then;
  };
  if (differ(cluster_id, earlier.cluster_id))
    return formatted("is of another cluster, {} and not {}", cluster_id, earlier.cluster_id);
  if (differ(topic_id, earlier.topic_id))
    return formatted("was deleted and made again, with the id {} and not {}", topic_id, earlier.topic_id);
  return std::nullopt;
}

std::string encode_position(const Position& position) {
  JsonWriter json;
  json.begin_object().key("kafka").integer(kPositionVersion).key("topic").string(position.topic.name);
  json.key("cluster-id").string(position.topic.cluster_id).key("topic-id").string(position.topic.topic_id);
  write_offsets(json, "offsets", position.offsets);
  if (position.has_events) json.key("events").boolean(*position.has_events);
  if (const std::optional<Round>& round = position.round) {
    json.key("round").begin_object().key("number").integer(round->number);
    write_offsets(json, "from", round->from);
    write_offsets(json, "to", round->to);
    json.key("reset").boolean(round->is_reset).key("tables").strings(round->tables);
    json.key("earlier").begin_object();
    for (const auto& [table, number] : round->earlier) json.key(table).integer(number);
    json.end_object().end_object();
  }
  return json.end_object().finish();
}

std::optional<Position> decode_position(std::string_view text) {
  if (!text.starts_with(kPositionStart)) return std::nullopt;
  const JsonDocument document(text);
  const Json json = document.root();
  if (json["kafka"].as_int32() != kPositionVersion)
    throw UnsupportedError("a table's position in a topic was written by a newer version of bergy");
  Position position{{json["topic"].as_string(), json["cluster-id"].as_string(), json["topic-id"].as_string()},
                    read_offsets(json["offsets"])};
  if (const auto events = json.find("events")) position.has_events = events->as_bool();
  if (const auto given = json.find("round")) {
    Round& round = position.round.emplace(Round{(*given)["number"].as_int64(), read_offsets((*given)["from"]),
                                                read_offsets((*given)["to"]), (*given)["reset"].as_bool(),
                                                strings_of(*given, "tables")});
    (*given)["earlier"].for_each_member(
        [&](std::string_view table, Json number) { round.earlier.emplace(table, number.as_int64()); });
  }
  return position;
}

}  // namespace bergy::syncing::kafka
