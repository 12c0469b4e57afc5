#include "cli/shell/line_editor.h"

#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cwchar>
#include <cwctype>
#include <filesystem>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "cli/interrupt.h"
#include "cli/output/console.h"
#include "cli/output/display.h"

namespace bergy::cli {
namespace {

constexpr int kHistorySize = 2000;
constexpr size_t kMostCandidatesShown = 100;
constexpr size_t kNone = std::wstring_view::npos;

// A key's function cannot call libedit's own, so it pushes a key that is bound to that.
constexpr const char* kAcceptKey = "\x18\x01";
constexpr const char* kOlderKey = "\x18\x02";
constexpr const char* kNewerKey = "\x18\x05";

size_t line_start(std::wstring_view text, size_t position) {
  const size_t line_end = text.substr(0, position).rfind(L'\n');
  return line_end == kNone ? 0 : line_end + 1;
}

std::wstring_view last_word(std::wstring_view text) {
  size_t start = text.size();
  while (start > 0 && (std::iswalnum(static_cast<wint_t>(text[start - 1])) != 0 || text[start - 1] == L'_' ||
                       text[start - 1] == L'.')) {
    --start;
  }
  return text.substr(start);
}

std::wstring common_prefix(const std::vector<std::string>& candidates) {
  std::wstring prefix = to_wide(candidates.front());
  for (const std::string& candidate : candidates) {
    const std::wstring wide = to_wide(candidate);
    prefix.erase(std::ranges::mismatch(prefix, wide).in1, prefix.end());
  }
  return prefix;
}

std::string list_candidates(const std::vector<std::string>& candidates) {
  const size_t shown = std::min(candidates.size(), kMostCandidatesShown);
  size_t width = 0;
  for (size_t i = 0; i < shown; ++i) width = std::max(width, candidates[i].size() + 2);
  const size_t columns = std::max<size_t>(1, terminal_width() / width);
  std::string text;
  for (size_t i = 0; i < shown; ++i) {
    text += formatted("{}{:{}}", i % columns == 0 ? "\n" : "", printable(candidates[i]), width);
  }
  return shown == candidates.size() ? text : formatted("{}\nand {} more", text, candidates.size() - shown);
}

/// Stands in for libedit's reader, which sleeps through a signal that came just before it began.
int read_character(EditLine* /*editor*/, wchar_t* character) {
  constexpr auto kInvalid = static_cast<size_t>(-1);
  constexpr auto kIncomplete = static_cast<size_t>(-2);
  std::mbstate_t state{};
  while (const std::optional<char> byte = read_typed_byte()) {
    size_t size = std::mbrtowc(character, &*byte, 1, &state);
    if (size == kInvalid) {  // What came before it is dropped, but it may begin a character itself.
      state = {};
      size = std::mbrtowc(character, &*byte, 1, &state);
    }
    if (size == kInvalid) state = {};
    if (size != kInvalid && size != kIncomplete) return 1;
  }
  return 0;
}

}  // namespace

class LineEditor::Impl {
 public:
  explicit Impl(Options options)
      : options_(std::move(options)),
        history_(history_init(), history_end),
        editor_(el_init("bergy", stdin, isatty(STDOUT_FILENO) != 0 ? stdout : stderr, stderr), el_end) {
    if (!history_ || !editor_) throw IoError("cannot start the line editor");
    load_history();
    el_set(editor(), EL_CLIENTDATA, this);
    el_set(editor(), EL_EDITOR, "emacs");
    el_set(editor(), EL_HIST, history, history_.get());
    el_set(editor(), EL_PROMPT, +[](EditLine* editor) { return of(editor).prompt_.data(); });
    el_wset(editor(), EL_GETCFN, read_character);
    bind_keys();
  }

  std::optional<std::string> read(const std::string& prompt) {
    prompt_ = prompt;
    el_resize(editor());
    int count = 0;
    const wchar_t* entry = el_wgets(editor(), &count);
    if (entry == nullptr) {
      const bool was_interrupted = is_interrupted();
      el_reset(editor());
      print_note(was_interrupted ? "^C" : "");
      return was_interrupted ? std::optional<std::string>("") : std::nullopt;
    }
    std::string text(trim(to_narrow(entry)));
    if (!text.empty()) remember(text);
    return text;
  }

 private:
  using KeyFunction = unsigned char (Impl::*)();

  EditLine* editor() const { return editor_.get(); }

  static Impl& of(EditLine* editor) {
    void* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return *static_cast<Impl*>(self);
  }

  template <KeyFunction function>
  void bind(const wchar_t* name, std::initializer_list<const wchar_t*> keys) {
    el_wset(
        editor(), EL_ADDFN, name, name, +[](EditLine* editor, wint_t) -> unsigned char {
          // No exception may pass through libedit.
          try {
            return (of(editor).*function)();
          } catch (const std::exception&) {
            return CC_ERROR;
          }
        });
    for (const wchar_t* key : keys) el_wset(editor(), EL_BIND, key, name, nullptr);
  }

