// Reads a BioNetGen .net file. Reactions of one shape become one transition family, over a relation that lists them.
#include <clockrace/io/model/bionetgen_laws.hpp>
#include <clockrace/io/model/text.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace clockrace {
namespace bionetgen {
namespace {

constexpr std::size_t most_species_on_a_side = 64;

class NetReader {
 public:
  NetReader(const SourceFile& file, const Text& tokens_per_unit)
      : file_(file.name), blocks_(read_blocks(file)), model_{file_}, translator_(blocks_, names_, model_) {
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
      model_.parameters.push_back({{translator_.parameter_name(name), at(line)}, {}, {value.text, at(line)}});
      inputs_of_[model_.parameters.back().name.text] = value.parameters;
    }
    read_species();
    for (const Line& line : blocks_.groups) read_group(line);
    for (const Line& line : blocks_.functions) {
      const auto [name, value] = definition(line);
      model_.observables.push_back({{names_.of(name), at(line)}, {}, {value.text, at(line)}});
    }
    read_reactions();
    freeze_parameters();
    return std::move(model_);
  }

 private:
  // Constant rates share a family through a list of their values.
  struct Rate {
    std::string varying;
    std::size_t constant = 1;
    bool mass_action = true;
  };

  // The numbers of reactants and products, the rate if it varies, and whether it is of mass action.
  using Shape = std::tuple<std::size_t, std::size_t, std::string, bool>;

  Source at(const Line& line) const { return {file_, line.number}; }
  Text text(std::string content) const { return {std::move(content), {file_}}; }

  std::pair<std::string, Translation> definition(const Line& line) {
    std::string_view rest = line.text;
    const std::string name = take_name(rest);
    if (rest.starts_with("()"))
      rest = trim(rest.substr(2));
    else if (line.text.substr(name.size()).starts_with('('))
      throw InputError(at(line), fmt::format("'{}' takes arguments: local functions are not supported", name));
    if (rest.starts_with('=')) rest.remove_prefix(1);
    return {name, translator_.translate(rest, line)};
  }

  // BioNetGen multiplies volumes into the rates as numbers. It names them in a comment, or formerly in `compartments`.
  std::set<std::string> volumes() const {
    std::set<std::string> names;
    for (const Line& line : blocks_.reactions)
      if (const std::size_t at = line.comment.find("unit_conversion="); at != std::string_view::npos)
        names.merge(translator_.parameters_in(line.comment.substr(at)));
    for (const Line& line : names.empty() ? blocks_.compartments : std::vector<Line>()) {
      const std::vector<std::string_view> words = split(line.text, " \t");
      if (words.size() > 2) names.merge(translator_.parameters_in(words[2]));
    }
    for (std::vector<std::string> waiting(names.begin(), names.end()); !waiting.empty();) {
      const std::set<std::string>& inputs = inputs_of_.at(waiting.back());
      waiting.pop_back();
      for (const std::string& input : inputs)
        if (names.insert(input).second) waiting.push_back(input);
    }
    return names;
  }

  // Some files hold the values of their parameters' expressions, and then nothing reads what those were made of.
  void freeze_parameters() {
    const bool evaluated = std::any_of(blocks_.parameters.begin(), blocks_.parameters.end(), [](const Line& line) {
      return line.comment.find("ConstantExpression") != std::string_view::npos &&
             parse_number(split(line.text, " \t=").back());
    });
    const std::set<std::string> sizes = volumes();
    for (const ParameterDescription& parameter : model_.parameters) {
      const std::string& name = parameter.name.text;
      const bool unread = inputs_of_.contains(name) && !translator_.parameters_read().contains(name);
      if (sizes.contains(name) || (evaluated && unread)) model_.frozen.push_back({parameter.name, parameter.value});
    }
  }

