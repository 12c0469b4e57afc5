#include "bergy/engine/upserts.h"

#include "api/access.h"
#include "bergy/arrow/streams.h"
#include "rows/feed/change_feed.h"
#include "rows/write/upsert.h"

namespace bergy {

WriteResult upsert_rows(Transaction& transaction, BatchStream rows, const UpsertOptions& upsert,
                        const WriteOptions& options, const UpsertClauses& clauses,
                        const EventSource* source) {
  return rows::upsert(api::internal(transaction), *data::to_reader(std::move(rows)), upsert, options, clauses,
                      source);
}

void check_upsert_rows(const Schema& table, BatchStream rows, const UpsertOptions& upsert,
                       const WriteOptions& options, const EventSource* source) {
  const rows::ChangeFeed checked(table, *data::to_reader(std::move(rows)), upsert, options, source);
}

}  // namespace bergy
