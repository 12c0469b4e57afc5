// Gives Python compaction, snapshot expiry, statistics and the rest of a table's maintenance.
#include "bergy/engine/rewriting.h"
#include "bergy/tools/cures.h"
#include "native/files.h"
#include "native/handles.h"
#include "native/values.h"

namespace bergy::python {
namespace {

template <typename Work>
auto with_maintenance(const Table& table, const Work& work) {
  const Interrupts interrupts;
  Maintenance maintenance(table, {.cancelled = interrupts});
  return call([&] { return work(maintenance); }, interrupts);
}

auto counts_of(const RewriteResult& result) {
  return std::tuple(result.rewritten_files, result.rewritten_bytes, result.added_files, result.added_bytes,
                    result.failed_files, result.removed_delete_files);
}

/// `distribute(version, shares)` gives a list of files for each share.
GroupRewriter rewriter_calling(nb::handle distribute) {
  if (distribute.is_none()) return {};
  return [distribute](const TableState& layout, const std::vector<std::vector<ScanTask>>& groups) {
    const nb::gil_scoped_acquire acquired;
    nb::list shares;
    for (const std::vector<ScanTask>& tasks : groups) shares.append(to_bytes(encode_tasks(tasks)));
    return gather_files(nb::cast<std::vector<nb::bytes>>(distribute(Version{layout}, shares)));
  };
}

auto rewrite_data_files(Table& table, const std::string& strategy, const std::string& sort_order,
                        const Properties& options, nb::handle where, std::optional<int64_t> memory_limit,
                        nb::handle distribute) {
  const RewriteOptions rewrite{strategy, sort_order, options, expression_from(where)};
  const GroupRewriter rewriter = rewriter_calling(distribute);
  const Interrupts interrupts;
  const Resources resources{.memory_limit = memory_limit.value_or(Resources().memory_limit),
                            .cancelled = interrupts};
  return counts_of(
      call([&] { return bergy::rewrite_data_files(table, rewrite, rewriter, resources); }, interrupts));
}

nb::bytes rewrite_share(const Version& layout, const nb::bytes& share, const std::string& strategy,
                        const std::string& sort_order, std::optional<int64_t> memory_limit) {
  const std::vector<ScanTask> tasks = decode_tasks(view_of(share));
  const Resources resources{.memory_limit = memory_limit.value_or(Resources().memory_limit)};
  return to_bytes(call(
      [&] { return encode_files(rewrite_group(layout.state, tasks, {strategy, sort_order}, resources)); }));
}

auto expire_snapshots(const Table& table, std::optional<int64_t> older_than_ms,
                      std::optional<int32_t> retain_last, const std::vector<int64_t>& snapshot_ids) {
  const ExpireResult result = with_maintenance(table, [&](Maintenance& work) {
    return work.expire_snapshots({older_than_ms, retain_last, snapshot_ids});
  });
  return std::tuple(result.data_files, result.position_delete_files, result.equality_delete_files,
                    result.manifests, result.manifest_lists, result.statistics_files);
}

template <typename Cure>
auto with_resources(const Cure& cure) {
  const Interrupts interrupts;
  return call([&] { return cure(Resources{.cancelled = interrupts}); }, interrupts);
}

void bind_cures(nb::module_& module) {
  module.def("convert_equality_deletes", [](Table& table, nb::handle where) {
    const Expression filter = expression_from(where);
    return counts_of(with_resources(
        [&](const Resources& given) { return convert_equality_deletes(table, filter, given); }));
  });
  module.def("merge_small_files", [](Table& table, nb::handle where) {
    const Expression filter = expression_from(where);
    return counts_of(
        with_resources([&](const Resources& given) { return merge_small_files(table, filter, given); }));
  });
  module.def("sort_overlapping_files", [](Table& table, const std::string& order, nb::handle where) {
    const Expression filter = expression_from(where);
    return counts_of(with_resources(
        [&](const Resources& given) { return sort_overlapping_files(table, order, filter, given); }));
  });
  module.def("refresh_statistics", [](Table& table) {
    return with_resources([&](const Resources& given) { return refresh_statistics(table, given); });
  });
}

}  // namespace

void bind_maintenance(nb::module_& module) {
  bind_cures(module);
  const nb::arg given;
  const auto optional = nb::arg().none();
  module.def("rewrite_data_files", rewrite_data_files, given, given, given, given, given, optional, optional);
  module.def("rewrite_share", rewrite_share, given, given, given, given, optional);
  module.def("expire_snapshots", expire_snapshots, given, optional, optional, given);
  module.def("rewrite_position_delete_files",
             [](const Table& table, const Properties& options, nb::handle where) {
               const RewriteOptions rewrite{.options = options, .where = expression_from(where)};
               return counts_of(with_maintenance(
                   table, [&](Maintenance& work) { return work.rewrite_position_delete_files(rewrite); }));
             });
  module.def(
      "rewrite_manifests",
      [](const Table& table, std::optional<int32_t> spec_id) {
        return counts_of(
            with_maintenance(table, [&](Maintenance& work) { return work.rewrite_manifests(spec_id); }));
      },
      given, optional);
  module.def(
      "remove_orphan_files",
      [](const Table& table, std::optional<int64_t> older_than_ms, bool dry_run) {
        return with_maintenance(table, [&](Maintenance& work) {
          return work.remove_orphan_files({.older_than_ms = older_than_ms, .dry_run = dry_run});
        });
      },
      given, optional, given);
  module.def(
      "compute_table_stats",
      [](const Table& table, std::optional<int64_t> snapshot_id, const Names& columns) {
        return with_maintenance(
            table, [&](Maintenance& work) { return work.compute_table_stats(snapshot_id, columns); });
      },
      given, optional, given);
  module.def(
      "compute_partition_stats",
      [](const Table& table, std::optional<int64_t> snapshot_id) {
        return with_maintenance(table,
                                [&](Maintenance& work) { return work.compute_partition_stats(snapshot_id); });
      },
      given, optional);
}

}  // namespace bergy::python
