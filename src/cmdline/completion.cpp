// Generates the shell scripts that complete commands, options and option values.

#include <map>

#include "base/format.h"
#include "base/text.h"
#include "cmdline/help.h"

namespace warpmeter::cmdline {
namespace {

// This leaves file names to the shell, so it also works under zsh's bashcompinit.
constexpr std::string_view bash_function = R"(_warpmeter() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} command='' words=''
  ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}
  if ((COMP_CWORD > 2)) && [[ -n $(_warpmeter_words "$command ${COMP_WORDS[2]} -") ]]; then
    command+=" ${COMP_WORDS[2]}"
  fi
  # bash makes three words of --name=value.
  [[ $word == = ]] && word=''
  [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}
  if [[ $word == -* ]]; then
    words=$(_warpmeter_words "$command -")
  elif [[ $before == -* ]]; then
    words=$(_warpmeter_words "$command $before")
  elif ((COMP_CWORD <= 2)); then
    words=$(_warpmeter_words "$command")
  fi
  local done=${word%"${word##*,}"}
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -P "$done" -W "$words" -- "${word##*,}"))
}
complete -o default -F _warpmeter warpmeter)";

std::vector<std::string> names_of(const Help::Option& option) {
  const auto names = split(option.names, ',');
  return {names.begin(), names.end()};
}

// Splits "nsys profile" into "nsys" and "profile", and "run" into "" and "run".
std::pair<std::string, std::string> parent_and_word(const std::string& name) {
  const std::size_t space = name.find(' ');
  if (space == std::string::npos) return {"", name};
  return {name.substr(0, space), name.substr(space + 1)};
}

// Returns the first sentence of `help`, quoted for fish.
std::string fish_description(std::string_view help) {
  std::string text(trim(help.substr(0, help.find(". ")), "."));
  std::erase(text, '\\');
  return shell_quote(text);
}

}  // namespace

void write_bash_completion(const terminal::Terminal& out, std::span<const CommandHelp> commands) {
  std::map<std::string, std::vector<std::string>> words;  // keyed by the preceding words
  words[" -"] = {"--help", "--version"};
  for (const CommandHelp& command : commands) {
    const auto [parent, word] = parent_and_word(command.name);
    words[parent].push_back(word);
    for (const Help::Option& option : command.options) {
      for (const std::string& name : names_of(option)) {
        words[command.name + " -"].push_back(name);
        if (!option.choices.empty()) words[command.name + " " + name] = option.choices;
      }
    }
  }
  out.line("_warpmeter_words() {\n  case $1 in");
  for (const auto& [before, after] : words)
    out.line(sformat("  '{}') printf %s '{}' ;;", before, join(after, " ")));
  out.line("  esac\n}");
  out.line(bash_function);
}

void write_zsh_completion(const terminal::Terminal& out, std::span<const CommandHelp> commands) {
  out.line("(($+functions[compdef])) || { autoload -Uz compinit && compinit; }");
  out.line("autoload -Uz bashcompinit && bashcompinit");
  write_bash_completion(out, commands);
}

void write_fish_completion(const terminal::Terminal& out, std::span<const CommandHelp> commands) {
  out.line(
      "function __warpmeter_in\n"
      "    set -l words (commandline -opc)\n"
      "    string match -q -- \"$argv *\" \"$words[2..3] \"\n"
      "end\n"
      "function __warpmeter_after\n"
      "    set -l words (commandline -opc)\n"
      "    test \"$words[2..-1]\" = \"$argv\"\n"
      "end");
  for (const CommandHelp& command : commands) {
    const auto [parent, word] = parent_and_word(command.name);
    out.line(sformat("complete -c warpmeter -f -n '__warpmeter_after {}' -a {} -d {}", parent, word,
                     fish_description(command.summary)));
    for (const Help::Option& option : command.options) {
      std::string line = sformat("complete -c warpmeter -n '__warpmeter_in {}'", command.name);
      for (const std::string& name : names_of(option))
        line += sformat(" -{} {}", name.starts_with("--") ? 'l' : 's', trim(name, "-"));
      if (!option.placeholder.empty()) line += " -r";
      if (!option.choices.empty()) line += sformat(" -f -a '{}'", join(option.choices, " "));
      out.line(sformat("{} -d {}", line, fish_description(option.description)));
    }
  }
}

}  // namespace warpmeter::cmdline
