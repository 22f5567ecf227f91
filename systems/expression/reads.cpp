#include <clockrace/systems/expression/reads.hpp>

namespace clockrace {
namespace {

void add(std::initializer_list<const Formula*> formulas, Formulas& all) {
  for (const Formula* formula : formulas)
    if (!formula->empty()) all.push_back(formula);
}

}  // namespace

void add_formulas(const LawFormula& law, Formulas& all) {
  for (const Formula& value : law.values) add({&value}, all);
}

void add_formulas(const std::vector<Step>& steps, Formulas& all) {
  for (const Step& step : steps) {
    add({&step.value}, all);
    add_formulas(step.law, all);
    add_formulas(step.body, all);
  }
}

void add_formulas(const Family& family, Formulas& all) {
  add({&family.guard, &family.priority, &family.weight, &family.unchecked_rate, &family.servers, &family.speed,
       &family.hazard_ratio, &family.age, &family.clock_guard, &family.repeat},
      all);
  for (const Formula& time : family.at) add({&time}, all);
  add_formulas(family.law, all);
  add_formulas(family.actions, all);
  if (!family.trigger) return;
  add({&family.trigger->delay}, all);
  add_formulas(family.trigger->early_steps, all);
}

Formulas formulas_beside_transitions(const Net& net) {
  Formulas all;
  add({&net.stop}, all);
  for (const TokenKind& kind : net.token_kinds) add_formulas(kind.steps, all);
  for (const TokenFilter& filter : net.token_filters) add({&filter.weight}, all);
  for (const Block& block : net.blocks) add({&block.order}, all);
  for (const Observation& observation : net.observations) add_formulas(observation.law, all);
  return all;
}

Formulas formulas_of_paths(const Net& net) {
  Formulas all = formulas_beside_transitions(net);
  for (const Family& family : net.families) add_formulas(family, all);
  for (const Derivative& derivative : net.derivatives) add({&derivative.value}, all);
  return all;
}

std::vector<bool> blocks_read(const Net& net, Formulas formulas) {
  std::vector<bool> read(net.blocks.size());
  for (std::size_t next = 0; next < formulas.size(); ++next) {
    for (const Node& node : formulas[next]->nodes) {
      if (node.op != Op::load || read[node.a]) continue;
      read[node.a] = true;
      for (const std::uint32_t id : net.blocks[node.a].derived) formulas.push_back(&net.derived[id].body);
      for (const Lag& lag : net.lags)
        if (lag.block == node.a) add({&lag.body, &lag.delay}, formulas);
    }
  }
  return read;
}

}  // namespace clockrace
