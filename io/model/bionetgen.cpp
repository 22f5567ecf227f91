// Reads a BioNetGen .net file. Reactions of one shape become one transition family, over a relation that lists them.
#include <clockrace/io/model/bionetgen_blocks.hpp>
#include <clockrace/io/model/imported.hpp>
#include <clockrace/io/model/text.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <tuple>

namespace clockrace {
namespace bionetgen {
namespace {

constexpr std::size_t most_species_on_a_side = 64;

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

class NetReader {
 public:
  NetReader(const SourceFile& file, const Text& tokens_per_unit) : file_(file.name), blocks_(read_blocks(file)) {
    model_.file = file_;
    declare(blocks_.parameters, false);
    declare(blocks_.functions, true);
    declare(blocks_.groups, true);
    scale_.emplace(tokens_per_unit, names_, model_);
    place_ = names_.fresh("X");
    species_set_ = names_.fresh("species");
    reaction_set_ = names_.fresh("reaction");
    law_set_ = names_.fresh("rate_law");
    constants_ = names_.fresh("rate_constant");
    member_ = names_.fresh("s");
    factor_ = names_.fresh("w");
    law_ = names_.fresh("law");
    reaction_ = names_.fresh("r");
  }

  ModelDescription read() {
    for (const Line& line : blocks_.parameters) {
      const auto [name, value] = definition(line);
      model_.parameters.push_back({name, {}, value});
    }
    read_species();
    for (const Line& line : blocks_.groups) read_group(line);
    for (const Line& line : blocks_.functions) {
      const auto [name, value] = definition(line);
      model_.observables.push_back({name, {}, value});
    }
    read_reactions();
    return std::move(model_);
  }

 private:
  struct Formula {
    std::string text;
    bool varies = false;  // it reads a group, a function or the time
  };

  // Reactants, products, and the rate if it varies. Constant rates share a family through a list of their values.
  using Shape = std::tuple<std::size_t, std::size_t, std::string>;

  struct RateLaw {
    std::string varying;
    std::size_t constant = 1;
  };

  Source at(const Line& line) const { return {file_, line.number}; }
  Text text(std::string content) const { return {std::move(content), {file_}}; }

  void declare(const std::vector<Line>& lines, bool varies) {
    for (const Line& line : lines) {
      std::string_view rest = line.text;
      const std::string name(take_word(rest, " \t=("));
      if (name.empty() || is_digit(name[0]) || !std::all_of(name.begin(), name.end(), is_name_character))
        throw InputError(at(line), fmt::format("'{}' is not a name", name));
      if (!varies_.emplace(name, varies).second) throw InputError(at(line), fmt::format("'{}' is defined twice", name));
      names_.reserve(name);
    }
  }

  // "name value", "name = value" or "name() value".
  std::pair<Text, Text> definition(const Line& line) {
    std::string_view rest = line.text;
    const std::string name(take_word(rest, " \t=("));
    if (rest.starts_with("()"))
      rest = trim(rest.substr(2));
    else if (line.text.substr(name.size()).starts_with('('))
      throw InputError(at(line), fmt::format("'{}' takes arguments: local functions are not supported", name));
    if (rest.starts_with('=')) rest.remove_prefix(1);
    return {{names_.of(name), at(line)}, {translate(rest, line).text, at(line)}};
  }

  Formula translate(std::string_view source, const Line& line) {
    Formula formula;
    formula.text = expression(source, line, formula.varies, 0);
    if (!source.empty()) throw InputError(at(line), fmt::format("unexpected '{}'", source[0]));
    if (formula.text.empty()) throw InputError(at(line), "a value is missing");
    return formula;
  }

  // Consumes up to a comma or a closing parenthesis. Operators bind alike in both languages, so no tree is needed.
  std::string expression(std::string_view& rest, const Line& line, bool& varies, int depth) {
    if (depth > deepest_formula)
      throw InputError(at(line), fmt::format("a formula is nested more than {} deep", deepest_formula));
    std::string out;
    for (rest = trim(rest); !rest.empty() && rest[0] != ',' && rest[0] != ')'; rest = trim(rest)) {
      if (!out.empty()) out += ' ';
      out += token(rest, line, varies, depth);
      if (out.size() > longest_formula) throw InputError(at(line), "a formula is longer than 1 MiB");
    }
    return out;
  }

