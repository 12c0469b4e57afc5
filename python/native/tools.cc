// Gives Python the table tools: check and repair, upkeep, erasure, diff, copies and imports.
#include <array>

#include "bergy/encryption.h"
#include "bergy/spec/schemas.h"
#include "bergy/tools/check.h"
#include "bergy/tools/copy.h"
#include "bergy/tools/diff.h"
#include "bergy/tools/erase.h"
#include "bergy/tools/maintain.h"
#include "bergy/tools/migrate.h"
#include "bergy/tools/status.h"
#include "native/handles.h"
#include "native/rows.h"
#include "native/values.h"

namespace bergy::python {
namespace {

template <typename Work>
auto run_tool(const Work& work, const Interrupts& interrupts = {}) {
  return call([&] { return work(Resources{.cancelled = interrupts}); }, interrupts);
}

/// A plan keeps the way to cancel that it was made with, so applying it must watch the same one.
template <typename Plan>
struct Planned {
  Plan plan;
  Interrupts interrupts;
};

template <typename Work>
auto make_plan(const Work& work) {
  const Interrupts interrupts;
  auto plan = run_tool(work, interrupts);
  return Planned<decltype(plan)>{std::move(plan), interrupts};
}

/// A finding may quote damaged bytes.
nb::object lenient_text(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

nb::tuple report_fields(const CheckReport& report) {
  nb::list findings;
  for (const Finding& finding : report.findings) {
    findings.append(nb::make_tuple(finding.is_error, finding.code, lenient_text(finding.file),
                                   lenient_text(with_arguments(finding.message)),
                                   std::vector(finding.snapshots.begin(), finding.snapshots.end())));
  }
  const Snapshot* whole = report.newest_whole();
  return nb::make_tuple(report.table.name, findings, report.manifests, report.files, report.has_errors(),
                        report.needs_repair(),
                        whole != nullptr ? std::optional(whole->snapshot_id) : std::nullopt);
}

void bind_check(nb::module_& module) {
  nb::class_<CheckReport>(module, "CheckReport").def("fields", report_fields);
  module.def("check_table", [](const Catalog& catalog, const Names& name, bool deep) {
    return run_tool(
        [&](const Resources& given) { return check_table(catalog, identifier_from(name), {deep}, given); });
  });
  module.def("check_static_table", [](const Table& table, bool deep) {
    return run_tool([&](const Resources& given) { return check_table(table, {deep}, given); });
  });
  nb::class_<Planned<Repair>>(module, "Repair")
      .def("steps", [](const Planned<Repair>& self) { return self.plan.steps; })
      .def("apply", [](const Planned<Repair>& self) { call(self.plan.apply, self.interrupts); });
  module.def("plan_repair", [](const Catalog& catalog, const Names& name, const CheckReport& report) {
    return make_plan(
        [&](const Resources& given) { return plan_repair(catalog, identifier_from(name), report, given); });
  });
  module.def("plan_registration", [](const Catalog& catalog, const std::string& warehouse) {
    return make_plan([&](const Resources&) { return plan_registration(catalog, warehouse); });
  });
}

void bind_upkeep(nb::module_& module) {
  module.def("measure_health", [](const Table& table) {
    const TableHealth health = call([&] { return measure_health(state_of(table)); });
    return std::tuple(health.data_files, health.data_bytes, health.delete_files, health.manifests,
                      health.snapshots);
  });
  module.def("maintain_table", [](const Catalog& catalog, const Names& name, bool apply) {
    nb::list steps;
    for (const UpkeepStep& step : run_tool([&](const Resources& given) {
           return maintain_table(catalog, identifier_from(name), {apply}, given);
         })) {
      steps.append(nb::make_tuple(step.procedure, step.subject, step.before, step.after, step.rewritten_bytes,
                                  step.freed_bytes, step.deleted_files));
    }
    return steps;
  });
}

/// A status crosses as its JSON.
void bind_status(nb::module_& module) {
  module.def("table_status", [](const Catalog& catalog, const Names& name) {
    return run_tool(
        [&](const Resources& given) { return to_json(table_status(catalog, identifier_from(name), given)); });
  });
  module.def("table_statuses", [](const Catalog& catalog) {
    Names lines;
    for (const TableStatus& status :
         run_tool([&](const Resources& given) { return table_statuses(catalog, given); }))
      lines.push_back(to_json(status));
    return lines;
  });
}

void bind_erasure(nb::module_& module) {
  using Erasure = Planned<ErasurePlan>;
  const auto fields = [](const Erasure& self) {
    const ErasurePlan& plan = self.plan;
    return std::tuple(plan.matching_rows, plan.matching_files, plan.drops_history, plan.unconfirmed_versions);
  };
  const auto apply = [](const Erasure& self, bool no_writers) {
    const ErasureProof proof = call([&] { return self.plan.apply({no_writers}); }, self.interrupts);
    return std::tuple(proof.deleted_files, proof.read_files, proof.read_rows, proof.recent_orphans,
                      proof.foreign_files, proof.is_complete(), proof.dropped_tables);
  };
  nb::class_<Erasure>(module, "ErasurePlan").def("fields", fields).def("apply", apply);
  module.def("plan_erasure", [](const Catalog& catalog, const Names& name, nb::handle where) {
    const Expression filter = expression_from(where);
    return make_plan(
        [&](const Resources& given) { return plan_erasure(catalog, identifier_from(name), filter, given); });
  });
}

/// A snapshot's id, or a branch or tag.
using PlainSelector = std::pair<std::optional<int64_t>, std::optional<std::string>>;

nb::tuple diff_snapshots(const Table& table, const PlainSelector& from, const PlainSelector& to,
                         int64_t limit) {
  // The removed, then the added.
  std::array<int64_t, 2> counts{};
  std::array<std::vector<std::vector<Value>>, 2> rows;
  const SnapshotDiff diff = run_tool([&](const Resources& given) {
    SnapshotDiff found(state_of(table), {.snapshot_id = from.first, .ref = from.second},
                       {.snapshot_id = to.first, .ref = to.second}, given);
    found.for_each_row([&](bool is_added, const std::vector<Value>& row) {
      if (++counts[is_added] <= limit) rows[is_added].push_back(row);
    });
    return found;
  });
  const std::vector<Field>& columns = diff.schema().fields;
  const auto side = [&](bool is_added) {
    Names paths;
    for (const DataFile& file : is_added ? diff.added_files() : diff.removed_files())
      paths.push_back(file.path);
    nb::list shown;
    for (const std::vector<Value>& row : rows[is_added]) {
      const nb::dict cells;
      for (size_t i = 0; i < row.size(); ++i)
        cells[nb::cast(columns[i].name)] = to_python(row[i], columns[i].type);
      shown.append(cells);
    }
    return nb::make_tuple(paths, counts[is_added], shown);
  };
  return nb::make_tuple(diff.schema_changes(), side(false), side(true));
}

void bind_copies(nb::module_& module) {
  module.def("copy_table", [](const Catalog& from, const Names& source, const Catalog& to,
                              const Names& target, const std::string& location, bool prune) {
    const CopyResult result = run_tool([&](const Resources& given) {
      return copy_table(from, identifier_from(source), to, identifier_from(target), {location, prune}, given);
    });
    return std::tuple(result.snapshots, result.files, result.bytes);
  });
  module.def("copy_namespace", [](const Catalog& from, const Names& source, const Catalog& to,
                                  const Names& target, bool prune) {
    nb::list objects;
    for (const CopiedObject& object : run_tool([&](const Resources& given) {
           return copy_namespace(from, Namespace(source), to, Namespace(target), {prune}, given);
         })) {
      objects.append(
          nb::make_tuple(object.kind, object.name, std::string(to_string(object.outcome)), object.reason,
                         std::tuple(object.added.snapshots, object.added.files, object.added.bytes)));
    }
    return objects;
  });
  module.def("relocate_table", [](const Catalog& catalog, const Names& name) {
    return run_tool(
        [&](const Resources& given) { return relocate_table(catalog, identifier_from(name), given); });
  });
  module.def("relocate_catalog", [](const Catalog& catalog) {
    return run_tool([&](const Resources& given) { return relocate_catalog(catalog, given); });
  });
}

auto import_from(const Catalog& catalog, const std::string& folder, const Names& hive_table,
                 const Names& name, const Properties& properties, const Properties& partition_types,
                 bool is_snapshot, const std::string& location) {
  ImportSource source{folder};
  if (!hive_table.empty()) source.hive_table = identifier_from(hive_table);
  MigrateOptions options{.properties = properties, .is_snapshot = is_snapshot, .location = location};
  for (const auto& [key, type] : partition_types)
    options.partition_types.push_back({.name = key, .type = parse_type(type)});
  const AddFilesResult result = run_tool([&](const Resources& given) {
    return import_table(catalog, source, identifier_from(name), options, given);
  });
  return std::tuple(result.files, result.partitions);
}

auto replace_hive(const Catalog& catalog, const Names& name, const Properties& properties,
                  const std::string& backup_name, bool drop_backup) {
  const AddFilesResult result = run_tool([&](const Resources& given) {
    return replace_hive_table(catalog, identifier_from(name), {properties}, {backup_name, drop_backup},
                              given);
  });
  return std::tuple(result.files, result.partitions);
}

}  // namespace

void bind_tools(nb::module_& module) {
  bind_check(module);
  bind_upkeep(module);
  bind_status(module);
  bind_erasure(module);
  bind_copies(module);
  module.def("create_key",
             [](const std::string& file, const std::string& id) { call([&] { create_key(file, id); }); });
  module.def("diff_snapshots", diff_snapshots);
  module.def("import_table", import_from);
  module.def("replace_hive_table", replace_hive);
}

}  // namespace bergy::python