  void bind_keys() {
    for (const auto& [key, function] : {std::pair{kAcceptKey, "ed-newline"},
                                        {kOlderKey, "ed-prev-history"},
                                        {kNewerKey, "ed-next-history"},
                                        {"^R", "em-inc-search-prev"},
                                        {"^W", "ed-delete-prev-word"},
                                        {"\\e[3~", "ed-delete-next-char"},
                                        {"\\e[1;5C", "em-next-word"},
                                        {"\\e[1;5D", "ed-prev-word"}}) {
      el_set(editor(), EL_BIND, key, function, nullptr);
    }
    bind<&Impl::enter>(L"bergy-enter", {L"^M", L"^J"});
    bind<&Impl::complete>(L"bergy-complete", {L"^I"});
    bind<&Impl::up>(L"bergy-up", {L"\\e[A", L"\\eOA"});
    bind<&Impl::down>(L"bergy-down", {L"\\e[B", L"\\eOB"});
  }

  std::wstring_view text() const {
    const LineInfoW* line = el_wline(editor());
    return {line->buffer, line->lastchar};
  }

  size_t cursor() const {
    const LineInfoW* line = el_wline(editor());
    return static_cast<size_t>(line->cursor - line->buffer);
  }

  unsigned char push(const char* key) {
    el_push(editor(), key);
    return CC_NORM;
  }

  unsigned char insert(const std::wstring& inserted) {
    return el_winsertstr(editor(), inserted.c_str()) == 0 ? CC_REFRESH : CC_ERROR;
  }

  unsigned char enter() { return options_.is_complete(to_narrow(text())) ? push(kAcceptKey) : insert(L"\n"); }

  /// Goes to the cursor's column in the line that starts at `start`.
  unsigned char move_to_line(size_t start) {
    const size_t end = std::min(text().find(L'\n', start), text().size());
    const size_t target = std::min(start + cursor() - line_start(text(), cursor()), end);
    el_cursor(editor(), static_cast<int>(target) - static_cast<int>(cursor()));
    return CC_CURSOR;
  }

  unsigned char up() {
    const size_t start = line_start(text(), cursor());
    return start == 0 ? push(kOlderKey) : move_to_line(line_start(text(), start - 1));
  }

  unsigned char down() {
    const size_t end = text().find(L'\n', cursor());
    return end == kNone ? push(kNewerKey) : move_to_line(end + 1);
  }

  unsigned char complete() {
    const std::wstring_view before = text().substr(0, cursor());
    const std::wstring_view word = last_word(before);
    // A tab in pasted text, or one that indents a line, is only a tab.
    const bool indents = before.find_first_not_of(L" \t", line_start(before, before.size())) == kNone;
    if (indents || has_pending_input()) return insert(L"\t");

    const std::vector<std::string> candidates = options_.complete(to_narrow(before), to_narrow(word));
    if (candidates.empty()) return CC_REFRESH_BEEP;
    const std::wstring prefix = common_prefix(candidates);
    if (candidates.size() == 1 || prefix.size() > word.size()) {
      el_wdeletestr(editor(), static_cast<int>(word.size()));
      return insert(prefix);
    }
    // Blank lines stand in for those of the entry, which libedit clears before it draws them again.
    const auto lines_below = static_cast<size_t>(std::ranges::count(text().substr(cursor()), L'\n'));
    const auto lines = static_cast<size_t>(std::ranges::count(text(), L'\n'));
    print_note(std::string(lines_below, '\n') + list_candidates(candidates) + std::string(lines, '\n'));
    return CC_REDISPLAY;
  }

  static bool has_pending_input() {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    return poll(&input, 1, 0) > 0;
  }

  void load_history() {
    HistEvent event;
    history(history_.get(), &event, H_SETSIZE, kHistorySize);
    history(history_.get(), &event, H_SETUNIQUE, 1);
    if (options_.history_path.empty()) return;
    // A shell works without its history, so no failure here is reported.
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(options_.history_path).parent_path(), ignored);
    history(history_.get(), &event, H_LOAD, options_.history_path.c_str());
  }

  void remember(const std::string& text) {
    HistEvent event;
    history(history_.get(), &event, H_ENTER, text.c_str());
    if (!options_.history_path.empty())
      history(history_.get(), &event, H_SAVE, options_.history_path.c_str());
  }

  Options options_;
  std::unique_ptr<History, void (*)(History*)> history_;
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_;
  std::string prompt_;
};

LineEditor::LineEditor(Options options) : impl_(std::make_unique<Impl>(std::move(options))) {}

LineEditor::~LineEditor() = default;

std::optional<std::string> LineEditor::read(const std::string& prompt) { return impl_->read(prompt); }

}  // namespace bergy::cli
