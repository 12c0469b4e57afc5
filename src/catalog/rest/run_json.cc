#include "catalog/rest/run_json.h"

namespace bergy::catalog::rest {

void write_members(JsonWriter& out, const MaintenanceRun& run) {
  out.key("id")
      .string(run.id)
      .key("namespace")
      .strings(run.name.parent.levels)
      .key("name")
      .string(run.name.name);
  out.key("procedure").string(run.procedure).key("reason").string(run.reason);
  out.key("outcome").string(run.outcome).key("result").string(run.result);
  out.key("started-ms").integer(run.started_ms).key("duration-ms").integer(run.duration_ms);
  out.key("estimated-gain").integer(run.estimated_gain).key("estimated-cost").integer(run.estimated_cost);
  out.key("rewritten-bytes").integer(run.rewritten_bytes).key("freed-bytes").integer(run.freed_bytes);
  out.key("replica").string(run.replica);
}

MaintenanceRun run_from_json(Json json) {
  return {.id = json["id"].as_string(),
          .name = {Namespace(strings_of(json, "namespace")), json["name"].as_string()},
          .procedure = json["procedure"].as_string(),
          .reason = json["reason"].as_string(),
          .outcome = json["outcome"].as_string(),
          .result = json["result"].as_string(),
          .started_ms = json["started-ms"].as_int64(),
          .duration_ms = json["duration-ms"].as_int64(),
          .estimated_gain = json["estimated-gain"].as_int64(),
          .estimated_cost = json["estimated-cost"].as_int64(),
          .rewritten_bytes = json["rewritten-bytes"].as_int64(),
          .freed_bytes = json["freed-bytes"].as_int64(),
          .replica = json["replica"].as_string()};
}

}  // namespace bergy::catalog::rest
