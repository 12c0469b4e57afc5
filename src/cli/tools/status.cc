// Runs `bergy status`: a line for each table, and an exit status that tells the worst health among them.
#include "cli/tools/tools.h"

#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/tools/status.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/tools/workbench.h"

namespace bergy::cli {
namespace {

using StatusRow = std::array<std::string, 7>;

StatusRow status_row(const TableStatus& status) {
  const TableSize size = status.size.value_or(TableSize());
  const auto number = [](std::optional<int64_t> count) { return count ? std::to_string(*count) : "-"; };
  std::vector<std::string> lags;
  for (const SyncStatus& sync : status.syncs) {
    const std::string lag = sync.lag_ms ? describe_duration(*sync.lag_ms) : "unknown";
    lags.push_back(status.syncs.size() > 1 ? formatted("{}: {}", sync.name, lag) : lag);
  }
  return {printable(status.name.to_string()),
          std::string(to_string(status.health)),
          status.age_ms ? describe_duration(*status.age_ms) + " ago" : "-",
          number(size.records),
          size.bytes ? describe_size(*size.bytes) : "-",
          number(size.data_files),
          lags.empty() ? "-" : printable(join(lags, ", "))};
}

void print_statuses(const std::vector<TableStatus>& statuses) {
  std::vector<StatusRow> rows{{"table", "health", "last commit", "records", "size", "files", "sync lag"}};
  std::ranges::transform(statuses, std::back_inserter(rows), status_row);
  std::array<size_t, std::tuple_size_v<StatusRow>> widths{};
  for (const StatusRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(row[i]));
  }
  std::string text;
  for (const StatusRow& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i)
      text.append(row[i]).append(widths[i] + 2 - display_width(row[i]), ' ');
    text += row.back() + '\n';
  }
  for (const TableStatus& status : statuses) {
    for (const std::string& problem : status.problems)
      text += printable(formatted("{}: {}", status.name.to_string(), with_flags(problem))) + '\n';
    for (const std::string& reason : status.held_back)
      text +=
          printable(formatted("{}: maintenance is held back: {}", status.name.to_string(), reason)) + '\n';
  }
  print_result(text);
}

}  // namespace

int run_status(const ToolFlags& flags) {
  // By Health. Those below 3 say that the command itself has failed.
  constexpr std::array kExitStatuses{0, 3, 4, 5, 6};
  Workbench bench(flags);
  const std::vector<Identifier> names = bench.tables_in(flags.table);
  const std::vector<TableStatus> statuses =
      names.size() == 1 ? std::vector{table_status(bench.catalog(), names.front(), bench.resources())}
                        : table_statuses(bench.catalog(), names, bench.resources());
  Health worst = Health::kHealthy;
  for (const TableStatus& status : statuses) {
    worst = std::max(worst, status.health);
    if (flags.json) print_result(to_json(status) + '\n');
  }
  if (!flags.json) print_statuses(statuses);
  return kExitStatuses.at(static_cast<size_t>(worst));
}

}  // namespace bergy::cli