  std::string token(std::string_view& rest, const Line& line, bool& varies, int depth) {
    const auto take = [&](std::size_t size) {
      std::string taken(rest.substr(0, size));
      rest.remove_prefix(size);
      return taken;
    };
    if (is_digit(rest[0]) || rest[0] == '.') {
      double value = 0;
      const auto [end, fault] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
      if (fault != std::errc()) throw InputError(at(line), fmt::format("'{}' is not a number", take_word(rest)));
      take(static_cast<std::size_t>(end - rest.data()));
      return expression_of(value);
    }
    if (is_name_character(rest[0])) {
      const std::string name =
          take(static_cast<std::size_t>(std::find_if_not(rest.begin(), rest.end(), is_name_character) - rest.begin()));
      return use(name, arguments(rest, line, varies, depth), line, varies);
    }
    if (rest[0] == '(') {
      const std::vector<std::string> inner = arguments(rest, line, varies, depth);
      if (inner.size() != 1) throw InputError(at(line), "parentheses must hold one expression");
      return "(" + inner[0] + ")";
    }
    static constexpr std::pair<std::string_view, std::string_view> operators[] = {
        {"&&", "and"}, {"||", "or"}, {"**", "^"}, {"~=", "!="}, {"!=", "!="}, {"==", "=="}, {"<=", "<="}, {">=", ">="}};
    for (const auto& [theirs, ours] : operators)
      if (rest.starts_with(theirs)) {
        rest.remove_prefix(theirs.size());
        return std::string(ours);
      }
    if (std::string_view("+-*/^<>").find(rest[0]) == std::string_view::npos)
      throw InputError(at(line), fmt::format("'{}' is not supported in a formula", take_word(rest)));
    return take(1);
  }

  std::vector<std::string> arguments(std::string_view& rest, const Line& line, bool& varies, int depth) {
    std::vector<std::string> all;
    rest = trim(rest);
    if (!rest.starts_with('(')) return all;
    do {
      rest.remove_prefix(1);
      all.push_back(expression(rest, line, varies, depth + 1));
    } while (rest.starts_with(','));
    if (rest.empty()) throw InputError(at(line), "a ')' is missing");
    rest.remove_prefix(1);
    if (all.size() == 1 && all[0].empty()) all.clear();
    return all;
  }

  std::string use(const std::string& name, const std::vector<std::string>& arguments, const Line& line, bool& varies) {
    if (!arguments.empty()) {
      if (const auto call = function_call(name, arguments)) return *call;
      throw InputError(at(line), fmt::format("the function '{}' of {} argument(s) is not supported{}", name,
                                             arguments.size(), name == "log" ? "; write ln or log10" : ""));
    }
    if (const auto known = varies_.find(name); known != varies_.end()) {
      varies |= known->second;
      return names_.of(name);
    }
    if (name == "_pi") return "pi";
    if (name == "_e") return "exp(1)";
    if (name == "time") {
      varies = true;
      return "t";
    }
    std::vector<std::string> known;
    for (const auto& entry : varies_) known.push_back(entry.first);
    throw InputError(at(line), fmt::format("unknown name '{}'{}", name, suggestion(name, known)));
  }

  void read_species() {
    std::string amounts;
    for (const Line& line : blocks_.species) {
      if (!line.index.empty() && line.index != std::to_string(fixed_.size() + 1))
        throw InputError(at(line), fmt::format("expected species {}, not {}", fixed_.size() + 1, line.index));
      std::string_view rest = line.text;
      fixed_.push_back(take_word(rest).find('$') != std::string_view::npos);
      amounts += (amounts.empty() ? "" : ", ") + translate(rest, line).text;
    }
    const Source source = at(blocks_.species.front());
    const Text each{fmt::format("{} in {}", member_, species_set_), source};
    const std::string initial = names_.fresh("initial_amount");
    model_.sets.push_back({text(species_set_), {}, text(fmt::format("1..{}", fixed_.size()))});
    model_.parameters.push_back({text(initial), each, {"[" + amounts + "]", source}});
    model_.places.push_back(scale_->place({place_, source}, each, fmt::format("{}[{}]", initial, member_)));
  }

