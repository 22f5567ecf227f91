#include <clockrace/io/model/bionetgen_formula.hpp>

#include <clockrace/io/model/text.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace clockrace::bionetgen {
namespace {

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::size_t name_length(std::string_view text) {
  return static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), is_name_character) - text.begin());
}

}  // namespace

std::string take_name(std::string_view& line) { return std::string(take_word(line, " \t=(")); }

Translator::Translator(const Blocks& blocks, ImportedNames& names, ModelDescription& model)
    : names_(names), model_(model) {
  std::set<std::string> constant, varying;
  const std::vector<std::string> parameters = declared(blocks.parameters, constant);
  const std::vector<std::string> groups = declared(blocks.groups, varying);
  std::set<std::string> taken = constant;
  taken.insert(varying.begin(), varying.end());
  const std::vector<std::string> functions = declared(blocks.functions, taken);
  for (const std::string& name : parameters)
    meanings_.emplace(name, Meaning{varying.contains(name) ? names_.fresh(name) : names_.of(name), false});
  for (const auto* list : {&groups, &functions})
    for (const std::string& name : *list) meanings_.emplace(name, Meaning{names_.of(name), true});
}

std::vector<std::string> Translator::declared(const std::vector<Line>& lines, std::set<std::string>& taken) {
  std::vector<std::string> all;
  for (const Line& line : lines) {
    line_ = line.number;
    std::string_view rest = line.text;
    const std::string& name = all.emplace_back(take_name(rest));
    if (name.empty() || is_digit(name[0]) || name_length(name) < name.size())
      fail(fmt::format("'{}' is not a name", name));
    if (!taken.insert(name).second) fail(fmt::format("'{}' is defined twice", name));
    names_.reserve(name);
  }
  return all;
}

Translation Translator::translate(std::string_view source, const Line& line) {
  rest_ = source;
  line_ = line.number;
  result_ = {};
  result_.text = expression(0);
  if (!rest_.empty()) fail(fmt::format("unexpected '{}'", rest_[0]));
  if (result_.text.empty()) fail("a value is missing");
  read_.insert(result_.parameters.begin(), result_.parameters.end());
  return result_;
}

