#include "sync/loading.h"

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"

namespace bergy::syncing {

LoadOptions load_options_of(const SyncOptions& options) {
  LoadOptions load = options.load.value_or(LoadOptions());
  const auto refuse = [](bool is_set, std::string_view what) {
    if (is_set) throw UnsupportedError(formatted("a sync does not support {}", what));
  };
  refuse(load.overwrite || load.replace_where, "loads that replace rows");
  refuse(load.dry_run, "a dry run");
  refuse(!load.rejects.empty(), "a file of rejects; it sets them aside in a table");
  refuse(load.upsert && load.upsert->equality_deletes, "equality deletes");
  refuse(!load.write.branch.empty() || !load.write.wap_id.empty(), "writing anywhere but to main");
  refuse(!load.write.idempotency_key.empty() || load.write.progress,
         "a load with a key or progress of its own");
  load.new_files = true;
  load.merge_schema = true;
  load.properties = overlaid(load.properties, options.properties);
  if (!load.reword) load.reword = options.reword;
  return load;
}

void describe_new_columns(const SyncOptions& options, const Identifier& table, bool is_created,
                          std::span<const Field> columns, std::span<const std::string> notes) {
  if (!options.on_note || columns.empty()) return;
  // What was inferred matters when it has decided a column's type.
  for (const std::string& note : notes) options.on_note("note: " + note);
  std::vector<std::string> described;
  for (const Field& field : columns) described.push_back(field.name + " " + field.type.to_string());
  options.on_note(formatted("{} {} ({})", is_created ? "created" : "added columns to", table.to_string(),
                            join(described, ", ")));
}

}  // namespace bergy::syncing