  // 0 is no species.
  std::size_t species_number(std::string_view word, const Line& line) const {
    const auto number = parse_number<std::size_t>(word);
    if (!number || *number > fixed_.size())
      throw InputError(at(line), fmt::format("'{}' is not the number of a species; there are {}", word, fixed_.size()));
    return *number;
  }

  void read_group(const Line& line) {
    std::string_view rest = line.text;
    const Text name{names_.of(std::string(take_word(rest))), at(line)};
    std::map<std::size_t, double> weights;
    for (const std::string_view term : split(rest, ", \t")) {
      const std::size_t star = term.find('*');
      const std::optional<double> weight = star == term.npos ? 1.0 : parse_number(term.substr(0, star));
      if (!weight) throw InputError(at(line), fmt::format("the weight in '{}' is not a number", term));
      if (const std::size_t species = species_number(term.substr(star + 1), line)) weights[species] += *weight;
    }
    std::string value = "0";
    if (!weights.empty()) {
      auto table = std::make_shared<Table>(file_, std::vector<std::string>{"species", "weight"});
      for (const auto& [species, weight] : weights) {
        table->start_row(line.number);
        table->add_cell(std::to_string(species));
        table->add_cell(expression_of(weight));
      }
      const std::string members = names_.fresh(name.text + "_members");
      model_.sets.push_back({{members, at(line)}, {}, {}, {text(species_set_)}, table});
      value =
          scale_->amount(fmt::format("sum({0} * {1}[{2}] for ({2}, {0}) in {3})", factor_, place_, member_, members));
    }
    model_.observables.push_back({name, {}, {value, at(line)}});
    if (!model_.run.record) model_.run.record.emplace();
    model_.run.record->push_back(name);
  }

  std::vector<std::size_t> side(std::string_view word, const Line& line) const {
    std::vector<std::size_t> all;
    for (const std::string_view piece : split(word, ","))
      if (const std::size_t species = species_number(piece, line)) all.push_back(species);
    if (all.size() > most_species_on_a_side)
      throw InputError(at(line),
                       fmt::format("a reaction has more than {} species on one side", most_species_on_a_side));
    return all;
  }

  const RateLaw& rate_law(std::string_view source, const Line& line) {
    const auto [entry, is_new] = laws_.try_emplace(source);
    if (!is_new) return entry->second;
    std::string_view rest = source;
    const std::string_view first = take_word(rest);
    const std::string_view kind = first.substr(first.rfind('*') + 1);
    if (!rest.empty() && (kind == "Sat" || kind == "MM" || kind == "Hill"))
      throw InputError(at(line), fmt::format("the rate law '{}' is not supported; write it as a function", kind));
    Formula formula = translate(source, line);
    if (formula.varies) return entry->second = {std::move(formula.text)};
    constant_values_.push_back(std::move(formula.text));
    return entry->second = {{}, constant_values_.size()};
  }

  void read_reaction(const Line& line, std::size_t number) {
    std::string_view rest = line.text;
    const std::vector<std::size_t> reactants = side(take_word(rest), line);
    std::vector<std::size_t> products = side(take_word(rest), line);
    if (rest.empty()) throw InputError(at(line), "a reaction needs its reactants, its products and a rate");
    const RateLaw& law = rate_law(rest, line);

    // A fixed species is given back, and never made. Mass action here counts combinations, so n copies need n!.
    std::erase_if(products, [&](std::size_t species) { return fixed_[species - 1]; });
    double factor = 1;
    for (auto reactant = reactants.begin(); reactant != reactants.end(); ++reactant) {
      if (fixed_[*reactant - 1]) products.push_back(*reactant);
      factor *= static_cast<double>(std::count(reactants.begin(), reactant + 1, *reactant));
    }

    std::shared_ptr<Table>& table = families_[{reactants.size(), products.size(), law.varying}];
    if (!table) {
      std::vector<std::string> header{"reaction", "rate"};
      header.insert(header.end(), reactants.size(), "reactant");
      header.insert(header.end(), products.size(), "product");
      header.emplace_back("factor");
      table = std::make_shared<Table>(file_, header);
    }
    table->start_row(line.number);
    table->add_cell(std::to_string(number));
    table->add_cell(std::to_string(law.constant));
    for (const std::size_t species : reactants) table->add_cell(std::to_string(species));
    for (const std::size_t species : products) table->add_cell(std::to_string(species));
    table->add_cell(expression_of(factor));
  }