std::set<std::string> Translator::parameters_in(std::string_view text) const {
  std::set<std::string> found;
  while (!text.empty()) {
    const std::size_t length = name_length(text);
    const auto known = meanings_.find(std::string(text.substr(0, length)));
    if (known != meanings_.end() && !known->second.varies) found.insert(known->second.name);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return found;
}

std::string Translator::take(std::size_t size) {
  std::string taken(rest_.substr(0, size));
  rest_.remove_prefix(size);
  return taken;
}

bool Translator::skip(std::string_view text) {
  rest_ = trim(rest_);
  if (!rest_.starts_with(text)) return false;
  rest_ = trim(rest_.substr(text.size()));
  return true;
}

// Consumes up to a comma or a closing parenthesis. Operators bind alike in both languages, so no tree is needed.
std::string Translator::expression(int depth) {
  if (depth > deepest_formula) fail(fmt::format("a formula is nested more than {} deep", deepest_formula));
  std::string out;
  for (rest_ = trim(rest_); !rest_.empty() && rest_[0] != ',' && rest_[0] != ')'; rest_ = trim(rest_)) {
    if (!out.empty()) out += ' ';
    out += token(depth);
    if (out.size() > longest_formula) fail("a formula is longer than 1 MiB");
  }
  return out;
}

std::string Translator::token(int depth) {
  if (is_digit(rest_[0]) || rest_[0] == '.') return number();
  if (skip("tfun(")) return table_function(depth);
  if (is_name_character(rest_[0])) {
    const std::string name = take(name_length(rest_));
    const std::vector<std::string> given = arguments(depth);
    return given.empty() ? variable(name) : call(name, given);
  }
  if (rest_[0] == '(') {
    const std::vector<std::string> inner = arguments(depth);
    if (inner.size() != 1) fail("parentheses must hold one expression");
    return "(" + inner[0] + ")";
  }
  static constexpr std::pair<std::string_view, std::string_view> operators[] = {
      {"&&", "and"}, {"||", "or"}, {"**", "^"}, {"~=", "!="}, {"!=", "!="}, {"==", "=="}, {"<=", "<="}, {">=", ">="}};
  for (const auto& [theirs, ours] : operators)
    if (skip(theirs)) return std::string(ours);
  if (std::string_view("+-*/^<>").find(rest_[0]) == std::string_view::npos)
    fail(fmt::format("'{}' is not supported in a formula", take_word(rest_)));
  return take(1);
}

std::string Translator::number() {
  double value = 0;
  const auto [end, fault] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  if (fault != std::errc()) fail(fmt::format("'{}' is not a number", take_word(rest_)));
  take(static_cast<std::size_t>(end - rest_.data()));
  return expression_of(value);
}

std::vector<std::string> Translator::arguments(int depth) {
  std::vector<std::string> all;
  if (!skip("(")) return all;
  all.push_back(expression(depth + 1));
  while (skip(",")) all.push_back(expression(depth + 1));
  if (!skip(")")) fail("a ')' is missing");
  if (all.size() == 1 && all[0].empty()) all.clear();
  return all;
}

std::string Translator::call(const std::string& name, const std::vector<std::string>& arguments) const {
  if (name == "sum") return fmt::format("(({}))", fmt::join(arguments, ") + ("));
  if (name == "avg") return fmt::format("({} / {})", call("sum", arguments), arguments.size());
  if (const auto written = function_call(name, arguments)) return *written;
  fail(fmt::format("the function '{}' of {} argument(s) is not supported{}", name, arguments.size(),
                   name == "log" ? "; write ln or log10" : ""));
}

std::string Translator::variable(const std::string& name) {
  if (const auto known = meanings_.find(name); known != meanings_.end()) {
    result_.varies |= known->second.varies;
    if (!known->second.varies) result_.parameters.insert(known->second.name);
    return known->second.name;
  }
  if (name == "_pi") return "pi";
  if (name == "_e") return "exp(1)";
  if (name == "time") {
    result_.varies = true;
    return "t";
  }
  std::vector<std::string> known;
  for (const auto& entry : meanings_) known.push_back(entry.first);
  fail(fmt::format("unknown name '{}'{}", name, suggestion(name, known)));
}

// "[1, 2, 3],"
std::string Translator::number_list() {
  const std::size_t end = rest_.find(']');
  if (!rest_.starts_with('[') || end == std::string_view::npos)
    fail("`tfun` needs its points in two lists, as in tfun([0,1],[5,7],time); it cannot read them from a file");
  std::vector<std::string> numbers;
  for (const std::string_view word : split(rest_.substr(1, end - 1), ", \t")) {
    const std::optional<double> value = parse_number(word);
    if (!value) fail(fmt::format("'{}' is not a number", word));
    numbers.push_back(expression_of(*value));
  }
  take(end + 1);
  if (!skip(",")) fail("`tfun` needs two lists of points, and then its argument");
  return fmt::format("[{}]", fmt::join(numbers, ", "));
}

// The rest of tfun([x...], [y...], argument, method=>"step"). There, `t` is the time too.
std::string Translator::table_function(int depth) {
  const Source source{model_.file, line_};
  SeriesDescription series{{names_.fresh(fmt::format("tfun_{}", model_.series.size() + 1)), source}};
  series.times = {number_list(), source};
  series.values = {number_list(), source};
  const bool in_time = rest_.substr(0, name_length(rest_)) == "t" && skip("t");
  result_.varies |= in_time;
  const std::string argument = in_time ? "t" : expression(depth + 1);
  const bool has_method = skip(","), steps = has_method && skip("method=>\"step\"");
  if (has_method && !steps && !skip("method=>\"linear\"")) fail(R"(the method of `tfun` is "linear" or "step")");
  if (!skip(")")) fail("a ')' is missing");
  series.interpolate = steps ? "step" : "linear";
  return fmt::format("{}({})", model_.series.emplace_back(std::move(series)).name.text, argument);
}

}  // namespace clockrace::bionetgen
