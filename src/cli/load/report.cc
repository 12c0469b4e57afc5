#include "cli/load/report.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "cli/output/console.h"
#include "cli/output/display.h"

namespace bergy::cli {
namespace {

std::string describe_new_columns(const LoadResult& result, const std::string& table, bool is_dry_run) {
  std::vector<std::string> columns;
  for (const Field& field : result.new_columns) columns.push_back(field.name + " " + field.type.to_string());
  const char* done = result.created ? "created" : "added columns to";
  const char* planned = result.created ? "would create" : "would add columns to";
  return formatted("{} {} ({})", is_dry_run ? planned : done, table, join(columns, ", "));
}

/// A line for each column, with its type and its first values.
std::vector<std::string> preview_columns(const LoadResult& result) {
  std::vector<std::string> lines(result.columns.size());
  const auto add_aligned = [&](const auto& text_of) {
    constexpr size_t kWidestAligned = 60;
    size_t width = 0;
    for (const std::string& line : lines)
      width = std::max(width, std::min(display_width(line), kWidestAligned));
    for (size_t i = 0; i < lines.size(); ++i) {
      lines[i]
          .append(width - std::min(width, display_width(lines[i])) + 2, ' ')
          .append(printable(text_of(i)));
    }
  };
  add_aligned([&](size_t i) { return result.columns[i].name; });
  add_aligned([&](size_t i) { return result.columns[i].type.to_string(); });
  add_aligned([&](size_t i) {
    std::vector<std::string> values;
    for (const std::vector<std::string>& row : result.first_rows) values.push_back(row[i]);
    return join(values, ", ");
  });
  return lines;
}

std::string describe_rows_left_out(const WriteResult& written) {
  std::string text;
  if (written.rows_unchanged > 0)
    text += formatted(", {} unchanged", count_of(written.rows_unchanged, "row"));
  if (written.rows_outdated > 0)
    text += formatted(", {} ignored as older", count_of(written.rows_outdated, "row"));
  return text;
}

std::string describe_load(const LoadResult& result, const std::string& table, const LoadFlags& flags) {
  const WriteResult& written = result.written;
  const LoadOptions& options = flags.options;
  const std::string target =
      options.write.branch.empty() ? table : formatted("{}, branch {}", table, options.write.branch);
  if (written.already_applied) {
    return formatted("{} nothing: {} already has the idempotency key '{}'",
                     options.dry_run ? "would load" : "loaded", target, options.write.idempotency_key);
  }
  if (result.files_read == 0)
    return formatted("{} nothing into {}: no file is new", options.dry_run ? "would load" : "loaded", target);
  const bool replaces = options.overwrite || !flags.replace_where.empty();
  if (options.dry_run && replaces) {
    return formatted("would replace {} of {} with {}; nothing was written",
                     options.overwrite ? "all rows" : "the matching rows", target,
                     count_of(result.rows_read, "row"));
  }
  if (replaces) {
    return formatted("replaced {} of {} with {} as {}", count_of(written.rows_deleted, "row"), target,
                     count_of(written.rows_inserted, "row"), count_of(written.files_added, "file"));
  }
  if (options.dry_run) {
    return formatted("would {} {} into {}; nothing was written", flags.is_upsert ? "upsert" : "load",
                     count_of(result.rows_read, "row"), target);
  }
  if (flags.is_upsert && flags.upsert.equality_deletes) {
    return formatted("upserted {} into {}, {} deleted",
                     count_of(written.rows_inserted + written.rows_updated, "row"), target,
                     count_of(written.rows_deleted, "key"));
  }
  if (flags.is_upsert) {
    return formatted("upserted into {}: {} inserted, {} updated, {} deleted{}", target,
                     count_of(written.rows_inserted, "row"), count_of(written.rows_updated, "row"),
                     count_of(written.rows_deleted, "row"), describe_rows_left_out(written));
  }
  return formatted("loaded {} into {} as {}", count_of(written.rows_inserted, "row"), target,
                   count_of(written.files_added, "file"));
}

}  // namespace

void report_load(const LoadResult& result, const std::string& table, const LoadFlags& flags) {
  const LoadOptions& options = flags.options;
  const auto print = [&](const std::string& line) {
    options.dry_run ? print_result(printable(line) + "\n") : print_note(printable(line));
  };
  if (options.new_files && !result.written.already_applied)
    print(formatted("found {} and {} loaded before", count_of(result.files_read, "new file"),
                    result.files_skipped));
  for (const std::string& note : result.notes) print("note: " + note);
  if (!result.new_columns.empty()) print(describe_new_columns(result, table, options.dry_run));
  for (const std::string& line : preview_columns(result)) print(line);
  if (result.rows_rejected > 0) {
    print(formatted("{} {} aside in {}; the first is {}", options.dry_run ? "would set" : "set",
                    count_of(result.rows_rejected, "bad row"), options.rejects, result.first_rejection));
  }
  print(describe_load(result, table, flags));
}

}  // namespace bergy::cli
