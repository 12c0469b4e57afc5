#include "sql/scan/stream_scan.h"

#include "sql/binding/database.h"
#include "sql/errors.h"
#include "sql/scan/arrow_vectors.h"

namespace bergy::sql {
namespace {

struct StreamBinding : duckdb::TableFunctionData {
  Schema schema;
  StreamOpener open;

  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<StreamBinding>(*this); }
  bool SupportStatementCache() const override { return false; }
};

struct StreamState : duckdb::GlobalTableFunctionState {
  explicit StreamState(const StreamBinding& binding) : reader(binding.open(), binding.schema.fields) {}

  ChunkReader reader;
  std::vector<int> columns;
};

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start_stream(duckdb::ClientContext& context,
                                                                  duckdb::TableFunctionInitInput& input) {
  const QueryScope scope(context);
  auto state =
      guarded([&] { return duckdb::make_uniq<StreamState>(input.bind_data->Cast<StreamBinding>()); });
  for (const duckdb::column_t id : input.column_ids) {
    state->columns.push_back(duckdb::IsVirtualColumn(id) ? -1 : static_cast<int>(id));
  }
  return state;
}

void scan_stream(duckdb::ClientContext& context, duckdb::TableFunctionInput& input,
                 duckdb::DataChunk& output) {
  auto& state = input.global_state->Cast<StreamState>();
  const QueryScope scope(context);
  guarded([&] { state.reader.next(state.columns, output); });
}

}  // namespace

duckdb::TableFunction make_stream_scan(Schema schema, StreamOpener open,
                                       duckdb::unique_ptr<duckdb::FunctionData>& bind_data) {
  auto binding = duckdb::make_uniq<StreamBinding>();
  binding->schema = std::move(schema);
  binding->open = std::move(open);
  bind_data = std::move(binding);

  duckdb::TableFunction function("iceberg_stream", {}, scan_stream, nullptr, start_stream);
  function.projection_pushdown = true;
  // Otherwise the optimiser takes scans that serialise alike for one and the same.
  function.verify_serialization = false;
  return function;
}

const Schema* stream_schema(const duckdb::FunctionData* bind_data) {
  const auto* binding = dynamic_cast<const StreamBinding*>(bind_data);
  return binding != nullptr ? &binding->schema : nullptr;
}

}  // namespace bergy::sql