  void read_species() {
    std::string amounts;
    for (const Line& line : blocks_.species) {
      if (!line.index.empty() && line.index != std::to_string(fixed_.size() + 1))
        throw InputError(at(line), fmt::format("expected species {}, not {}", fixed_.size() + 1, line.index));
      std::string_view rest = line.text;
      fixed_.push_back(take_word(rest).find('$') != std::string_view::npos);
      amounts += (amounts.empty() ? "" : ", ") + translator_.translate(rest, line).text;
    }
    const Source source = at(blocks_.species.front());
    const Text each{fmt::format("{} in {}", member_, species_set_), source};
    const std::string initial = names_.fresh("initial_amount");
    model_.sets.push_back({text(species_set_), {}, text(fmt::format("1..{}", fixed_.size()))});
    model_.parameters.push_back({text(initial), each, {"[" + amounts + "]", source}});
    // run_network rounds to the nearest count. An amount that this would wipe out is left for the compiler to refuse.
    const std::string amount = fmt::format("{}[{}]", initial, member_);
    const std::string rounded = fmt::format("if({0} < 0.5, {0}, whole({0}))", amount);
    model_.places.push_back(scale_->place({place_, source}, each, *scale_ ? amount : rounded));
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

  const std::string& column_name(std::size_t column) {
    while (column_names_.size() <= column)
      column_names_.push_back(names_.fresh(fmt::format("s{}", column_names_.size() + 1)));
    return column_names_[column];
  }

  // The count of the species in a column of a family's table.
  std::string count_in(std::size_t column) { return fmt::format("{}[{}]", place_, column_name(column)); }

  const Rate& rate(std::string_view source, std::size_t reactants, const Line& line) {
    const auto [entry, is_new] = rates_.try_emplace({source, reactants});
    if (!is_new) return entry->second;
    std::vector<std::string> amounts;
    for (std::size_t i = 0; i < reactants; ++i) amounts.push_back("(" + scale_->amount(count_in(i)) + ")");
    RateLaw law = read_rate_law(source, amounts, line, at(line), translator_);
    if (law.varies) return entry->second = {.varying = std::move(law.text), .mass_action = law.mass_action};
    constant_values_.push_back(std::move(law.text));
    return entry->second = {{}, constant_values_.size()};
  }

  void read_reaction(const Line& line, std::size_t number) {
    std::string_view rest = line.text;
    const std::vector<std::size_t> reactants = side(take_word(rest), line);
    std::vector<std::size_t> products = side(take_word(rest), line);
    if (rest.empty()) throw InputError(at(line), "a reaction needs its reactants, its products and a rate");
    const Rate& law = rate(rest, reactants.size(), line);

    // A fixed species is given back, and never made. Mass action here counts combinations, so n copies need n!.
    std::erase_if(products, [&](std::size_t species) { return fixed_[species - 1]; });
    double factor = 1;
    for (auto reactant = reactants.begin(); reactant != reactants.end(); ++reactant) {
      if (fixed_[*reactant - 1]) products.push_back(*reactant);
      if (law.mass_action) factor *= static_cast<double>(std::count(reactants.begin(), reactant + 1, *reactant));
    }

    std::shared_ptr<Table>& table = families_[{reactants.size(), products.size(), law.varying, law.mass_action}];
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
    std::string sum;
    for (std::size_t i = first; i < first + count; ++i) sum += (i > first ? " + " : "") + count_in(i);
    return sum;
  }

  void add_family(const Shape& shape, const SharedTable& table) {
    const auto& [reactants, products, varying, mass_action] = shape;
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
    Text& timing = mass_action ? family.rate : family.hazard;
    timing = {scale_->rate(factor_ + " * " + constant, mass_action ? reactants : 0), source};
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
  Translator translator_;
  std::optional<TokenScale> scale_;
  std::map<std::string, std::set<std::string>> inputs_of_;  // the file's parameters, with those that each reads
  std::vector<bool> fixed_;
  std::map<std::pair<std::string_view, std::size_t>, Rate> rates_;  // by their text and number of reactants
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
