#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "fuzz/fuzzer.h"
#include "fuzz/mutator.h"
#include "support/temp_dir.h"

namespace bergy::fuzz {
namespace {

TEST(Fuzzers, AcceptTheirSeeds) {
  for (const Fuzzer& fuzzer : all_fuzzers()) {
    const Inputs seeds = fuzzer.seeds();
    EXPECT_FALSE(seeds.empty()) << fuzzer.name;
    for (size_t i = 0; i < seeds.size(); ++i)
      EXPECT_NO_THROW(fuzzer.parse(seeds[i])) << fuzzer.name << " seed " << i;
  }
}

TEST(Fuzzers, SurviveTheirSavedInputs) {
  const std::vector<Fuzzer> fuzzers = all_fuzzers();
  for (const auto& folder : std::filesystem::directory_iterator("tests/fuzz/inputs")) {
    const auto fuzzer = std::ranges::find(fuzzers, folder.path().filename().string(), &Fuzzer::name);
    ASSERT_NE(fuzzer, fuzzers.end()) << folder.path();
    for (const auto& file : std::filesystem::directory_iterator(folder))
      EXPECT_NO_THROW(fuzzer->run(test::read_file(file.path()))) << file.path();
  }
}

TEST(Fuzzers, SurviveMutatedSeeds) {
  constexpr uint32_t kMutations = 2000;
  for (const Fuzzer& fuzzer : all_fuzzers()) {
    const Inputs seeds = fuzzer.seeds();
    const Mutator mutator(seeds);
    for (uint32_t i = 0; i < kMutations; ++i) {
      const std::string input = mutator.mutate(seeds[i % seeds.size()], i);
      ASSERT_NO_THROW(fuzzer.run(input)) << fuzzer.name << ": " << testing::PrintToString(input);
    }
  }
}

}  // namespace
}  // namespace bergy::fuzz
