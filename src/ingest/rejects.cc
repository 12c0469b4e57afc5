#include "ingest/rejects.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>
#include <utility>

#include "base/csv_field.h"
#include "base/formatted.h"

namespace bergy::ingest {
namespace {

constexpr std::string_view kRejectsHeader = "file,line,column,error,row\n";

}  // namespace

Rejects::Rejects(const LoadOptions& options)
    : path_(options.rejects),
      reword_(options.reword),
      is_ours_(access(path_.c_str(), F_OK) != 0),
      file_(options.dry_run || path_.empty()
                ? -1
                : open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, DEFFILEMODE)) {
  if (options.dry_run || path_.empty()) return;
  struct stat status{};
  if (!file_.is_open() || fstat(file_.get(), &status) != 0) posix::fail("write", path_);
  is_regular_ = S_ISREG(status.st_mode);
  if (!is_regular_) return;
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InvalidInputError(formatted("another load is writing its rejects to {}", path_));
  }
  earlier_bytes_ = lseek(file_.get(), 0, SEEK_END);
  std::string start(kRejectsHeader.size(), '\0');
  if (earlier_bytes_ > 0 &&
      (pread(file_.get(), start.data(), start.size(), 0) < 0 || start != kRejectsHeader)) {
    throw InvalidInputError(
        formatted("`options.rejects` names {}, which exists and is no file of rejects", path_));
  }
}

Rejects::~Rejects() {
  if (is_kept_ || !is_regular_) return;
  std::ignore = is_ours_ ? unlink(path_.c_str()) : ftruncate(file_.get(), earlier_bytes_);
}

void Rejects::require_fit_for(const std::string& name, const TableMetadata& table) const {
  if (path_.empty() || !table.is_encrypted()) return;
  // A dry run has not created the file.
  struct stat status{};
  if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) return;
  throw InvalidInputError(
      formatted("{} is encrypted, and `options.rejects` would keep its bad rows in the plain file {}; name a "
                "pipe or /dev/null",
                name, path_));
}

void Rejects::add(const std::vector<BadRow>& rows) {
  if (rows.empty()) return;
  std::string text(count_ == 0 && earlier_bytes_ == 0 ? kRejectsHeader : "");
  if (count_ == 0) {
    first_problem_ = describe_fault(rows[0].place, rows[0].fault.column(), rows[0].fault.what());
    first_place_ =
        describe_fault(rows[0].place, rows[0].fault.column(), "not shown, since the table is encrypted");
  }
  count_ += std::ssize(rows);
  if (path_.empty()) {
    for (const BadRow& row : rows) {
      const std::string column =
          row.fault.column().empty() ? "" : formatted("column {}: ", row.fault.column());
      held_.push_back({describe_place(row.place), column + row.fault.what(), row.text});
    }
  }
  if (!file_.is_open()) return;
  for (const BadRow& row : rows) {
    text +=
        formatted("{},{},{},{},{}\n", csv_field(row.place.file), row.place.number,
                  csv_field(row.fault.column()), csv_field(reword_(row.fault.what())), csv_field(row.text));
  }
  posix::write_fully(file_, text, path_);
}

void Rejects::restart() {
  count_ = 0;
  held_.clear();
  if (is_regular_ && ftruncate(file_.get(), earlier_bytes_) != 0) posix::fail("write", path_);
}

void Rejects::sync() const {
  if (!is_regular_ || count_ == 0) return;
  const std::string folder = std::filesystem::absolute(path_).parent_path();
  posix::sync_paths({&path_, 1}, {&folder, 1});
}

}  // namespace bergy::ingest
