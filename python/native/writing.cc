// Gives Python a transaction's appends, overwrites, row changes and commit.
#include <arrow/record_batch.h>

#include "bergy/arrow/streams.h"
#include "bergy/arrow/values.h"
#include "bergy/engine/staging.h"
#include "bergy/engine/transactions.h"
#include "bergy/engine/upserts.h"
#include "bergy/engine/writing.h"
#include "bergy/tools/migrate.h"
#include "native/files.h"
#include "native/handles.h"
#include "native/streams.h"
#include "native/values.h"

namespace bergy::python {
namespace {

using Counts = std::tuple<int64_t, int64_t, int64_t, bool>;

template <typename Step>
Counts write(SharedTransaction& transaction, nb::handle plain_options, const Step& step) {
  const Interrupts interrupts;
  const WriteOptions options = write_options_from(plain_options, interrupts);
  const WriteResult result =
      transaction.run([&](Transaction& inner) { return step(inner, options); }, interrupts);
  return {result.rows_inserted, result.rows_updated, result.rows_deleted, result.already_applied};
}

Filter bound(const Transaction& transaction, const Expression& filter) {
  return bind_filter(filter, state_of(transaction).metadata->schema());
}

/// `mode` is `append`, `overwrite` or `dynamic`.
Counts add_stream(SharedTransaction& self, const std::string& mode, nb::handle plain_filter, Stream& rows,
                  nb::handle plain_options) {
  const Expression filter = expression_from(plain_filter);
  BatchStream stream = data::to_batch_stream(rows.open());
  return write(self, plain_options, [&](Transaction& transaction, const WriteOptions& options) {
    if (mode == "append") return transaction.append(std::move(stream), options);
    if (mode == "dynamic") return transaction.dynamic_partition_overwrite(std::move(stream), options);
    return overwrite_rows(transaction, std::move(stream), bound(transaction, filter), options,
                          RowsOutside::kAllowExchange);
  });
}

/// The same for files that workers have written.
Counts add_written(SharedTransaction& self, const std::string& mode, nb::handle plain_filter,
                   const std::vector<nb::bytes>& lists, nb::handle plain_options) {
  const Expression filter = expression_from(plain_filter);
  WrittenFiles files = gather_files(lists);
  files.are_disposable = true;  // Each attempt has its workers write anew.
  return write(self, plain_options, [&](Transaction& transaction, const WriteOptions& options) {
    if (mode == "append") return append_files(transaction, files, options);
    if (mode == "dynamic") return overwrite_partitions_with_files(transaction, files, options);
    return overwrite_with_files(transaction, files, bound(transaction, filter), options,
                                RowsOutside::kAllowExchange);
  });
}

/// For files that the caller holds on to, and so may give again.
Counts append_listed(SharedTransaction& self, const std::vector<nb::bytes>& lists, nb::handle plain_options) {
  const WrittenFiles files = gather_files(lists);
  return write(self, plain_options, [&](Transaction& transaction, const WriteOptions& options) {
    return append_files(transaction, files, options);
  });
}

Counts update_rows(SharedTransaction& self, nb::handle plain_filter, const nb::dict& values,
                   nb::handle plain_options) {
  const Expression filter = expression_from(plain_filter);
  std::vector<Assignment> assignments;
  for (const auto [column, value] : values)
    assignments.push_back({nb::cast<std::string>(column), value_from(value)});
  return write(self, plain_options, [&](Transaction& transaction, const WriteOptions& options) {
    return transaction.update(filter, assignments, options);
  });
}

/// A stream that is kept whole can be read again after a conflict.
void keep_if_small(Stream& rows, int64_t most_bytes) {
  for (int64_t wanted = 1, bytes = 0; bytes < most_bytes;) {
    int64_t kept = bytes = 0;
    for (const data::BatchPtr& batch : rows.keep(wanted)) {
      kept += batch->num_rows();
      bytes += data::bytes_of(*batch);
    }
    if (kept < wanted) return;
    wanted = 2 * kept;
  }
}

/// The counts of any write, then the rows that were unchanged and those that were outdated.
auto upsert_stream(SharedTransaction& self, Stream& rows, nb::handle plain_upsert, bool updates, bool inserts,
                   nb::handle plain_options) {
  const UpsertOptions upsert = upsert_options_from(plain_upsert);
  WriteResult result;
  const Counts counts =
      write(self, plain_options, [&](Transaction& transaction, const WriteOptions& options) {
        keep_if_small(rows, options.memory_limit / 16);
        return result = upsert_rows(transaction, data::to_batch_stream(rows.open()), upsert, options,
                                    {updates, inserts});
      });
  return std::tuple_cat(counts, std::tuple(result.rows_unchanged, result.rows_outdated));
}

void add_files(SharedTransaction& self, const Names& locations, bool checks_duplicates,
               nb::handle plain_options) {
  write(self, plain_options, [&](Transaction& transaction, const WriteOptions& options) {
    add_listed_files(transaction, locations, checks_duplicates, options);
    return WriteResult();
  });
}

/// Gives an encoded list of files that nothing refers to yet.
nb::bytes write_files(const Version& version, Stream& rows, nb::handle plain_options) {
  const Interrupts interrupts;
  const WriteOptions options = write_options_from(plain_options, interrupts);
  const auto work = [&] {
    DataWriter writer(version.state, options);
    writer.write(data::to_batch_stream(rows.open()));
    return encode_files(writer.finish());
  };
  return to_bytes(call(work, interrupts));
}

void discard_written(const Version& version, const std::vector<nb::bytes>& lists) {
  const std::vector<DataFile> files = gather_files(lists);
  call([&] { discard_files(version.state, files); });
}

}  // namespace

WriteOptions write_options_from(nb::handle options, const Interrupts& interrupts) {
  const auto text = [&](const char* name) {
    return options.attr(name).is_none() ? "" : nb::cast<std::string>(options.attr(name));
  };
  WriteOptions result{.branch = text("branch"),
                      .snapshot_properties = nb::cast<Properties>(options.attr("snapshot_properties")),
                      .idempotency_key = text("idempotency_key"),
                      .cancelled = interrupts};
  if (options.attr("branch").is_none()) result.wap_id = kStageWithoutId;
  if (!options.attr("memory_limit").is_none())
    result.memory_limit = nb::cast<int64_t>(options.attr("memory_limit"));
  return result;
}

UpsertOptions upsert_options_from(nb::handle options) {
  UpsertOptions result{.keys = nb::cast<Names>(options.attr("keys")),
                       .operation_column = nb::cast<std::string>(options.attr("operation_column")),
                       .ordering_column = nb::cast<std::string>(options.attr("ordering_column")),
                       .equality_deletes = nb::cast<bool>(options.attr("equality_deletes")),
                       .skip_unchanged = nb::cast<bool>(options.attr("skip_unchanged"))};
  if (const nb::object missing = options.attr("missing_columns"); !missing.is_none())
    result.missing_columns =
        nb::cast<std::string>(missing) == "keep" ? MissingColumns::kKeep : MissingColumns::kNull;
  if (const nb::object ms = options.attr("remember_ms"); !ms.is_none())
    result.remember_ms = nb::cast<int64_t>(ms);
  return result;
}

void bind_writing(nb::module_& module) {
  module.def("write_files", write_files);
  module.def("discard_files", discard_written);

  nb::class_<Reruns>(module, "Reruns").def(nb::init<>()).def("wait", [](Reruns& self) {
    return call([&] { return self.wait(); });
  });

  nb::class_<SharedTransaction>(module, "Transaction")
      .def("stand_alone",
           [](SharedTransaction& self) { self.run([](Transaction& inner) { stand_alone(inner); }); })
      .def("follows_reads",
           [](SharedTransaction& self) {
             return self.run([](Transaction& inner) { return status_of(inner).follows_reads; });
           })
      .def("may_run_again",
           [](SharedTransaction& self) {
             return self.run([](Transaction& inner) { return status_of(inner).may_run_again; });
           })
      .def("version",
           [](SharedTransaction& self) {
             return self.run([](Transaction& inner) { return Version{state_of(inner)}; });
           })
      .def("already_applied",
           [](SharedTransaction& self, nb::handle plain_options) {
             const WriteOptions options = write_options_from(plain_options, {});
             return self.run([&](Transaction& inner) { return already_applied(inner, options); });
           })
      .def("add_stream", add_stream)
      .def("add_written", add_written)
      .def("add_files", add_files)
      .def("append_listed", append_listed)
      .def("set_statistics",
           [](SharedTransaction& self, const std::string& entry) {
             self.run([&](Transaction& inner) { set_statistics(inner, entry); });
           })
      .def("remove_statistics",
           [](SharedTransaction& self, int64_t snapshot_id) {
             self.run([&](Transaction& inner) { remove_statistics(inner, snapshot_id); });
           })
      .def("update", update_rows)
      .def("upsert", upsert_stream)
      .def("delete",
           [](SharedTransaction& self, nb::handle plain_filter, nb::handle plain_options) {
             const Expression filter = expression_from(plain_filter);
             return write(self, plain_options, [&](Transaction& inner, const WriteOptions& options) {
               return inner.delete_rows(filter, options);
             });
           })
      .def("set_properties",
           [](SharedTransaction& self, const Properties& properties) {
             self.run([&](Transaction& inner) { inner.set_properties(properties); });
           })
      .def("remove_properties",
           [](SharedTransaction& self, const Names& keys) {
             self.run([&](Transaction& inner) { inner.remove_properties(keys); });
           })
      .def("replace_sort_order",
           [](SharedTransaction& self, const std::vector<PlainSortTerm>& terms) {
             self.run([&](Transaction& inner) { inner.replace_sort_order(sort_terms_from(terms)); });
           })
      .def(
          "commit",
          [](SharedTransaction& self) { return self.run([](Transaction& inner) { return inner.commit(); }); })
      .def("rollback",
           [](SharedTransaction& self) { self.run([](Transaction& inner) { inner.rollback(); }); });
}

}  // namespace bergy::python
