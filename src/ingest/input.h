// The files of one load, as one sequence of rows.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/engine/change_events.h"
#include "bergy/types.h"
#include "ingest/early_rows.h"
#include "ingest/infer/findings.h"
#include "ingest/pass.h"
#include "ingest/problems.h"
#include "ingest/rejects.h"
#include "ingest/values/row_builder.h"

namespace bergy::ingest {

/// Memory follows the number of threads, not the files' size. Problems are collected for as long as the
/// reading can go on, and then thrown as one InvalidInputError, each with its file, line and column.
class Input {
 public:
  /// Opens every file. With `rejects`, which must outlast this, a bad row is no error, and goes there.
  Input(const std::vector<FoundFile>& files, ReadOptions options, Rejects* rejects = nullptr);

  /// Null unless some file has change events.
  const EventSource* event_source() const;

  /// The optional fields that hold every value, which takes a pass over text files.
  /// In those, a column of `known` keeps its type. The paths in `given` get theirs, also if they are absent.
  std::vector<Field> find_fields(const std::vector<Field>& known, int format_version,
                                 const std::vector<Field>& given = {}, EarlyRows* early = nullptr);
  /// What `find_fields` would give, and warn of, if the input ended after its first rows. Nothing where
  /// early rows would save no time, or are bound to be spoiled.
  std::optional<std::vector<Field>> guess_fields(const std::vector<Field>& known, int format_version,
                                                 const std::vector<Field>& given) const;
  /// In place of `read_all`, for rows that are not spoiled. False if that has problems to tell of.
  bool keep(const EarlyRows& early);
  /// Warns of the columns that a file's header lacks. Those that it must have, and those that the schema
  /// lacks, make the reading that follows throw.
  void check_columns(const Schema& schema);

  /// Runs `work`, which reads the rows with one of the two functions below. If it meets a number or date that
  /// only the rest of its column explains, an exception ends it, and it is run again after a look at them
  /// all.
  void with_spelling(const Schema& schema, const std::function<void()>& work);
  /// Gives canonical batches of the schema to `take`, from all cores and in no order.
  void read_all(const Schema& schema, const std::function<void(const data::BatchPtr&)>& take);
  /// The same rows in their order. The input and the schema must outlast the reader.
  std::shared_ptr<arrow::RecordBatchReader> read_in_order(const Schema& schema, RowCheck check = nullptr);

  /// What has been inferred so far, a line each.
  std::vector<std::string> notes() const;

 private:
  void open(const FoundFile& found);
  void add(SourceFile source, InputFormat format);
  Profile profile(const Type& known, const std::vector<Field>& given, EarlyRows* early = nullptr);
  int64_t observe_and_take(Piece& piece, EarlyRows& early, const RowVisitor& observe,
                           const BadRowHandler& set_aside) const;
  void add_text_fields(std::vector<Field>& fields, const Profile& rows, const std::vector<Field>& known,
                       int format_version, const std::vector<Field>& given, Notes& notes,
                       Problems& problems) const;
  BatchSource batches_of(Piece& piece, const Schema& schema, const RowCheck& check,
                         const BadRowHandler& set_aside) const;
  void run(Pass& pass, const std::function<Pass::Conclusion(Piece&, const BadRowHandler&)>& work);
  void refuse(const std::vector<BadRow>& rows);
  void raising_problems(const std::function<void()>& work);

  std::deque<OpenedFile> files_;
  ReadOptions options_;
  EventSource events_{options_.source_table};
  Rejects* rejects_;
  Problems problems_;
  Notes notes_on_types_;
  std::set<std::vector<std::string>> headers_;
  Currencies currencies_;
};

}  // namespace bergy::ingest
