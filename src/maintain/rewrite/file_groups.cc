#include "maintain/rewrite/file_groups.h"

#include <algorithm>

#include "base/errors.h"
#include "base/formatted.h"
#include "base/plural.h"
#include "base/properties.h"
#include "base/runtime/warnings.h"
#include "base/text.h"

namespace bergy::maintain {
namespace {

const Properties& known_options(const Properties& options) {
  // The last ones tune Spark's execution, and have no effect here.
  static const std::vector<std::string> kKnown{"target-file-size-bytes",
                                               "min-file-size-bytes",
                                               "max-file-size-bytes",
                                               "min-input-files",
                                               "rewrite-all",
                                               "max-file-group-size-bytes",
                                               "max-files-to-rewrite",
                                               "partial-progress.enabled",
                                               "partial-progress.max-commits",
                                               "partial-progress.max-failed-commits",
                                               "rewrite-job-order",
                                               "delete-file-threshold",
                                               "delete-ratio-threshold",
                                               "use-starting-sequence-number",
                                               "output-spec-id",
                                               "remove-dangling-deletes",
                                               "max-concurrent-file-group-rewrites",
                                               "compression-factor",
                                               "shuffle-partitions-per-file",
                                               "var-length-contribution",
                                               "max-output-size"};
  for (const auto& [key, value] : options) {
    if (std::ranges::count(kKnown, key) > 0) continue;
    const std::optional<std::string> closest = closest_name(key, kKnown);
    throw InvalidInputError(
        formatted("there is no option {}{}", key, closest ? "; did you mean " + *closest + "?" : ""));
  }
  return options;
}

int64_t share_of(int64_t bytes, double factor) {
  return static_cast<int64_t>(std::min(static_cast<double>(bytes) * factor, 9e18));
}

}  // namespace

GroupRules::GroupRules(const Properties& options, int64_t table_target_bytes)
    : target_bytes(integer_property(known_options(options), "target-file-size-bytes", table_target_bytes, 1)),
      min_bytes(integer_property(options, "min-file-size-bytes", share_of(target_bytes, 0.75))),
      max_bytes(integer_property(options, "max-file-size-bytes", share_of(target_bytes, 1.8))),
      min_input_files(integer_property(options, "min-input-files", 5, 1)),
      max_group_bytes(integer_property(options, "max-file-group-size-bytes", int64_t{100} << 30, 1)),
      max_files(integer_property(options, "max-files-to-rewrite", INT64_MAX, 1)),
      rewrites_all(bool_property(options, "rewrite-all", false)),
      max_commits(integer_property(options, "partial-progress.max-commits", 10, 1)),
      is_partial(bool_property(options, "partial-progress.enabled", false)),
      max_failed_commits(integer_property(options, "partial-progress.max-failed-commits", max_commits)),
      job_order(to_lower(string_property(options, "rewrite-job-order", "none"))) {
  if (!is_partial) max_commits = 1;
  if (min_bytes > target_bytes || max_bytes < target_bytes)
    throw InvalidInputError(
        "target-file-size-bytes must lie between min-file-size-bytes and max-file-size-bytes");
  if (!std::set<std::string>{"none", "bytes-asc", "bytes-desc", "files-asc", "files-desc"}.contains(
          job_order))
    throw InvalidInputError("rewrite-job-order must be none, bytes-asc, bytes-desc, files-asc or files-desc");
}

bool GroupRules::is_worth(int64_t files, int64_t bytes) const {
  return (files > 1 && (files >= min_input_files || bytes > target_bytes)) || bytes > max_bytes;
}

std::vector<const FileGroup*> commit_in_shares(
    std::vector<FileGroup>& groups, const GroupRules& rules,
    const std::function<void(std::span<const FileGroup>)>& commit) {
  if (rules.job_order != "none") {
    std::ranges::stable_sort(groups, {}, [&](const FileGroup& group) {
      return (rules.job_order.starts_with("bytes") ? group.bytes : std::ssize(group.tasks)) *
             (rules.job_order.ends_with("desc") ? -1 : 1);
    });
  }
  int64_t room = rules.max_files;
  for (FileGroup& group : groups) {
    group.tasks.resize(std::min(std::ssize(group.tasks), room));
    room -= std::ssize(group.tasks);
  }
  std::erase_if(groups, [](const FileGroup& group) { return group.tasks.empty(); });

  std::vector<const FileGroup*> failed;
  int64_t failures = 0;
  int64_t commits = 0;
  const auto rethrow_admitting_commits = [&] {
    if (commits == 0) throw;
    rethrow_with_context(formatted("the rewrite has made {}, and then failed", count_of(commits, "commit")));
  };
  const size_t per_commit = groups.empty() ? 1 : ((groups.size() - 1) / rules.max_commits) + 1;
  for (size_t first = 0; first < groups.size(); first += per_commit) {
    const auto share = std::span(groups).subspan(first, std::min(per_commit, groups.size() - first));
    try {
      commit(share);
      ++commits;
    } catch (const ConflictError& error) {
      if (!rules.is_partial || ++failures > rules.max_failed_commits) rethrow_admitting_commits();
      warn(error.what());
      for (const FileGroup& group : share) failed.push_back(&group);
    } catch (const Error&) {
      rethrow_admitting_commits();
    }
  }
  return failed;
}

}  // namespace bergy::maintain
