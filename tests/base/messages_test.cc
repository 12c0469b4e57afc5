// Options and tools in messages, as a front end spells them.
#include "bergy/engine/messages.h"

#include <gtest/gtest.h>

namespace bergy {
namespace {

std::string spelled(std::string_view message) {
  const auto option = [](const std::string& name, const std::string& value) {
    return "<" + name + "|" + value + ">";
  };
  return respell(message, {.option = option, .tool = [](const std::string& name) { return "run " + name; }});
}

TEST(Messages, NameOptionsAndToolsInTheCallersSpelling) {
  EXPECT_EQ(spelled("`tools.check` with `options.repair`, or `options.remember = 0`."),
            "run check with <repair|>, or <remember|0>.");
}

TEST(Messages, KeepAUsersValueWhole) {
  for (const std::string value : {"`", "a`b", "``", "`options.key`", " = "})
    EXPECT_EQ(spelled(option_in_message("null", value) + " reads it"), "<null|" + value + "> reads it");
}

TEST(Messages, LeaveOtherTextAlone) {
  for (const std::string text :
       {"no column `key`", "`options.`", "`options.Key`", "`options.a = 1", "`tools.a"})
    EXPECT_EQ(spelled(text), text);
}

}  // namespace
}  // namespace bergy
