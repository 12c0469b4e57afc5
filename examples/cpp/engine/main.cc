// A small engine on bergy's API, with its own storage, Parquet decoder and worker processes. It makes a table
// with deletes, and copies the rows that pass a filter into another, in one commit: small_engine FOLDER
// FILTER

#include <bergy/bergy.h>
#include <bergy/engine/catalogs.h>
#include <bergy/engine/planning.h>
#include <bergy/engine/transactions.h>

#include <deque>
#include <filesystem>
#include <iostream>

#include "worker.h"

namespace {

/// The readings from `first` up to `end`.
bergy::BatchStream readings(int64_t first, int64_t end, int64_t added_to_level = 0) {
  std::vector<LongColumn> columns{{"id"}, {"sensor"}, {"level"}};
  for (int64_t id = first; id < end; ++id) {
    columns[0].values.push_back(id);
    columns[1].values.push_back(id % 4);
    columns[2].values.push_back((id * 7 % 1000) + added_to_level);
  }
  return to_stream(std::move(columns));
}

/// It has deletion vectors and equality deletes.
bergy::Table make_sample(bergy::Catalog& catalog) {
  bergy::TableDefinition definition{.partition_by = {{"sensor"}},
                                    .identifier_fields = {"id", "sensor"},
                                    .properties = {{"format-version", "3"},
                                                   {"write.delete.mode", "merge-on-read"},
                                                   {"write.parquet.compression-codec", "uncompressed"},
                                                   {"write.parquet.row-group-size-bytes", "500000"}}};
  for (const char* name : {"id", "sensor", "level"})
    definition.schema.fields.push_back({.name = name, .type = bergy::types::int64(), .required = true});
  bergy::Table table = catalog.create_table("readings", definition);
  table.append(readings(0, 1'000'000));
  table.delete_rows("level >= 990");
  table.upsert(readings(500'000, 500'100, 1000), {.equality_deletes = true});
  return table;
}

void copy_matching_rows(const bergy::TableState& source, const bergy::Expression& wanted,
                        bergy::Transaction& target, const std::string& folder) {
  std::deque<Channel> workers;
  while (workers.size() < 2) {
    const Channel& worker = workers.emplace_back(folder);
    worker.send(to_json(without_history(*source.metadata)));
    worker.send(to_json(without_history(*state_of(target).metadata)));
  }

  // Workers start on the first manifest's tasks while the others are still being read.
  const bergy::SelectedSnapshot selected = select_snapshot(source, {});
  const bergy::Filter filter = bind_filter(wanted, *selected.schema);
  size_t parts = 0;
  plan_files(source, {selected.snapshot, filter}, [&](const std::vector<bergy::ScanTask>& tasks) {
    for (const bergy::ScanTask& task : tasks) {
      for (const bergy::TaskPart& part : split_task(task, filter, *source.metadata, 1 << 20))
        workers[parts++ % workers.size()].send(encode_part(part));
    }
  });

  std::vector<bergy::DataFile> files;
  for (const Channel& worker : workers) worker.send("");
  for (const Channel& worker : workers)
    std::ranges::move(bergy::decode_files(worker.receive()), std::back_inserter(files));
  const bergy::WriteResult result = append_files(target, std::move(files));
  target.commit();
  std::cout << "copied " << result.rows_inserted << " rows, from " << parts << " parts, into "
            << result.files_added << " files\n";
}

void coordinate(const std::string& folder, const bergy::Expression& wanted) {
  bergy::Catalog catalog = bergy::open_catalog(
      {.warehouse = std::string(VaultIO::kRoot), .uri = "sqlite:" + folder + "/catalog.db"},
      std::make_shared<VaultIO>(folder));
  const bergy::Table source =
      catalog.table_exists("readings") ? catalog.load_table("readings") : make_sample(catalog);
  bergy::Transaction target = catalog.replace_table_transaction("alarms", {.schema = source.schema()});
  copy_matching_rows(state_of(source), wanted, target, folder);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: small_engine FOLDER FILTER\n";
    return 2;
  }
  try {
    const std::string folder = std::filesystem::absolute(argv[1]);
    std::string_view(argv[2]) == "--worker" ? work(folder) : coordinate(folder, argv[2]);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
