#include <clockrace/systems/firing/firing.hpp>

namespace clockrace {

bool can_fire(const Net& net, Instance instance, State state) {
  const Family& family = net.families[instance.family];
  if (net.whole_counts()) return is_enabled(family, state, instance.row);
  const auto present = [&](const Arc& arc) { return is_present(net, arc, state, instance.row); };
  return std::all_of(family.arcs.begin(), family.arcs.end(), present) &&
         evaluate_or(1, family.guard, state, instance.row) != 0;
}

double written_hazard(const Family& family, State state, std::size_t row) {
  if (!is_enabled(family, state, row)) return 0;
  double hazard = evaluate(family.unchecked_rate, state, row);
  if (family.mass_action)
    for (const Arc& arc : family.arcs) hazard *= choose(state[arc.place[row]], arc.need[row]);
  return hazard;
}

Pace pace_of(const Net& net, Instance instance, State state) {
  const Family& family = net.families[instance.family];
  const auto number = [&](const Formula& formula, std::string_view key) {
    const double value = evaluate_or(1, formula, state, instance.row);
    if (!(value >= 0 && value < infinity)) fail_value(net, instance, key, value, "finite and not negative");
    return value;
  };
  return {number(family.speed, "speed"), number(family.hazard_ratio, "hazard_ratio")};
}

TieRank tie_rank(const Net& net, Instance instance, State state) {
  const Family& family = net.families[instance.family];
  const TieRank rank{evaluate_or(0, family.priority, state, instance.row),
                     evaluate_or(1, family.weight, state, instance.row)};
  if (!std::isfinite(rank.priority)) fail_value(net, instance, "priority", rank.priority, "finite");
  if (!(rank.weight >= 0 && rank.weight < infinity))
    fail_value(net, instance, "weight", rank.weight, "finite and not negative");
  return rank;
}

void require_room_to_fire(const Net& net, Instance instance, State state) {
  for (const Arc& arc : net.families[instance.family].arcs) {
    const double count = state[arc.place[instance.row]] + arc.change[instance.row];
    if (count <= largest_count) continue;
    try {
      fail_count(net, arc.place.block, arc.place[instance.row], count);
    } catch (const PathFailure& failure) {
      throw blame(net, instance, failure);
    }
  }
}

std::vector<const Formula*> functional_formulas(const Family& family) {
  std::vector<const Formula*> formulas;
  for (const HazardTerm& term : family.terms) formulas.insert(formulas.end(), {&term.jump, &term.drift});
  for (const ClockView& view : family.views) {
    formulas.insert(formulas.end(), {&view.speed, &view.hazard_ratio});
    for (const auto* list : {&view.law.values, &view.slopes})
      for (const Formula& formula : *list) formulas.push_back(&formula);
  }
  return formulas;
}

std::vector<const Formula*> timing_formulas(const Family& family) {
  std::vector<const Formula*> formulas{&family.guard,  &family.rate,       &family.unchecked_rate, &family.priority,
                                       &family.weight, &family.servers,    &family.speed,          &family.hazard_ratio,
                                       &family.age,    &family.clock_guard};
  for (const Formula& value : family.law.values) formulas.push_back(&value);
  return formulas;
}

}  // namespace clockrace
