#include <clockrace/runtime/drivers/lanes/action_plan.hpp>

#include <clockrace/systems/expression/derived.hpp>

#include <clockrace/systems/expression/functions.hpp>
#include <clockrace/systems/laws/count_laws.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

// A program pays for every lane, though only a few may want its result.
constexpr std::size_t most_statements = 16, most_nodes = 24;
constexpr double largest_tabled_mean = 64;

void unroll(const std::vector<Step>& steps, std::uint32_t row, std::vector<LaneStatement>& statements) {
  for (const Step& step : steps) {
    if (step.kind != Step::Kind::loop) {
      statements.push_back({&step, row});
      continue;
    }
    for (std::uint32_t inner = (*step.offsets)[row];
         inner < (*step.offsets)[row + 1] && statements.size() <= most_statements; ++inner)
      unroll(step.body, inner, statements);
  }
}

// Programs give the exact values of these lane by lane.
bool is_slow(Op op) {
  constexpr Op slow[]{Op::exp, Op::log, Op::sin, Op::cos, Op::tan, Op::ceil, Op::power, Op::choose, Op::series};
  return is_rare_function(op) || std::find(std::begin(slow), std::end(slow), op) != std::end(slow);
}

bool is_cheap(const Net& net, LaneGraph& g, const LaneStatement& statement) {
  // Programs read derived parameters from their slots, which an earlier statement may have made stale.
  for (const std::uint32_t id : statement.step->needs)
    if (const Uses used = net.blocks[net.derived[id].block].uses; of_parameters(used) && (used & uses::assigned))
      return false;
  // Only run_steps checks a draw's subscripts by attribute.
  if (statement.step->kind != Step::Kind::tally)
    for (const Formula& argument : statement.step->law.values)
      if (argument.nodes.size() > 1 && (argument.uses() & uses::token)) return false;
  std::vector roots{g.instance(statement.step->value, statement.row)};
  if (statement.step->kind == Step::Kind::tally)
    roots.push_back(g.instance(statement.step->law.values[0], statement.row));
  const std::vector<NodeId> nodes = g.reachable(roots);
  return nodes.size() <= most_nodes &&
         std::none_of(nodes.begin(), nodes.end(), [&](NodeId id) { return is_slow(g[id].op); });
}

// As far as it still grows.
std::vector<double> poisson_distribution(double mean) {
  double mass = std::exp(-mean);
  std::vector<double> sums{mass};
  for (double count = 1; sums.back() + (mass *= mean / count) > sums.back(); ++count)
    sums.push_back(sums.back() + mass);
  return sums;
}

}  // namespace

LaneAction plan_action(const Net& net, LaneGraph& g, const std::vector<Step>& steps, std::uint32_t row) {
  LaneAction action;
  std::vector<LaneStatement>& statements = action.statements;
  unroll(steps, row, statements);
  const auto cheap = [&](const LaneStatement& statement) { return is_cheap(net, g, statement); };
  if (statements.size() > most_statements || !std::all_of(statements.begin(), statements.end(), cheap)) return {};
  for (LaneStatement& statement : statements) {
    const Step& step = *statement.step;
    statement.value = g.output(g.instance(step.value, statement.row));
    if (step.kind == Step::Kind::tally) statement.tallied = g.output(g.instance(step.law.values[0], statement.row));
    statement.program = g.program();
    action.assigns_parameter |= net.blocks[step.target.block].kind == Block::Kind::parameter;
    if (step.count_law != find_count_law("poisson")) continue;
    const double mean = g.value_of(g.instance(step.law.values[0], statement.row)).value_or(-1);
    if (mean >= 0 && mean <= largest_tabled_mean) statement.poisson = poisson_distribution(mean);
  }
  return action;
}

}  // namespace clockrace
