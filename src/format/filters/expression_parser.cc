// Reads a filter written as SQL text into an Expression.
#include <algorithm>
#include <array>

#include "base/cursor.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/value_text.h"
#include "format/filters/expression_node.h"

namespace bergy {
namespace {

constexpr int kMaxDepth = 200;

struct Comparison {
  std::string_view symbol;
  Op op;
  Op mirrored;
};

// Longer symbols first, so that `<=` is not read as `<`.
constexpr auto kComparisons = std::to_array<Comparison>({{"==", Op::kIn, Op::kIn},
                                                         {"<>", Op::kNotIn, Op::kNotIn},
                                                         {"!=", Op::kNotIn, Op::kNotIn},
                                                         {"<=", Op::kLessEqual, Op::kGreaterEqual},
                                                         {">=", Op::kGreaterEqual, Op::kLessEqual},
                                                         {"=", Op::kIn, Op::kIn},
                                                         {"<", Op::kLess, Op::kGreater},
                                                         {">", Op::kGreater, Op::kLess}});

bool is_word_character(char c) { return is_digit(c) || is_letter(c) || c == '_' || (c & 0x80) != 0; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Expression parse() {
    Expression expression = disjunction();
    if (!rest().empty()) fail("AND, OR or the end");
    return expression;
  }

 private:
  Expression disjunction() {
    std::vector<Expression> operands = {conjunction()};
    while (take_word("or")) operands.push_back(conjunction());
    return make_junction(Op::kOr, operands);
  }

  Expression conjunction() {
    std::vector<Expression> operands = {unary()};
    while (take_word("and")) operands.push_back(unary());
    return make_junction(Op::kAnd, operands);
  }

  Expression unary() {
    if (++depth_ > kMaxDepth) {
      throw InvalidInputError(formatted("a filter may nest at most {} levels deep", kMaxDepth));
    }
    Expression expression;
    if (take_word("not")) {
      expression = !unary();
    } else if (take("(")) {
      expression = disjunction();
      expect(")");
    } else {
      expression = test();
    }
    --depth_;
    return expression;
  }

  Expression test() {
    if (std::optional<Value> left = take_literal()) {
      if (const Comparison* comparison = take_comparison())
        return make_test(comparison->mirrored, column(), {*left});
      if (!left->is_bool()) fail("a comparison");
      return left->as_bool() ? Expression() : !Expression();
    }
    const std::string name = column();
    if (const Comparison* comparison = take_comparison()) return make_test(comparison->op, name, {literal()});
    const bool is = take_word("is");
    const bool negated = take_word("not");
    if (!is && !negated && !starts_named_test()) return col(name) == true;
    const Expression positive = is ? is_test(col(name)) : named_test(col(name));
    return negated ? !positive : positive;
  }

  Expression is_test(const Column& column) {
    if (take_word("null")) return column.is_null();
    if (take_word("nan")) return column.is_nan();
    if (take_word("true")) return column == true && !column.is_null();
    if (take_word("false")) return column == false && !column.is_null();
    fail("NULL, NAN, TRUE or FALSE");
  }

  bool starts_named_test() { return at_word("in") || at_word("like") || at_word("between"); }

  Expression named_test(const Column& column) {
    if (take_word("like")) return like(column);
    if (take_word("between")) {
      const Expression from = column >= literal();
      if (!take_word("and")) fail("AND");
      return from && column <= literal();
    }
    if (!take_word("in")) fail("IN, LIKE or BETWEEN");
    expect("(");
    std::vector<Value> values = {literal()};
    while (take(",")) values.push_back(literal());
    expect(")");
    return column.is_in(std::move(values));
  }

  Expression like(const Column& column) {
    if (!rest().starts_with('\'')) fail("a pattern in quotes");
    const std::string pattern = quoted();
    std::string prefix;
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] == '%' && i + 1 == pattern.size()) return column.starts_with(prefix);
      if (pattern[i] == '%' || pattern[i] == '_') {
        throw UnsupportedError(formatted(
            "LIKE '{}': a filter takes only a % at the end. Write \\% or \\_ for the character itself",
            pattern));
      }
      if (pattern[i] == '\\' && i + 1 < pattern.size()) ++i;
      prefix += pattern[i];
    }
    return column == prefix;
  }

  std::string column() {
    std::vector<std::string> parts;
    do {
      const bool is_quoted = rest().starts_with('"') || rest().starts_with('`');
      parts.push_back(is_quoted ? quoted() : std::string(take_while(is_word_character)));
      if (parts.back().empty()) fail("a column name");
    } while (take("."));
    return join(parts, ".");
  }

  Value literal() {
    if (rest().starts_with('"')) return quoted();  // Where no column can stand, Spark's strings are welcome.
    std::optional<Value> value = take_literal();
    if (!value) fail("a value; text needs single quotes");
    return *value;
  }

  std::optional<Value> take_literal() {
    if (take_word("true")) return Value(true);
    if (take_word("false")) return Value(false);
    if (take_word("null")) return Value();
    const std::string_view next = rest();
    if (next.starts_with('\'')) return Value(quoted());
    if (!next.empty() && (is_digit(next[0]) || next[0] == '-' || next[0] == '+' || next[0] == '.'))
      return number();

    const size_t start = position_;
    const std::string word = to_lower(take_while(is_word_character));
    if (rest().starts_with('\'')) {
      if (word == "x") return parse_value(quoted(), types::binary());
      // The column's type decides how the text is read.
      if (word == "date" || word == "time" || word.starts_with("timestamp") || word == "uuid")
        return Value(quoted());
    }
    position_ = start;
    return std::nullopt;
  }

  // Also takes a date or a timestamp without quotes. A whole number is a decimal, since an integer would pass
  // for a count of days, and `day < 20260302` would match every row.
  Value number() {
    const std::string text(take_while(
        [](char c) { return is_word_character(c) || c == '.' || c == '-' || c == '+' || c == ':'; }));
    if (text.find_first_of("eE") != std::string::npos) return parse_value(text, types::float64());
    if (const std::optional<Decimal> decimal = parse_decimal(text)) return *decimal;
    if (std::ranges::count(text, '-') >= 2) return text;
    return parse_value(text, types::float64());
  }

  std::string quoted() {
    const char quote = rest()[0];
    std::string text;
    for (size_t i = position_ + 1; i < text_.size(); ++i) {
      if (text_[i] == quote && (++i == text_.size() || text_[i] != quote)) {
        position_ = i;
        return text;
      }
      text += text_[i];
    }
    fail("a closing quote");
  }

  const Comparison* take_comparison() {
    const auto* const found = std::ranges::find_if(
        kComparisons, [&](const Comparison& comparison) { return take(comparison.symbol); });
    return found == kComparisons.end() ? nullptr : found;
  }

  std::string_view rest() {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    return text_.substr(position_);
  }

  std::string_view take_while(bool (*belongs)(char)) {
    const std::string_view next = rest();
    const size_t size = std::ranges::find_if_not(next, belongs) - next.begin();
    position_ += size;
    return next.substr(0, size);
  }

  bool take(std::string_view symbol) {
    const bool found = rest().starts_with(symbol);
    if (found) position_ += symbol.size();
    return found;
  }

  bool at_word(std::string_view word) {
    const std::string_view next = rest();
    return equals_ignoring_case(next.substr(0, word.size()), word) &&
           (next.size() == word.size() || !is_word_character(next[word.size()]));
  }

  bool take_word(std::string_view word) {
    const bool found = at_word(word);
    if (found) position_ += word.size();
    return found;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) fail(formatted("'{}'", symbol));
  }

  [[noreturn]] void fail(std::string_view expected) {
    const std::string where = rest().empty() ? "the end" : formatted("\"{}\"", utf8_prefix(rest(), 30));
    throw InvalidInputError(formatted("cannot read the filter \"{}\": at {}, expected {}",
                                      utf8_prefix(text_, 200), where, expected));
  }

  std::string_view text_;
  size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace

Expression::Expression(const std::string& text) : Expression(Parser(text).parse()) {}

}  // namespace bergy
