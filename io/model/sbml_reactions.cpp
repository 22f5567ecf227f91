// A reaction is one signed flux under `ode`. In tokens it is a transition for each direction in which it may run.
#include <clockrace/io/model/sbml_directions.hpp>
#include <clockrace/io/model/sbml_import.hpp>
#include <clockrace/io/model/text.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace::sbml {
namespace {

// A species that the reaction may change.
struct Participant {
  std::string id, place;
  std::vector<Formula> taken, given;

  Formula change() const { return taken.empty() ? sum(given) : sum({sum(given), negation(sum(taken))}); }
};

std::optional<double> literal_sum(const std::vector<Formula>& terms) {
  double total = 0;
  for (const Formula& term : terms) {
    if (term->kind != FormulaNode::Kind::number || !(term->value < 1e15)) return std::nullopt;
    total += term->value;
  }
  return total;
}

// The text of a reaction.
class Sides {
 public:
  void take(const Formula& count, const std::string& place) { add(inputs_, count, place); }
  void give(const Formula& count, const std::string& place) { add(outputs_, count, place); }

  // `kept` more are needed, and given back.
  void change(double change, double kept, const std::string& place) {
    take(number(std::max(-change, 0.0) + kept), place);
    give(number(std::max(change, 0.0) + kept), place);
  }

  std::string text() const { return inputs_ + " -> " + outputs_; }

 private:
  static void add(std::string& side, const Formula& count, const std::string& place) {
    const std::string written = enclosed(count);
    if (written != "0") side += (side.empty() ? "" : " + ") + (written == "1" ? place : written + " " + place);
  }

  std::string inputs_, outputs_;
};

class ReactionWriter {
 public:
  ReactionWriter(Import& import, const Reaction& reaction)
      : import_(import), reaction_(reaction), id_(reaction.getId()), name_(import.transition_names.of(id_)) {}

  void write() {
    if (reaction_.isSetFast() && reaction_.getFast()) import_.refuse(reaction_, "fast reactions are not supported");
    read_side(reaction_.getListOfReactants(), reactants_, &Participant::taken);
    read_side(reaction_.getListOfProducts(), products_, &Participant::given);
    const Formula rate = law(Reading::by_name);
    import_.add_token_form(name_, reaction_, id_, [&] { return in_tokens(rate); });
    import_.model.transitions.push_back(as_flux(rate));
    import_.model.spare_observables.push_back({text(name_), {}, text(rate->text)});
  }

 private:
  Text text(std::string content) const { return {std::move(content), import_.at(reaction_)}; }
  Formula law(Reading reading) const { return import_.translator(reaction_, reading).value_of(id_); }

  void read_side(const ListOf* references, std::set<std::string>& ids, std::vector<Formula> Participant::*side) {
    for (const auto* reference : all<SpeciesReference>(references)) {
      const std::string& id = reference->getSpecies();
      const Symbol& species = import_.symbols.values.at(id);
      ids.insert(id);
      if (species.is_held) continue;
      if (species.stores != Symbol::Stores::tokens)
        import_.refuse(reaction_, fmt::format("it changes '{}', which a rule also sets", id));
      const auto [entry, added] = positions_.try_emplace(id, participants_.size());
      if (added) participants_.push_back({id, species.store});
      (participants_[entry->second].*side)
          .push_back(import_.translator(reaction_, Reading::expanded).stoichiometry(*reference));
    }
  }

  TransitionDescription transition(const std::string& name, const Sides& sides, const Formula& rate) const {
    TransitionDescription transition{text(name)};
    transition.reaction = text(sides.text());
    transition.hazard = text(import_.scale->rate(rate ? rate->text : "0", 0));
    transition.form.kinetic_law = true;
    return transition;
  }

  // Stoichiometries that are formulas become a `do`, which `ode` takes as a change for each unit of the flux.
  TransitionDescription as_flux(const Formula& rate) const {
    const bool literal = std::ranges::all_of(
        participants_, [](const Participant& x) { return literal_sum(x.taken) && literal_sum(x.given); });
    Sides sides;
    std::vector<Text> changes, stores;
    for (const Participant& x : participants_) {
      if (literal) {
        sides.change(*literal_sum(x.given) - *literal_sum(x.taken), 0, x.place);
        continue;
      }
      const std::string change = import_.names.of_local(x.place + "_change");
      changes.push_back(text(fmt::format("let {} = {}", change, x.change()->text)));
      stores.push_back(text(fmt::format("{} += {}", x.place, change)));
    }
    TransitionDescription flux = transition(name_, sides, rate);
    flux.actions = std::move(changes);
    flux.actions.insert(flux.actions.end(), stores.begin(), stores.end());
    flux.form.serves = ImportedForm::Serves::ode;
    flux.form.element = id_;
    return flux;
  }

  // A firing needs only the tokens that it uses up. A catalyst stays an input where the law is 0 without it anyway,
  // since the drivers are fastest on mass action.
  Sides in_direction(const Formula& rate, bool reversed) const {
    Sides sides;
    for (const Participant& x : participants_) {
      const std::vector<Formula>&taken = reversed ? x.given : x.taken, &given = reversed ? x.taken : x.given;
      if (sum(taken)->varies || sum(given)->varies)
        import_.refuse(reaction_, "only the method ode runs a stoichiometry that changes during the run");
      const std::optional<double> lost = literal_sum(taken), gained = literal_sum(given);
      const bool has_factor = rate && vanishes_without(rate, x.id);
      if (lost && gained) {
        sides.change(*gained - *lost, *lost > 0 && *gained >= *lost && has_factor ? 1 : 0, x.place);
      } else if (taken.empty() || given.empty()) {
        sides.take(sum(taken), x.place);
        sides.give(sum(given), x.place);
      } else {
        const Formula change = reversed ? negation(x.change()) : x.change();
        sides.take(positive_part(negation(change)), x.place);
        sides.give(positive_part(change), x.place);
      }
    }
    return sides;
  }

  std::vector<TransitionDescription> in_tokens(const Formula& rate) const {
    if (!reaction_.getReversible()) return {transition(name_, in_direction(rate, false), rate)};
    const std::optional<Directions> parts = split_directions(law(Reading::expanded), reactants_, products_);
    if (!parts)
      import_.refuse(reaction_,
                     "it is reversible, but its kinetic law is not a forward rate less a reverse rate; write two "
                     "reactions, set reversible=\"false\", or use --method ode");
    std::vector transitions{transition(name_, in_direction(parts->forward, false), parts->forward)};
    if (parts->reverse)
      transitions.push_back(transition(import_.transition_names.fresh(id_ + "_reverse"),
                                       in_direction(parts->reverse, true), parts->reverse));
    return transitions;
  }

  Import& import_;
  const Reaction& reaction_;
  const std::string& id_;
  std::string name_;
  std::set<std::string> reactants_, products_;
  std::vector<Participant> participants_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace

void add_reactions(Import& import) {
  for (const Reaction* reaction : all<Reaction>(import.sbml.getListOfReactions()))
    ReactionWriter(import, *reaction).write();
}

}  // namespace clockrace::sbml
