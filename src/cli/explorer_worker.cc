#include "cli/explorer_worker.h"

#include "server/explorer/worker.h"
#include "sql/confined/table_query.h"

namespace bergy::cli {

void run_explorer_worker() {
  server::run_explorer_worker({
      .skipping_of =
          [](const TableState& table, const Schema& schema, const std::string& condition) {
            const auto [filter, failed_test, late, field_ids] = sql::skipping_of(table, schema, condition);
            return server::Skipping{filter, failed_test, late, field_ids};
          },
      .matching_rows = sql::matching_rows,
      .planned_rows = sql::planned_rows,
  });
}

}  // namespace bergy::cli
