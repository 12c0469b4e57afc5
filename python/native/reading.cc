// Gives Python a table's metadata, its scans, and their tasks in shares for workers.
#include "bergy/engine/scans.h"
#include "bergy/engine/task_codec.h"
#include "bergy/spec/filter_columns.h"
#include "bergy/spec/name_mapping.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/table_metadata.h"
#include "bergy/spec/value_text.h"
#include "native/handles.h"
#include "native/stored_files.h"
#include "native/streams.h"
#include "native/values.h"

namespace bergy::python {
namespace {

std::string metadata_json(const Version& version, bool has_history, std::optional<int64_t> also_keep) {
  return call([&] {
    if (has_history) return to_json(*version.state.metadata);
    return to_json(without_history(*version.state.metadata, also_keep));
  });
}

template <typename Read>
StreamPtr read_version(const Version& version, const Read& read) {
  const Interrupts interrupts;
  return call([&] { return make_stream(read(cancellable(version.state, interrupts)), interrupts); },
              interrupts);
}

/// Each use binds it afresh, so that Ctrl-C stops only the read that was waited for.
struct ScanRequest {
  Version version;
  ScanOptions options;

  Scan bind() const { return make_scan(version.state, options); }

  template <typename Work>
  auto run(const Work& work) const {
    const Interrupts interrupts;
    return call([&] { return work(cancellable(version.state, interrupts), options); }, interrupts);
  }

  std::vector<ScanTask> plan() const {
    return run([](const auto& table, const auto& wanted) { return make_scan(table, wanted).plan_files(); });
  }
};

ScanRequest request_scan(const Version& version, const Names& columns, nb::handle filter,
                         std::optional<int64_t> snapshot_id, std::optional<int64_t> as_of_timestamp_ms,
                         const std::optional<std::string>& ref, std::optional<int64_t> appended_after,
                         std::optional<int64_t> limit) {
  return {version,
          {columns, expression_from(filter), snapshot_id, as_of_timestamp_ms, ref, appended_after, limit}};
}

nb::list describe_tasks(const ScanRequest& request) {
  const TableMetadata& metadata = *request.version.state.metadata;
  nb::list tasks;
  for (const ScanTask& task : request.plan()) {
    nb::list deletes;
    for (const auto& file : task.deletes) deletes.append(describe_file(*file, metadata));
    tasks.append(nb::make_tuple(describe_file(task.file, metadata), deletes));
  }
  return tasks;
}

/// Runs of whole files, each of about `bytes`.
std::vector<nb::bytes> encoded_shares(const ScanRequest& request, int64_t bytes) {
  const std::vector<ScanTask> tasks = request.plan();
  std::vector<nb::bytes> shares;
  for (size_t first = 0, end = 0; first < tasks.size(); first = end) {
    int64_t size = tasks[end++].file.file_size_in_bytes;
    while (end < tasks.size() && (size += tasks[end].file.file_size_in_bytes) <= bytes) ++end;
    shares.push_back(to_bytes(encode_tasks(std::span(tasks).subspan(first, end - first))));
  }
  return shares;
}

}  // namespace

void bind_reading(nb::module_& module) {
  module.def("microseconds_of",
             [](const std::string& text) { return parse_value(text, types::timestamptz()).as_integer(); });

  module.def("columns_named_by", [](nb::handle filter) { return columns_named_by(expression_from(filter)); });
  module.def("name_mapping_of",
             [](const std::string& schema) { return to_json(name_mapping_of(schema_from(schema).fields)); });
  bind_stored_files(module);

  const auto optional = nb::arg().none();
  nb::class_<Version>(module, "Version")
      .def_prop_ro("metadata_location", [](const Version& self) { return self.state.metadata_location; })
      .def("is_same", [](const Version& self,
                         const Version& other) { return self.state.metadata == other.state.metadata; })
      .def("metadata_json", metadata_json, nb::arg(), optional)
      .def("scan", request_scan, nb::arg(), nb::arg(), optional, optional, optional, optional, optional)
      .def(
          "inspect",
          [](const Version& self, const std::string& name, std::optional<int64_t> snapshot_id) {
            return read_version(
                self, [&](const auto& table) { return read_metadata_table(table, name, {snapshot_id}); });
          },
          nb::arg(), optional)
      .def(
          "changelog",
          [](const Version& self, std::optional<int64_t> after, std::optional<int64_t> to) {
            return read_version(self, [&](const auto& table) { return read_changelog(table, {after, to}); });
          },
          optional, optional);

  nb::class_<ScanRequest>(module, "Scan")
      .def("schema_json", [](const ScanRequest& self) { return to_json(self.bind().schema()); })
      .def("snapshot_id", [](const ScanRequest& self) { return self.bind().snapshot_id(); })
      .def("count", [](const ScanRequest& self) { return self.run(count_rows); })
      .def("tasks", describe_tasks)
      .def("shares", encoded_shares)
      .def("read",
           [](const ScanRequest& self) {
             return read_version(
                 self.version, [&](const auto& table) { return make_scan(table, self.options).to_arrow(); });
           })
      .def("read_share", [](const ScanRequest& self, const nb::bytes& share) {
        const std::vector<ScanTask> tasks = decode_tasks(view_of(share));
        return read_version(self.version,
                            [&](const auto& table) { return read_tasks(table, self.options, tasks); });
      });
}

}  // namespace bergy::python
