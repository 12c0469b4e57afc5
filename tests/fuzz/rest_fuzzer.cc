
#include "base/formatted.h"
#include "catalog/rest/protocol.h"
#include "catalog/rest/view_updates.h"
#include "format/metadata/metadata_json.h"
#include "format/rest/predicate_json.h"
#include "format/types/schema_json.h"
#include "fuzz/fuzzer.h"
#include "fuzz/samples.h"
#include "server/http/exchange.h"
#include "server/routes/new_table.h"

// The bodies go through what the routes parse and apply them with, but reach no catalog and no storage.
namespace bergy::fuzz {
namespace {

void commit_from_body(Json body, const TableMetadata* base) {
  catalog::rest::identifier_from_json(body["identifier"]);
  for (const Json item : body["requirements"].items()) {
    const table::Requirement requirement = catalog::rest::requirement_from_json(item);
    tolerate_refusal([&] { table::check_requirement(requirement, base); });
  }
  table::MetadataUpdates updates;
  for (const Json item : body["updates"].items()) updates.push_back(catalog::rest::update_from_json(item));
  const TableMetadata next = table::apply_updates(base, updates);
  require_round_trip(next);
  require(base == nullptr || next.next_row_id >= base->next_row_id, "row ids never go back");
  require_success("the table can still be planned", [&] { next.unified_partition_fields(); });
}

void create_from_body(Json body) {
  table::MetadataUpdates updates = server::updates_to_create(body);
  updates.emplace_back(table::update::SetLocation{"memory://t"});
  require_round_trip(table::apply_updates(nullptr, updates));
}

/// The first byte picks the request.
void parse_rest(std::string_view input) {
  if (input.empty()) return;
  if (input[0] == 'q') {
    server::parse_form(input.substr(1));
    return;
  }
  const JsonDocument body(input.substr(1));
  switch (input[0]) {
    case '0': return commit_from_body(body.root(), nullptr);
    case '1':
    case '2':
    case '3': return commit_from_body(body.root(), &sample_table(input[0] - '0'));
    case 'c': return create_from_body(body.root());
    case 'v': return require_round_trip(catalog::rest::apply_view_updates(sample_view(), body.root()));
    default: use_filter(filter_from_json(body.root(), sample_table().schema()));
  }
}

template <typename Item>
std::string json_of(const Item& item) {
  JsonWriter out;
  write_json(out, item);
  return out.finish();
}

std::string commit_seed(char base, table::MetadataUpdates updates) {
  table::TableCommit commit{.name = {Namespace(std::vector<std::string>{"n"}), "t"},
                            .updates = std::move(updates)};
  commit.requirements =
      table::requirements_for(base == '0' ? nullptr : &sample_table(base - '0'), commit.updates);
  JsonWriter out;
  catalog::rest::write_json(out, commit);
  return base + out.finish();
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long seeds span lines.
Inputs rest_seeds() {
  using namespace table::update;
  const Schema schema{
      {{1, "id", types::int64(), true}, {2, "n", types::list_of(types::int32(), false, 90)}}, 0, {1}};
  const PartitionSpec spec{1, {sample_table().spec().fields[0]}};
  const SortOrder order{1, {{.source_id = 1}}};
  Snapshot snapshot = *sample_table().current_snapshot();
  snapshot.snapshot_id = snapshot.sequence_number = 3;
  snapshot.first_row_id = snapshot.added_rows = 20;
  const table::MetadataUpdates layout{
      SetLocation{"memory://u"}, AddSchema{schema},   SetCurrentSchema{},   AddSpec{spec},
      SetDefaultSpec{},          AddSortOrder{order}, SetDefaultSortOrder{}};
  const table::MetadataUpdates append{AddSnapshot{std::make_shared<const Snapshot>(snapshot)},
                                      SetSnapshotRef{"main", {3}}};
  ViewVersion version = sample_view().current_version();
  version.schema_id = kLastAdded;
  return {
      commit_seed('0', layout),
      commit_seed('2', layout),
      commit_seed('1', append),
      commit_seed('3', append),
      commit_seed('1', {UpgradeFormatVersion{3}, AssignUuid{sample_table().table_uuid},
                        SetProperties{{{"k", "v"}}}, RemoveProperties{{"k"}},
                        AddEncryptionKey{"k", R"({"key-id":"k"})"}, RemoveEncryptionKey{"j"}}),
      commit_seed('3', {RemoveSnapshotRef{"first"}, RemoveSnapshots{{1}},
                        SetStatistics{sample_table().statistics[0], true}, RemoveStatistics{2},
                        RemoveSchemas{{5}}, RemoveSpecs{{0}}}),
      formatted(
          R"(c{{"schema":{},"partition-spec":{},"write-order":{},"properties":{{"format-version":"3"}}}})",
          json_of(schema), json_of(spec), json_of(order)),
      formatted(
          R"(v{{"updates":[{{"action":"add-schema","schema":{}}},{{"action":"add-view-version","view-version":{}}},)"
          R"({{"action":"set-current-view-version","view-version-id":-1}}]}})",
          json_of(schema), json_of(version)),
      R"(v{"updates":[{"action":"set-properties","updates":{"version.history.num-entries":"1"}},)"
      R"({"action":"remove-properties","removals":["k"]},{"action":"set-location","location":"memory://w/"}]})",
      R"(f{"type":"and","left":{"type":"not","child":{"type":"in","term":"id","values":[1,2]}},)"
      R"("right":{"type":"or","left":{"type":"lt-eq","term":"price","value":"1.50"},"right":{"type":"is-nan","term":"d"}}})",
      R"(f{"type":"or","left":{"type":"starts-with","left":{"type":"reference","id":10},"right":{"type":"literal","value":"a"}},)"
      R"("right":{"type":"gt","term":{"type":"reference","term":"ts"},"value":"2024-01-01T00:00:00+00:00"}})",
      "qparent=a%1Fb&pageToken=&x+y"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace

Fuzzer rest_fuzzer() { return {"rest", parse_rest, rest_seeds}; }

}  // namespace bergy::fuzz