  // "X[s1] + X[s2]", for the species in the given columns.
  std::string side_text(std::size_t first, std::size_t count) {
    while (column_names_.size() < first + count)
      column_names_.push_back(names_.fresh(fmt::format("s{}", column_names_.size() + 1)));
    std::string sum;
    for (std::size_t i = first; i < first + count; ++i)
      sum += fmt::format("{}{}[{}]", i > first ? " + " : "", place_, column_names_[i]);
    return sum;
  }

  void add_family(const Shape& shape, const SharedTable& table) {
    const auto& [reactants, products, varying] = shape;
    const Source source = table->source(0);
    std::string name = fmt::format("react_{}_to_{}", reactants, products);
    if (!varying.empty()) name += fmt::format("_line_{}", source.line);
    const std::string inputs = side_text(0, reactants), outputs = side_text(reactants, products);

    SetDescription rows{{names_.fresh(name + "_rows"), source}, {}, {}, {text(reaction_set_), text(law_set_)}, table};
    rows.of.insert(rows.of.end(), reactants + products, text(species_set_));
    std::string bound = reaction_ + ", " + law_;
    for (std::size_t i = 0; i < reactants + products; ++i) bound += ", " + column_names_[i];
    const std::string constant = varying.empty() ? fmt::format("{}[{}]", constants_, law_) : "(" + varying + ")";

    TransitionDescription family{{name, source}};
    family.indices = {fmt::format("({}, {}) in {}", bound, factor_, rows.name.text), source};
    family.reaction = {inputs + " -> " + outputs, source};
    family.rate = {scale_->rate(factor_ + " * " + constant, reactants), source};
    model_.sets.push_back(std::move(rows));
    model_.transitions.push_back(std::move(family));
  }

  void read_reactions() {
    if (blocks_.reactions.empty()) return;
    for (std::size_t i = 0; i < blocks_.reactions.size(); ++i) read_reaction(blocks_.reactions[i], i + 1);
    if (constant_values_.empty()) constant_values_.emplace_back("0");
    model_.sets.push_back({text(reaction_set_), {}, text(fmt::format("1..{}", blocks_.reactions.size()))});
    model_.sets.push_back({text(law_set_), {}, text(fmt::format("1..{}", constant_values_.size()))});
    model_.parameters.push_back({text(constants_), text(law_ + " in " + law_set_),
                                 text(fmt::format("[{}]", fmt::join(constant_values_, ", ")))});
    for (const auto& [shape, table] : families_) add_family(shape, table);
  }

  std::string file_;
  Blocks blocks_;
  ModelDescription model_;
  ImportedNames names_;
  std::optional<TokenScale> scale_;
  std::map<std::string, bool> varies_;  // by the author's name
  std::vector<bool> fixed_;
  std::unordered_map<std::string_view, RateLaw> laws_;
  std::vector<std::string> constant_values_;
  std::map<Shape, std::shared_ptr<Table>> families_;
  std::string place_, species_set_, reaction_set_, law_set_, constants_;
  std::string member_, factor_, law_, reaction_;  // the names that `for` binds
  std::vector<std::string> column_names_;
};

}  // namespace
}  // namespace bionetgen

ModelDescription read_bionetgen(const SourceFile& file, const Text& tokens_per_unit) {
  return bionetgen::NetReader(file, tokens_per_unit).read();
}

}  // namespace clockrace
