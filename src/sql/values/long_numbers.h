// Numbers that have more digits than a DOUBLE keeps.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace bergy::sql {

/// Whether the text is what a program could have printed for that double, to as many digits as it has.
bool is_spelling_of(double value, std::string_view text);

/// Finds such fractions in JSON, which it is given in pieces of any size. Safe to share between threads.
class LongNumbers {
 public:
  /// Makes one that follows any of these keys an InvalidInputError, also if it has been met already.
  /// The empty key stands for all.
  void refuse_under(const std::set<std::string>& keys, const std::string& file);
  void add(std::string_view json);

 private:
  void end_number();
  void throw_if_refused() const;

  std::mutex mutex_;
  std::set<std::string> refused_keys_;
  std::string file_;
  std::map<std::string, std::string> first_under_key_;

  bool is_in_string_ = false;
  bool is_escaped_ = false;
  std::string string_;
  std::string key_;
  std::string number_;
};

}  // namespace bergy::sql
