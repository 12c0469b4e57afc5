#include "maintain/check/statistics_checks.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/json.h"
#include "base/runtime/cancellation.h"
#include "bergy/error.h"
#include "format/puffin/puffin.h"
#include "table/encryption/side_files.h"
#include "table/progress/listing.h"
#include "table/progress/record.h"

namespace bergy::maintain {
namespace {

void read_sketches(const TableState& table, const StatisticsFile& file) {
  constexpr std::string_view kPuffinMagic = "PFA1";
  if (JsonDocument(file.json).root().find("key-metadata")) return;
  std::string bytes = table.io->read_all(file.path);
  // Other engines write plain statistics for an encrypted table too.
  if (table.metadata->is_encrypted() && !bytes.starts_with(kPuffinMagic)) {
    const std::unique_ptr<InputFile> input = table::open_side_file(table, file.path, std::ssize(bytes));
    bytes.resize(input->size());
    input->read_at(0, bytes);
  }
  for_each_puffin_blob(bytes, [](std::string_view /*content*/) {});
}

void read_progress(const TableState& table, const StatisticsFile& file) {
  const table::progress::RecordFile record(table, file);
  const Prefetched fetched = record.prefetch_all();
  for (size_t i = 0; i < record.block_count(); ++i) record.read_block(i);
}

/// Whether the record of some branch or tag lies in the file, or may.
bool is_in_use(const TableState& table, const StatisticsFile& file) {
  const table::progress::Lineage lineage(table);
  return std::ranges::any_of(table.metadata->refs, [&](const auto& ref) {
    try {
      const table::progress::Record record =
          lineage.record_at(table.metadata->find_snapshot(ref.second.snapshot_id));
      return record.source == -file.snapshot_id ||
             std::ranges::count(record.runs, -file.snapshot_id, &table::progress::Run::snapshot_id) > 0;
    } catch (const CorruptFileError&) {
      return true;
    } catch (const NotFoundError&) {
      return true;
    }
  });
}

Finding damage_to_progress(const TableState& table, const StatisticsFile& file, std::string_view cause) {
  const bool is_error = is_in_use(table, file);
  return {is_error, "damaged-progress", file.path,
          is_error ? formatted("{}. Put it back from a backup, or set the table property {} to 'reset' to "
                               "forget what has been loaded",
                               cause, table::kProgressConfirmed)
                   : formatted("{}; that affects no branch or tag", cause)};
}

}  // namespace

std::vector<Finding> check_statistics_files(const TableState& table, bool is_deep) {
  std::vector<Finding> findings;
  for (const auto* files : {&table.metadata->statistics, &table.metadata->partition_statistics}) {
    for (const StatisticsFile& file : *files) {
      throw_if_cancelled();
      const bool is_progress = table::progress::is_record_file(file);
      if (!table.io->exists(file.path)) {
        findings.push_back(
            {false, is_progress ? "missing-progress" : "missing-statistics", file.path, "it does not exist"});
        continue;
      }
      if (!is_deep || files != &table.metadata->statistics) continue;
      try {
        is_progress ? read_progress(table, file) : read_sketches(table, file);
      } catch (const CorruptFileError& error) {
        findings.push_back(is_progress ? damage_to_progress(table, file, error.what())
                                       : Finding{false, "damaged-statistics", file.path, error.what()});
      } catch (const UnsupportedError& error) {
        findings.push_back(
            {false, is_progress ? "damaged-progress" : "damaged-statistics", file.path, error.what()});
      }
    }
  }
  return findings;
}

}  // namespace bergy::maintain
