#include "ingest/records/message_kind.h"

#include "ingest/text/debezium.h"

namespace bergy::ingest {
namespace {

bool has_key_of_heartbeat(const StreamRecord& record, RecordContext& context) try {
  return !record.key || context.key_of(record).find("serverName") != nullptr;
} catch (const CellError&) {
  return false;
}

}  // namespace

MessageKind kind_of(const Cell& message, const StreamRecord& record, RecordContext& context) {
  const bool is_event = is_change_event(message);
  if (!is_event && (!message.is_nested() || !carries_no_row(message))) return MessageKind::kPlain;
  if (!text_at(message, "source.connector").empty())
    return is_event || message.find("op") != nullptr ? MessageKind::kEvent : MessageKind::kMarker;
  if (is_event) return MessageKind::kUnclear;
  const std::string_view status = text_at(message, "status");
  const bool is_marker = message.items.size() == 1 ? has_key_of_heartbeat(record, context)
                                                   : status == "BEGIN" || status == "END";
  return is_marker ? MessageKind::kMarker : MessageKind::kUnclear;
}

}  // namespace bergy::ingest
