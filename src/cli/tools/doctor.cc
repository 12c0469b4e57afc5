// Runs `bergy doctor`: tries a catalog step by step, and prints how each step went.
#include "bergy/tools/doctor.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/tools/workbench.h"

namespace bergy::cli {
namespace {

const char* outcome_of(const DoctorStep& step) {
  constexpr std::array kWords = {"ok", "warning", "failed", "skipped"};
  return kWords.at(static_cast<size_t>(step.outcome));
}

void print_step(const DoctorStep& step) {
  print_line(formatted("{:<8}{:<10}{}", outcome_of(step), step.name, with_flags(step.detail)));
  if (!step.advice.empty()) print_line(formatted("{:<18}To mend it: {}", "", with_flags(step.advice)));
}

void print_step_as_json(const DoctorStep& step) {
  JsonWriter out;
  out.begin_object().key("step").string(step.name).key("outcome").string(outcome_of(step));
  out.key("detail").string(with_flags(is_valid_utf8(step.detail) ? step.detail : printable(step.detail)));
  print_result(out.key("advice").string(with_flags(step.advice)).end_object().finish() + '\n');
}

}  // namespace

int run_doctor(const ToolFlags& flags) {
  DoctorOptions options;
  if (!flags.table.empty()) options.table = parse_table_name(flags.table);
  if (!flags.to.empty()) options.write_in = Namespace(flags.to);
  const InterruptScope interrupts;
  const std::vector<DoctorStep> steps =
      diagnose_catalog(catalog_options(flags.catalog), options, flags.json ? print_step_as_json : print_step);
  return std::ranges::count(steps, DoctorStep::Outcome::kFailed, &DoctorStep::outcome) > 0 ? kExitFailure : 0;
}

}  // namespace bergy::cli
