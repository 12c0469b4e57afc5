#include "cli/completions.h"

#include <CLI/CLI.hpp>
#include <memory>
#include <string>
#include <vector>

#include "base/formatted.h"
#include "cli/output/console.h"

namespace bergy::cli {
namespace {

/// An option or an argument, as a shell needs to know it.
struct Completable {
  /// With their dashes; none for an argument.
  std::vector<std::string> names;
  std::string help;
  bool takes_value = false;
  bool is_file = false;
  bool is_folder = false;
  /// Separated by spaces.
  std::string choices;
};

struct CompletableCommand {
  /// Such as `bergy access grant`.
  std::string path;
  std::vector<Completable> options;
  /// The words that may come next, each with its help: commands, or the choices of an argument.
  std::vector<std::pair<std::string, std::string>> words;
  bool takes_files = false;
};

/// The name that the help gives a value says what it is: FILE, DIR, FOLDER, or choices such as `dmy|mdy`.
Completable completable(const CLI::Option& option) {
  Completable result{.help = option.get_description(), .takes_value = option.get_items_expected_max() > 0};
  for (const std::string& name : option.get_snames()) result.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) result.names.push_back("--" + name);
  const std::string& value = option.get_option_text();
  result.is_file = value == "FILE";
  result.is_folder = value == "DIR" || value == "FOLDER";
  if (value.find('|') != std::string::npos &&
      value.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.,|") == std::string::npos)
    result.choices = CLI::detail::find_and_replace(value, "|", " ");
  return result;
}

void gather_commands(const CLI::App& app, const std::string& path,
                     std::vector<CompletableCommand>& commands) {
  CompletableCommand command{.path = path};
  for (const CLI::Option* option : app.get_options()) {
    Completable found = completable(*option);
    if (!found.names.empty()) {
      command.options.push_back(std::move(found));
    } else if (!found.choices.empty()) {
      for (const std::string& choice : CLI::detail::split(found.choices, ' '))
        command.words.emplace_back(choice, found.help);
    } else if (option->get_name() == "FILE" || option->get_name() == "SOURCE") {
      command.takes_files = true;
    }
  }
  const std::vector<const CLI::App*> children = app.get_subcommands({});
  for (const CLI::App* child : children)
    command.words.emplace_back(child->get_name(), child->get_description());
  commands.push_back(std::move(command));
  for (const CLI::App* child : children) gather_commands(*child, path + " " + child->get_name(), commands);
}

/// In single quotes, in a way that all three shells read alike.
std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' || c == '\\' ? formatted("'\\{}'", c) : std::string(1, c);
  return word + "'";
}

std::string quoted_paths(const std::vector<CompletableCommand>& commands, const char* separator) {
  return CLI::detail::join(commands, [](const auto& command) { return shell_word(command.path); }, separator);
}

constexpr std::string_view kBashScript = R"sh(# Completions of bergy for bash.
_bergy() {{
  local current=$2 previous=$3 command=bergy word options='' words='' paths=''
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$command $word" in {}) command+=" $word" ;; esac
  done
  # bash splits --name=value into three words.
  [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  case "$command $previous" in
{}  esac
  [[ $current != -* ]] || words=$options
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  [[ -z $paths || $current == -* ]] || compopt -o "$paths"
}}
complete -F _bergy bergy
)sh";

std::string bash_script(const std::vector<CompletableCommand>& commands) {
  std::string cases;
  // Backwards, so that a command's pattern comes before its parent's.
  for (size_t index = commands.size(); index-- > 0;) {
    const CompletableCommand& command = commands[index];
    std::string names;
    for (const Completable& option : command.options) {
      for (const std::string& name : option.names) {
        names += name + " ";
        if (!option.takes_value) continue;
        const char* folders = option.is_folder ? "dirnames" : "";
        cases += formatted("    '{} {}') words='{}' paths='{}' ;;\n", command.path, name, option.choices,
                           option.is_file ? "default" : folders);
      }
    }
    const std::string words =
        CLI::detail::join(command.words, [](const auto& word) { return word.first; }, " ");
    cases += formatted("    '{} '*) options='{}' words='{}' paths='{}' ;;\n", command.path, names, words,
                       command.takes_files ? "default" : "");
  }
  return formatted(kBashScript, quoted_paths(commands, " | "), cases);
}

constexpr std::string_view kZshScript = R"sh(#compdef bergy
_bergy() {{
  local command=bergy
  while ((CURRENT > 2)); do
    case "$command $words[2]" in
      {}) command+=" $words[2]"; shift words; ((CURRENT--)) ;;
      *) break ;;
    esac
  done
  local -a choices
  case $command in
{}  esac
}}
if [[ $funcstack[1] == _bergy ]]; then _bergy "$@"; else compdef _bergy bergy; fi
)sh";

