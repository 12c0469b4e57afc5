#include "ingest/input.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "base/shortcuts.h"
#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/engine/target_table.h"
#include "bergy/engine/upserts.h"
#include "bergy/spec/schemas.h"
#include "ingest/limits.h"
#include "ingest/names.h"
#include "ingest/new_fields.h"
#include "ingest/path_columns.h"
#include "ingest/sheets/xlsx.h"
#include "ingest/text/csv.h"
#include "ingest/text/debezium.h"
#include "ingest/text/json_rows.h"

namespace bergy::ingest {

Input::Input(const std::vector<FoundFile>& files, ReadOptions options, Rejects* rejects)
    : options_(std::move(options)), rejects_(rejects), problems_(options_.table_name) {
  for (const FoundFile& found : with_small_objects_fetched(files)) {
    try {
      open(found);
    } catch (const InvalidInputError& error) {
      problems_.add(error.what());
    }
  }
  problems_.raise();
}

void Input::open(const FoundFile& found) {
  SourceFile source(found);
  // One that is empty may be about to be written.
  if (std::string start; options_.new_files && !ByteStream(source).read_into(start, 1)) return;
  InputFormat format = options_.format ? *options_.format : detect_format(source, options_.encoding);
  if (!options_.format && options_.upsert && format == InputFormat::kJson &&
      are_change_events(first_json_texts(source, options_)))
    format = InputFormat::kDebezium;
  if (format >= InputFormat::kParquet) decompress(source);
  if (format != InputFormat::kXlsx) return add(std::move(source), format);
  const auto tick = [&] {
    if (options_.on_progress) options_.on_progress({.is_finding_types = true, .bytes = source.size()});
  };
  for (SourceFile& sheet : sheets_as_text(source, options_, tick)) add(std::move(sheet), format);
}

void Input::add(SourceFile source, InputFormat format) {
  if (!options_.variant_column.empty() && format != InputFormat::kJson)
    throw InvalidInputError(
        formatted("{}: `options.variant_column` is only for files of JSON rows", source.name()));
  OpenedFile& file = files_.emplace_back(OpenedFile{std::move(source), format});
  if (format == InputFormat::kCsv || format == InputFormat::kXlsx)
    file.text = open_csv(file.source, options_, format == InputFormat::kXlsx, headers_);
  if (format == InputFormat::kJson) file.text = open_json(file.source, options_);
  const bool has_events = format == InputFormat::kDebezium;
  if (has_events) file.text = open_json(file.source, options_, debezium_reader(options_, events_));
  if (file.text) file.spelling = {file.text->layout().delimiter, has_events, options_.spelling()};
}

const EventSource* Input::event_source() const {
  return std::ranges::count(files_, InputFormat::kDebezium, &OpenedFile::format) > 0 ? &events_ : nullptr;
}

/// What stops the reading is listed after the problems that came before it.
void Input::raising_problems(const std::function<void()>& work) {
  try {
    work();
  } catch (const InvalidInputError& error) {
    if (!problems_.any()) throw;
    problems_.add(error.what());
  }
  problems_.raise();
}

void Input::refuse(const std::vector<BadRow>& rows) {
  if (rejects_ != nullptr) return rejects_->add(rows);
  for (const BadRow& row : rows) problems_.add(row);
}

void Input::run(Pass& pass, const std::function<Pass::Conclusion(Piece&, const BadRowHandler&)>& work) {
  pass.run([&](Piece& piece, std::vector<Pass::Conclusion>& conclusions) {
    const auto bad_rows = std::make_shared<std::vector<BadRow>>();
    conclusions.emplace_back([this, bad_rows] { refuse(*bad_rows); });
    conclusions.push_back(work(piece, [&](BadRow row) {
      bad_rows->push_back(std::move(row));
      if (rejects_ == nullptr && bad_rows->size() > kMostBadRows)
        throw InvalidInputError("too many rows are bad");
    }));
  });
}

/// Returns how many rows were taken.
int64_t Input::observe_and_take(Piece& piece, EarlyRows& early, const RowVisitor& observe,
                                const BadRowHandler& set_aside) const {
  // Failures are left for `read_all` to meet again, if the types that are found still lead to them.
  const auto unless_refused = [&](const auto& work) {
    try {
      work();
    } catch (const InvalidInputError&) {
      early.are_spoiled = true;
    } catch (const UnsupportedError&) {
      early.are_spoiled = true;
    }
  };
  // What is found depends a little on where blocks end, so they are not cut to suit the batches.
  if (piece.block.lines > most_rows_in_a_batch(early.schema)) early.are_spoiled = true;
  Schema own;
  unless_refused([&] { own = with_path_values(early.schema, piece.file->source, options_); });
  if (early.are_spoiled) {
    piece.file->text->for_each_row(piece.block, observe, set_aside);
    return 0;
  }
  const data::BatchPtr batch =
      observe_and_build_rows(piece, own, options_, early.notes.at(piece.file), observe, set_aside);
  if (!batch) early.are_spoiled = true;
  if (early.are_spoiled || batch->num_rows() == 0) return 0;
  unless_refused([&] { early.take(batch); });
  early.count += batch->num_rows();
  return batch->num_rows();
}

/// Also settles the spelling of each file that is not settled yet.
Profile Input::profile(const Type& known, const std::vector<Field>& given, EarlyRows* early) {
  Profile of_input;
  Profile of_file;
  Pass pass(files_, nullptr, options_);
  run(pass, [&](Piece& piece, const BadRowHandler& set_aside) {
    OpenedFile& file = *piece.file;
    Profile seen(file.text->columns());
    const auto observe = [&](const Cell& row, const Place& place) {
      seen.observe_row(row, file.spelling, options_, place);
    };
    // Rejects are set aside once, when the rows are read.
    const BadRowHandler on_bad_row = rejects_ != nullptr ? [](const BadRow&) {} : set_aside;
    if (early != nullptr) {
      const int64_t rows = observe_and_take(piece, *early, observe, on_bad_row);
      pass.report_as_loading(!early->are_spoiled);
      pass.report(0, rows);
    } else {
      file.text->for_each_row(piece.block, observe, on_bad_row);
    }
    return [&, seen = std::move(seen), is_last = piece.block.is_last] {
      of_file.merge(seen);
      if (!is_last) return;
      of_file.members = without_names(of_file.members, names_of(of_file.members), options_.ignore);
      of_file.expect(&known, given);
      if (!file.spelling.is_settled)
        settle_spelling(of_file, file.spelling, currencies_, file.source.notes(), problems_);
      if (early != nullptr && !file.spelling.settled.empty()) early->are_spoiled = true;
      of_input.merge(std::exchange(of_file, {}));
    };
  });
  of_input.expect(&known, given);
  return of_input;
}

void Input::add_text_fields(std::vector<Field>& fields, const Profile& rows, const std::vector<Field>& known,
                            int format_version, const std::vector<Field>& given, Notes& notes,
                            Problems& problems) const {
  add_fields(fields, choose_types(rows, options_.spelling(), format_version, notes, problems));
  size_t count = 0;
  for_each_field(fields, [&](const Field&) { require_few_columns(++count); });
  Names paths;
  for (const OpenedFile& file : files_) paths.push_back(file.source.name());
  for (const Field& field : path_fields(paths, options_)) {
    if (find_field(fields, field.name) || find_field(known, field.name)) continue;
    if (field.name != options_.file_column)
      notes.add("from the names of folders; `options.no_folder_columns` leaves it out", field.name);
    fields.push_back(field);
  }
  for (const Field& field : given) {
    if (!find_by_path(fields, field.name) && !find_by_path(known, field.name))
      notes.add("`options.types` names it, and the input has no value for it yet", field.name);
    set_type(fields, field.name, field.type);
  }
  note_changes(known, fields, notes);
}

std::optional<std::vector<Field>> Input::guess_fields(const std::vector<Field>& known, int format_version,
                                                      const std::vector<Field>& given) const {
  constexpr size_t kLeastBytes = size_t{512} << 10;
  constexpr size_t kPartToSample = 32;
  size_t bytes = 0;
  for (const OpenedFile& file : files_) {
    if (!file.text) return std::nullopt;
    bytes += static_cast<size_t>(file.source.size());
  }
  if (bytes < kLeastBytes || !is_enabled(Shortcut::kSinglePassLoad)) return std::nullopt;

  const size_t sample_bytes = std::min(bytes / kPartToSample, BlockReader::kBlockBytes);
  const Type row_type = types::struct_of(known);
  Profile rows;
  Currencies currencies;
  Notes notes;
  Problems problems("");
  size_t sampled = 0;
  for (auto file = files_.begin(); file != files_.end() && sampled < sample_bytes; ++file) {
    std::string spare;
    TextBlock block = *BlockReader(*file->text, Limits(options_.memory_limit).row_bytes, INT64_MAX)
                           .next(spare, sample_bytes);
    sampled += block.text.size();
    FileSpelling spelling = file->spelling;
    Profile seen(file->text->columns());
    file->text->for_each_row(
        block, [&](const Cell& row, const Place& place) { seen.observe_row(row, spelling, options_, place); },
        [&](const BadRow& row) { problems.add(row); });
    seen.members = without_names(seen.members, names_of(seen.members), options_.ignore);
    seen.expect(&row_type, given);
    settle_spelling(seen, spelling, currencies, notes, problems);
    if (problems.any() || !spelling.settled.empty()) return std::nullopt;
    rows.merge(seen);
  }
  rows.expect(&row_type, given);
  std::vector<Field> fields;
  add_text_fields(fields, rows, known, format_version, given, notes, problems);
  return problems.any() || fields.empty() ? std::nullopt : std::optional(fields);
}

bool Input::keep(const EarlyRows& early) {
  if (problems_.any()) return false;
  for (const auto& [file, notes] : early.notes) file->source.notes().add_all(notes);
  return true;
}

std::vector<Field> Input::find_fields(const std::vector<Field>& known, int format_version,
                                      const std::vector<Field>& given, EarlyRows* early) {
  std::vector<Field> fields;
  for (const OpenedFile& file : files_) {
    if (early != nullptr) early->notes.try_emplace(&file);
    if (file.text) continue;
    const auto choose = [&](const std::string& path, const Type& first, const Type& second) {
      if (find_by_path(known, path) || std::ranges::count(given, path, &Field::name) > 0) return first;
      if (const std::optional<Type> both = type_for_both(first, second)) return *both;
      throw InvalidInputError(
          formatted("{}, column {}: an earlier file has it as {}; choose with `options.types`",
                    file.source.name(), path, first.to_string()));
    };
    const std::vector<Field> own = TypedFile(file.source, file.format).fields(options_.ignore);
    add_fields(fields, storable_fields(own, format_version), choose);
  }
  std::vector<Field> typed = known;
  add_fields(typed, fields);
  const Type row = types::struct_of(typed);

  raising_problems([&] {
    Profile rows = profile(row, given, early);
    // The digits of `1.234,5` can be counted only once it is known how to read it.
    if (std::ranges::any_of(files_, [](const OpenedFile& file) { return !file.spelling.settled.empty(); }))
      rows = profile(row, given);
    add_text_fields(fields, rows, known, format_version, given, notes_on_types_, problems_);
    // Some problems show only when the rows are read.
    if (problems_.any() && !fields.empty()) read_all({.fields = fields}, [](const data::BatchPtr&) {});
  });
  return fields;
}

void Input::check_columns(const Schema& schema) {
  constexpr size_t kMostNamed = 30;
  const bool is_upsert = has_gaps_column(schema);
  std::set<Names> warned;
  size_t unknown = 0;
  for (const OpenedFile& file : files_) {
    const std::vector<Field> fields = with_path_values(schema, file.source, options_).fields;
    Names names = file.text ? file.text->columns()
                            : names_of(TypedFile(file.source, file.format).fields(options_.ignore));
    if (names.empty()) continue;
    if (file.text) names = without_names(names, names, options_.ignore);
    for (const std::string& name : without_names(names, names, names_of(fields))) {
      problems_.add(formatted("{}, column {}: {}", file.source.name(), name,
                              describe_unknown_column(fields, name, false)),
                    name);
      if (++unknown > kMostNamed) problems_.raise();
      // The load is lost, and goes on only to find its other problems.
      options_.ignore.push_back(name);
    }

    Names missed;
    for (const Field& field : without_names(fields, names_of(fields), names)) {
      const bool is_key = is_upsert && std::ranges::count(schema.identifier_field_ids, field.id) > 0;
      if (!is_key && (!field.write_default.is_null() || (is_upsert && field.id != 0))) continue;
      if (is_key || field.required) {
        problems_.add_for_column(field.name, formatted("{} lacks the {} column {}", file.source.name(),
                                                       is_key ? "key" : "required", field.name));
      } else if (!is_upsert && missed.size() <= kMostNamed) {
        missed.push_back(missed.size() < kMostNamed ? field.name : "and others");
      }
    }
    if (!missed.empty() && !problems_.any() && warned.size() < kMostNamed && warned.insert(missed).second)
      warn(formatted("{} lacks {}, which will be NULL", file.source.name(), join(missed, ", ")));
  }
}

void Input::with_spelling(const Schema& schema, const std::function<void()>& work) {
  raising_problems([&] {
    if (rejects_ != nullptr) rejects_->restart();
    try {
      return work();
    } catch (const SpellingUnsettled&) {
      profile(types::struct_of(schema.fields), {});
    }
    if (rejects_ != nullptr) rejects_->restart();
    work();
  });
}

BatchSource Input::batches_of(Piece& piece, const Schema& schema, const RowCheck& check,
                              const BadRowHandler& set_aside) const {
  constexpr size_t kMostFaultsInARow = 20;
  const Schema own = with_path_values(schema, piece.file->source, options_);
  if (piece.typed) return piece.typed->read(piece.part, own, options_.ignore, set_aside);
  data::BatchPtr batch =
      build_rows(piece, own, options_, check, set_aside, rejects_ != nullptr ? 1 : kMostFaultsInARow);
  return [batch]() mutable { return std::exchange(batch, nullptr); };
}

void Input::read_all(const Schema& schema, const std::function<void(const data::BatchPtr&)>& take) {
  Pass pass(files_, &schema, options_);
  const auto read = [&](Piece& piece, const BadRowHandler& set_aside) {
    const BatchSource next = batches_of(piece, schema, nullptr, set_aside);
    while (const data::BatchPtr batch = next()) {
      pass.report(0, batch->num_rows());
      if (batch->num_rows() > 0 && !problems_.any()) take(batch);
    }
    return [] {};
  };
  raising_problems([&] { run(pass, read); });
}

std::shared_ptr<arrow::RecordBatchReader> Input::read_in_order(const Schema& schema, RowCheck check) {
  auto next = [this, &schema, check = std::move(check),
               set_aside = std::make_shared<BadRowHandler>([this](BadRow row) { refuse({std::move(row)}); }),
               pass = std::make_shared<Pass>(files_, &schema, options_), spare = std::string(),
               batches = BatchSource()]() mutable -> data::BatchPtr {
    while (true) {
      while (data::BatchPtr batch = batches ? batches() : nullptr) {
        pass->report(0, batch->num_rows());
        if (batch->num_rows() > 0 && !problems_.any()) return batch;
      }
      batches = nullptr;
      std::optional<Piece> piece = pass->next(spare);
      if (!piece) break;
      batches = batches_of(*piece, schema, check, *set_aside);
      pass->report(piece->stored_bytes, 0);
      spare = std::move(piece->block.text);
    }
    problems_.raise();
    return nullptr;
  };
  return data::make_batch_reader(data::to_arrow_schema(schema), std::move(next));
}

std::vector<std::string> Input::notes() const {
  Notes of_files;
  for (const OpenedFile& file : files_) {
    for (const std::string& line : file.source.notes().lines()) of_files.add(line, file.source.name(), 2);
  }
  std::vector<std::string> lines = of_files.lines();
  std::ranges::move(notes_on_types_.lines(), std::back_inserter(lines));
  return lines;
}

}  // namespace bergy::ingest
