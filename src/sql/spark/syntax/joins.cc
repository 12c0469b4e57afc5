// Spells out joins, so that DuckDB's grammar groups the tables after FROM as Spark's does.
#include <utility>

#include "sql/spark/syntax/respell.h"

namespace bergy::sql::spark {
namespace {

constexpr std::string_view kStartsJoin = "JOIN INNER LEFT RIGHT FULL CROSS NATURAL SEMI ANTI";
constexpr std::string_view kFollowsTables =
    "SELECT WHERE GROUP HAVING ORDER LIMIT OFFSET WINDOW UNION INTERSECT EXCEPT ;";

/// Its tokens have been respelt, so every word without quotes is a keyword.
class JoinSpeller {
 public:
  explicit JoinSpeller(Tokens tokens) : out_(tokens) {}

  Respelt run(Tokens tokens, bool in_tables) {
    copy(tokens, in_tables);
    return std::move(out_.result);
  }

 private:
  void copy(Tokens tokens, bool in_tables) {
    bool lacks_condition = false;
    const auto end_join = [&] {
      if (std::exchange(lacks_condition, false)) out_.add_words("ON true");
    };
    for (Cursor cursor(tokens); !cursor.at_end();) {
      const Tokens before = cursor.since(0);
      const Token& token = cursor.next();
      const auto follows = [&](std::string_view word) { return !before.empty() && before.back().is(word); };
      out_.at(token);
      if (token.is_any(kStartsJoin) || token.is_any(kFollowsTables) || token.is_any(", PIVOT UNPIVOT"))
        end_join();
      if (token.is(",") && in_tables) {
        // In Spark a comma binds as tightly as JOIN does.
        out_.add_words("CROSS JOIN");
        continue;
      }
      out_.add(token);
      if (token.opens()) copy_inside(cursor, follows("LATERAL"));
      if (token.is("FROM") && !follows("DISTINCT")) in_tables = true;
      if (token.is_any(kFollowsTables)) in_tables = false;
      if (token.is("JOIN")) lacks_condition = takes_condition(before);
      if (token.is_any("ON USING")) lacks_condition = false;
    }
    end_join();
  }

  /// Up to and with the closing bracket.
  void copy_inside(Cursor& cursor, bool is_lateral) {
    const size_t start = cursor.position();
    for (int depth = 0; !cursor.at_end() && (depth > 0 || !cursor.peek().closes());) {
      const Token& token = cursor.next();
      depth += (token.opens() ? 1 : 0) - (token.closes() ? 1 : 0);
    }
    if (is_lateral) out_.add_words("SELECT * FROM (");
    copy(cursor.since(start), false);
    if (is_lateral) {
      out_.add_words(") AS");
      out_.add_name(kLateralAlias);
    }
    if (cursor.at_end()) return;
    out_.at(cursor.peek());
    out_.add(cursor.next());
  }

  static bool takes_condition(Tokens before) {
    while (!before.empty() && before.back().is_any("INNER LEFT RIGHT FULL OUTER SEMI ANTI"))
      before = before.first(before.size() - 1);
    return before.empty() || !before.back().is_any("CROSS NATURAL");
  }

  TokenWriter out_;
};

}  // namespace

Respelt spell_out_joins(const Respelt& respelt, bool starts_with_table) {
  Respelt result = JoinSpeller(respelt.tokens).run(respelt.tokens, starts_with_table);
  for (size_t& origin : result.origins) origin = respelt.origins[origin];
  return result;
}

}  // namespace bergy::sql::spark