std::string zsh_option(const Completable& option, const std::string& name) {
  std::string help;
  for (const char c : option.help) help += c == ']' || c == '\\' ? formatted("\\{}", c) : std::string(1, c);
  if (!option.takes_value) return formatted("{}[{}]", name, help);
  std::string action = option.choices.empty() ? " " : "(" + option.choices + ")";
  if (option.is_file) action = "_files";
  if (option.is_folder) action = "_files -/";
  return formatted("*{}{}[{}]:value:{}", name, name.starts_with("--") ? "=" : "", help, action);
}

std::string zsh_script(const std::vector<CompletableCommand>& commands) {
  std::string cases;
  for (const CompletableCommand& command : commands) {
    cases += formatted("    '{}')\n      choices=(", command.path);
    for (const auto& [word, help] : command.words) cases += " " + shell_word(formatted("{}:{}", word, help));
    cases += " )\n      _arguments";
    for (const Completable& option : command.options) {
      for (const std::string& name : option.names)
        cases += " \\\n        " + shell_word(zsh_option(option, name));
    }
    const char* otherwise = command.takes_files ? "*:argument:_files" : "*:argument:()";
    cases += formatted(" \\\n        '{}' ;;\n",
                       command.words.empty() ? otherwise : "1:command:{_describe command choices}");
  }
  return formatted(kZshScript, quoted_paths(commands, " | "), cases);
}

constexpr std::string_view kFishScript = R"sh(# Completions of bergy for fish.
function __bergy_command_is
    set -l command bergy
    for word in (commandline -opc)[2..-1]
        contains -- "$command $word" {}; and set command "$command $word"
    end
    test "$command" = "$argv"
end
complete -c bergy -f
{})sh";

std::string fish_script(const std::vector<CompletableCommand>& commands) {
  std::string lines;
  for (const CompletableCommand& command : commands) {
    const std::string start = formatted("complete -c bergy -n '__bergy_command_is {}'", command.path);
    if (command.takes_files) lines += start + " -F\n";
    for (const auto& [word, help] : command.words)
      lines += formatted("{} -a {} -d {}\n", start, word, shell_word(help));
    for (const Completable& option : command.options) {
      lines += start;
      for (const std::string& name : option.names)
        lines += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (option.takes_value) lines += option.is_file ? " -r -F" : " -x";
      if (option.is_folder) lines += " -a '(__fish_complete_directories)'";
      if (!option.choices.empty()) lines += " -a " + shell_word(option.choices);
      lines += formatted(" -d {}\n", shell_word(option.help));
    }
  }
  return formatted(kFishScript, quoted_paths(commands, " "), lines);
}

constexpr const char* kCompletionExamples = R"(Examples:
  source <(bergy completions bash)    # in ~/.bashrc
  source <(bergy completions zsh)     # in ~/.zshrc, after compinit
  bergy completions fish > ~/.config/fish/completions/bergy.fish)";

}  // namespace

void add_completions(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("completions", "Print a script that completes commands in a shell");
  app.footer(kCompletionExamples)->group("Commands");
  const auto shell = std::make_shared<std::string>();
  app.add_option("SHELL", *shell, "The shell to complete in")
      ->required()
      ->option_text("bash|zsh|fish")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  app.callback([&program, shell] {
    std::vector<CompletableCommand> commands;
    gather_commands(program, program.get_name(), commands);
    if (*shell == "bash") print_result(bash_script(commands));
    if (*shell == "zsh") print_result(zsh_script(commands));
    if (*shell == "fish") print_result(fish_script(commands));
    throw CLI::Success();
  });
}

}  // namespace bergy::cli
