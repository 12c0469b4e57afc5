// Resolves the table and branch that a statement writes to, and words what it did there.
#pragma once

#include <string>
#include <vector>

#include "base/plural.h"
#include "bergy/engine/transactions.h"
#include "bergy/engine/writing.h"
#include "sql/commands/commands.h"

namespace bergy::sql {

enum class WriteKind : uint8_t { kInsert, kOverwrite, kDelete, kUpdate, kMerge };

/// The table, and the branch of it, that a statement writes rows to.
class WriteTarget {
 public:
  /// Throws if the name is not that of a table or a branch.
  WriteTarget(Context& context, const Name& name);
  /// For a table that the statement has just staged.
  WriteTarget(Context& context, Transaction& created);

  Transaction& transaction() const { return transaction_; }
  const TableState& table() const { return table_; }
  const Schema& schema() const { return table_.metadata->schema(); }
  const WriteOptions& options() const { return options_; }

  /// A top-level column, in any letter case. Throws InvalidInputError.
  const Field& column(const std::string& name) const;
  /// What a query reads the branch as.
  std::string sql() const;
  /// Matches the rows of `PARTITION (a = 1, b = 2)`. Throws if a column cannot hold its value exactly.
  Filter partition_filter(const std::vector<SetClause>& values) const;
  /// Nothing unless a filter can say just what the condition says.
  std::optional<Filter> exact_filter(Tokens condition, const std::string& alias) const;

  /// Whether the idempotency key says that there is nothing to do.
  bool already_applied() const;
  /// Such as `inserted 3 rows into default.orders`.
  Outcome report(const WriteResult& result, WriteKind kind) const;

  /// Whether the statement is under EXPLAIN, and so must end with `explain`.
  bool only_explains() const { return context_.only_explains; }
  /// `verb` is such as `Inserts into`, and `how` may be empty. `query` gives the rows.
  Outcome explain(std::string_view verb, const std::string& how, const std::string& query) const;
  /// Such as `Removes the rows where id = 1.`
  std::string rows_matching(std::string_view verb, const Filter& filter) const;
  /// Such as `Rewrites each file in which a row changes, since write.delete.mode is copy-on-write.`
  std::string mode_of(std::string_view command) const;

 private:
  std::string name_in_messages() const;
  WriteTarget(Context& context, const TablePath& path);
  WriteTarget(Context& context, Transaction& transaction, const std::string& branch);

  Context& context_;
  Transaction& transaction_;
  TableState table_;
  WriteOptions options_;
};

}  // namespace bergy::sql
