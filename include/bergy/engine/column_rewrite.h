// Gives a column new values, and any type, in the commit that replaces the table's rows.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bergy/engine/writing.h"
#include "bergy/spec/table_metadata.h"
#include "bergy/transaction.h"

namespace bergy {

/// Plan a query of the table with the column's new values, call `change_schema`, write the query's rows with
/// a DataWriter on `state_of(transaction)`, and give the files to `finish`. If a step throws, roll back.
class ColumnRewrite {
 public:
  /// Throws InvalidInputError or UnsupportedError if the column cannot be rewritten. The transaction must
  /// outlive it.
  ColumnRewrite(Transaction& transaction, const std::string& column, Type type, WriteOptions options = {});

  void change_schema();
  WriteResult finish(WrittenFiles written);

 private:
  void replace_field();
  bool is_in_column(const std::string& path) const;

  Transaction& transaction_;
  std::shared_ptr<const TableMetadata> before_;
  Field field_;
  std::string path_;
  Type type_;
  WriteOptions options_;
  /// Unless the old type can be promoted, a new field takes the place of the old one.
  bool keeps_field_;
};

}  // namespace bergy
