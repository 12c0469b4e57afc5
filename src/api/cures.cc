// Runs the cures of bergy/tools/cures.h as jobs of the maintain layer.
#include "bergy/tools/cures.h"

#include "api/jobs.h"
#include "base/formatted.h"
#include "maintain/cures/equality_deletes.h"
#include "maintain/cures/overlaps.h"
#include "maintain/cures/small_files.h"
#include "maintain/cures/stale_statistics.h"

namespace bergy {
namespace {

template <typename Cure>
auto run_cure(Table& table, const Expression& where, const Resources& resources, const Cure& cure) {
  return api::run_job(table, resources, [&](const maintain::Job& job) {
    maintain::Survey survey(job, table::inherited_policies(*job.catalog, job.name));
    survey.confine_to(where);
    return cure(survey);
  });
}

}  // namespace

RewriteResult convert_equality_deletes(Table& table, const Expression& where, const Resources& resources) {
  RewriteResult total;
  for (bool has_more = true; has_more;) {
    const RewriteResult part = run_cure(table, where, resources, [&](maintain::Survey& survey) {
      const maintain::Conversion conversion = maintain::plan_conversion(survey);
      has_more = conversion.is_partial;
      return maintain::convert(survey, conversion);
    });
    total.rewritten_files += part.rewritten_files;
    total.rewritten_bytes += part.rewritten_bytes;
    total.added_files += part.added_files;
    total.added_bytes += part.added_bytes;
  }
  return total;
}

RewriteResult merge_small_files(Table& table, const Expression& where, const Resources& resources) {
  return run_cure(table, where, resources, [](maintain::Survey& survey) {
    // Whoever asks has decided that it is time.
    MergeRules rules = maintain::merge_rules_of(survey);
    rules.fewest_files = 2;
    rules.fewest_deleted_rows = 1;
    return maintain::merge_files(survey, pick_files_to_merge(survey.metadata(), survey.tasks(), rules));
  });
}

RewriteResult sort_overlapping_files(Table& table, const std::string& sort_order, const Expression& where,
                                     const Resources& resources) {
  return run_cure(table, where, resources, [&](maintain::Survey& survey) {
    if (!sort_order.empty()) survey.policy.sort_order = sort_order;
    if (!maintain::leading_sort_field(survey)) {
      throw InvalidInputError(
          formatted("cannot tell which files of {} overlap: that needs a sort_order that differs within a "
                    "partition, and "
                    "does not begin with a Z-order, a bucket or a UUID",
                    survey.table.name));
    }
    return maintain::sort_clusters(survey, maintain::find_clusters(survey));
  });
}

std::vector<std::string> refresh_statistics(Table& table, const Resources& resources) {
  return run_cure(table, {}, resources, [](maintain::Survey& survey) {
    return maintain::refresh(survey.job, maintain::find_stale_statistics(survey));
  });
}

}  // namespace bergy
