// Carries a job to a worker: a line of JSON, and then the table's metadata as it is.
#include "base/json.h"
#include "server/explorer/worker.h"

namespace bergy::server {

std::string encode_job(const WorkerJob& job) {
  const Question& question = job.question;
  JsonWriter out;
  out.begin_object().key("warehouse").string(job.catalog.warehouse).key("uri").string(job.catalog.uri);
  out.key("catalog").string(job.catalog.name).key("properties").properties(job.catalog.properties);
  out.key("roots").strings(job.allowed_roots).key("metadata").string(job.metadata_location);
  out.key("namespace").strings(job.table.parent.levels).key("table").string(job.table.name);
  out.key("kind").integer(static_cast<int>(question.kind));
  if (question.snapshot_id) out.key("snapshot").integer(*question.snapshot_id);
  out.key("current").boolean(question.has_current_columns).key("filter").string(question.filter);
  out.key("manifest").integer(question.manifest).key("offset").integer(question.offset);
  return out.key("file").string(question.file).end_object().finish() + '\n' + job.metadata_json;
}

WorkerJob decode_job(std::string_view bytes) {
  const size_t line_end = bytes.find('\n');
  const JsonDocument document(bytes.substr(0, line_end));
  const Json json = document.root();
  return {.catalog = {json["warehouse"].as_string(), json["uri"].as_string(), json["catalog"].as_string(),
                      json["properties"].as_properties()},
          .allowed_roots = strings_of(json, "roots"),
          .table = {Namespace(strings_of(json, "namespace")), json["table"].as_string()},
          .metadata_location = json["metadata"].as_string(),
          .metadata_json = std::string(bytes.substr(line_end + 1)),
          .question = {.kind = static_cast<Question::Kind>(json["kind"].as_int32()),
                       .snapshot_id = find_int64(json, "snapshot"),
                       .has_current_columns = json["current"].as_bool(),
                       .filter = json["filter"].as_string(),
                       .manifest = json["manifest"].as_int64(),
                       .offset = json["offset"].as_int64(),
                       .file = json["file"].as_string()}};
}

}  // namespace bergy::server
