#include "sql/binding/query_progress.h"

#include <duckdb/main/client_config.hpp>

#include <algorithm>

#include "sql/results/partial.h"

namespace bergy::sql {
namespace {

class ProgressRelay final : public duckdb::ProgressBarDisplay {
 public:
  explicit ProgressRelay(decltype(SessionOptions::progress) progress) : progress_(std::move(progress)) {}

  void Update(double percentage) override {
    const auto done = static_cast<int64_t>(percentage * kSteps / 100);
    progress_(std::string(kQueryStage), std::clamp<int64_t>(done, 0, kSteps - 1), kSteps);
  }
  void Finish() override { progress_(std::string(kQueryStage), kSteps, kSteps); }

 private:
  static constexpr int64_t kSteps = 1000;
  decltype(SessionOptions::progress) progress_;
};

}  // namespace

void report_query_progress(duckdb::ClientContext& context, decltype(SessionOptions::progress) progress) {
  if (!progress) return;
  duckdb::ClientConfig& config = duckdb::ClientConfig::GetConfig(context);
  config.enable_progress_bar = true;
  config.wait_time = 500;
  config.display_create_func = [progress =
                                    std::move(progress)]() -> duckdb::unique_ptr<duckdb::ProgressBarDisplay> {
    return duckdb::make_uniq<ProgressRelay>(progress);
  };
}

}  // namespace bergy::sql
