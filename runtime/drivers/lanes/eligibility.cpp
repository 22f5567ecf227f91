#include <clockrace/runtime/drivers/lanes/eligibility.hpp>

#include <clockrace/runtime/drivers/rows/lane_graph.hpp>
#include <clockrace/runtime/drivers/sharp_laws.hpp>
#include <clockrace/systems/clocks/clock_count.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/firing/schedule.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <algorithm>
#include <set>
#include <utility>

namespace clockrace {
namespace {

bool keeps_numbers(const Formula& formula, const Node& node) {
  constexpr std::array safe{Op::negate,    Op::abs,      Op::exp,    Op::sin, Op::cos,
                            Op::floor,     Op::ceil,     Op::series, Op::add, Op::subtract,
                            Op::shortfall, Op::multiply, Op::min,    Op::max, Op::select};
  if (node.op == Op::divide) return formula.nodes[node.b].op == Op::constant;
  return arity(node.op) == 0 || is_condition(node.op) || std::ranges::count(safe, node.op) > 0;
}

bool may_be_nan(const Net& net, const Formula& formula) {
  std::vector<const Formula*> parts{&formula};
  for (const std::uint32_t id : derived_needed(net, parts)) parts.push_back(&net.derived[id].body);
  return !std::ranges::all_of(parts, [](const Formula* part) {
    return std::ranges::all_of(part->nodes, [&](const Node& node) { return keeps_numbers(*part, node); });
  });
}

// Past this many instances and clocks, the sparse driver is faster whatever else a step costs.
constexpr double most_instances = 200;

double count_instances(const Net& net) {
  double instances = 0;
  for (const Family& family : net.families) instances += family.timing == Timing::at ? 0 : family.rows;
  return instances;
}

std::string obstacle_in(const Family& family) {
  if (family.reads_mark) return "reads `mark`";
  if (family.timing != Timing::delay) return "";
  if (family.law.uses & uses::changing) return "has a law that changes";
  if (!family.speed.empty() || !family.hazard_ratio.empty() || !family.age.empty() || family.memory.has_token_age)
    return "has `speed`, `hazard_ratio`, `age` or `memory = \"continue\"`";
  if (family.law.form->carries_phase() && (family.per != none || !family.guard.empty() || !family.servers.empty()))
    return "has an arrival process that can be suspended";
  return "";
}

// Grows a set of places around the given one until no transition adds to their total, which is then a bound.
double most_tokens(const Net& net, std::uint32_t block, std::uint32_t place) {
  const std::vector<bool> predictable = predictable_blocks(net);
  if (!predictable[block]) return infinity;
  std::set<std::uint32_t> places{place};
  for (std::size_t before = 0; std::exchange(before, places.size()) != places.size();) {
    for (const Family& family : net.families) {
      for (std::uint32_t row = 0; row < family.rows; ++row) {
        double gain = 0;
        for (const Arc& arc : family.arcs) gain += places.contains(arc.place[row]) ? arc.change[row] : 0;
        for (const Arc& arc : family.arcs)
          if (gain > 0 && arc.change[row] < 0 && predictable[arc.place.block] && places.insert(arc.place[row]).second)
            gain += arc.change[row];
        if (gain > 0) return infinity;
      }
    }
  }
  double total = 0;
  for (const std::uint32_t slot : places) total += net.initial[slot];
  return total;
}

// On lanes a clock keeps the duration that it drew, and a firing takes at most one token from a place with clocks.
std::string obstacle_to_lane_clocks(const Net& net) {
  std::vector<bool> clocked(net.blocks.size());
  const std::vector<bool> assigned = assigned_blocks(net);
  for (const Family& family : net.families) {
    if (const std::string obstacle = obstacle_in(family); !obstacle.empty()) return "'" + family.name + "' " + obstacle;
    if (family.reads_waited) return "'" + family.name + "' reads `waited`";
    if (family.per == none) continue;
    const std::uint32_t block = family.arcs[family.per].place.block;
    clocked[block] = true;
    if (assigned[block]) return "`do` assigns '" + net.blocks[block].name + "', whose tokens have clocks";
  }
  for (const Family& family : net.families)
    for (const Arc& arc : family.arcs)
      for (std::uint32_t row = 0; row < family.rows && clocked[arc.place.block]; ++row)
        if (arc.change[row] < (family.timing == Timing::at ? 0 : -1))
          return "'" + family.name + "' takes tokens that have clocks, on schedule or several at once";
  return "";
}

// Costs for each event, in rough nanoseconds.
struct Prices {
  static constexpr double lane_by_lane = 15;
  double operation, elementary, term;

  double of(const LaneInstruction& x) const {
    if (is_rare_function(x.op)) return lane_by_lane;
    return has_vector_form(x.op) ? elementary : x.op == Op::divide ? 2 * operation : operation;
  }
};
constexpr Prices lane_prices{0.08, 1, 0.025}, sparse_prices{2, 15, 0.6};

double cost_of_step(const LanePlan& plan) {
  double cost = 2;
  for (const LaneInstruction& x : plan.before)
    cost += lane_prices.of(x) + static_cast<double>(x.terms.size()) * lane_prices.term;
  for (const LaneDelay& delay : plan.delays)
    cost += 2 + (plan.clocks.second ? 0.25 : 0.17) * delay.running.count + 0.08 * delay.memories.count;
  return cost;
}

// The sparse driver is quickest with clocks whose tokens have no more to them than a firing time.
double cost_of_sparse_event(const Net& net, const LanePlan& plan) {
  const auto plain = [&](const LaneDelay& delay) {
    return delay.queue == none && !delay.can_suspend && net.families[delay.instance.family].servers.empty();
  };
  return !plan.delays.empty() && std::all_of(plan.delays.begin(), plan.delays.end(), plain) ? 28 : 60;
}

// Arithmetic on a weighted sum is most often part of a hazard, which is left alone while the sum stays in its bracket.
double cost_of_firing(const Family& family, std::uint32_t row, const LaneProgram& program, Row rows) {
  enum Change : std::uint8_t { unchanged, through_sum, directly };
  std::vector<Change> changed(rows);
  for (const Arc& arc : family.arcs)
    if (arc.change[row] != 0) changed[arc.place[row]] = directly;
  double cost = 0;
  for (const LaneInstruction& x : program) {
    double terms = 0;
    for (const auto& term : x.terms) terms += changed[term.first] != unchanged;
    changed[x.out] = x.terms.empty()             ? std::max({changed[x.a], changed[x.b], changed[x.c]})
                     : terms > 0 || changed[x.a] ? through_sum
                                                 : unchanged;
    const double price = sparse_prices.of(x);
    if (changed[x.out] == directly || (changed[x.out] == through_sum && price > sparse_prices.operation)) cost += price;
    cost += terms * sparse_prices.term;
  }
  return cost;
}

}  // namespace

bool has_too_many_instances(const Net& net) { return count_instances(net) > most_instances || !LaneGraph::fits(net); }

std::string obstacle_to_lanes(const Net& net) {
  if (!net.shortcuts.has(Shortcut::lanes)) return "the lanes are switched off";
  if (has_too_many_instances(net)) return "the net is large";
  // A lane looks at all that are due before each of them fires.
  if (static_cast<double>(most_due_together(net)) > most_instances) return "many `at` firings are due together";
  for (const Family& family : net.families) {
    if (family.timing == Timing::delay && may_be_nan(net, family.servers))
      return "'" + family.name + "' has `servers` that must be checked";
    if (const std::string obstacle = obstacle_in(family); family.per == none && !obstacle.empty())
      return "'" + family.name + "' " + obstacle;
    if (family.timing == Timing::immediate && (family.priority.uses() & ~uses::row))
      return "the priority of '" + family.name + "' varies";
    for (std::uint32_t row = 0; row < family.rows && family.timing != Timing::at; ++row) {
      for (const Arc& arc : family.arcs)
        if (std::abs(arc.change[row]) > 0x1p31) return "'" + family.name + "' moves very many tokens";
    }
  }
  if (const Family* sharp = find_sharp_delay(net))
    return "the clocks of '" + sharp->name + "' may fire closer together than times near `until` can tell";
  return "";
}

std::string obstacle_to_clock_rows(const Net& net) {
  if (net.follows_tokens()) return "its tokens are told apart";
  if (std::string obstacle = obstacle_to_lane_clocks(net); !obstacle.empty()) return obstacle;
  double instances = count_instances(net);
  for (std::uint32_t f = 0; f < net.families.size(); ++f)
    for (std::uint32_t row = 0; net.families[f].timing == Timing::delay && row < net.families[f].rows; ++row)
      if ((instances += most_clocks(net, {f, row})) > most_instances)
        return "'" + net.families[f].name + "' may run many clocks";
  return "";
}

bool is_cheaper_sparse(const Net& net, const LanePlan& plan, Row rows) {
  const double excess = cost_of_step(plan) - cost_of_sparse_event(net, plan);
  if (excess <= 0) return false;
  double sparse = 0, instances = 0;
  for (const Family& family : net.families)
    for (std::uint32_t row = 0; row < family.rows && family.timing != Timing::at; ++row, ++instances)
      sparse += cost_of_firing(family, row, plan.before, rows);
  return sparse < excess * instances;
}

bool may_leap(const Net& net) {
  constexpr double least_large_count = 2000;
  if (net.method != Method::automatic) return net.method == Method::exact_leap;
  for (const Family& family : net.families)
    for (const Arc& arc : family.arcs)
      for (std::uint32_t row = 0; family.timing == Timing::hazard && row < family.rows; ++row)
        if (arc.change[row] != 0 && net.blocks[arc.place.block].kind == Block::Kind::place &&
            most_tokens(net, arc.place.block, arc.place[row]) >= least_large_count)
          return true;
  return false;
}

double most_clocks(const Net& net, Instance delay) {
  const Formula& limit = net.families[delay.family].servers;
  std::optional<double> servers;
  if (!limit.empty() && !(limit.uses() & ~uses::row)) servers = evaluate(limit, {}, delay.row);
  return clocks_to_run(net, delay, 1.0, servers,
                       [&](const Arc& arc) { return most_tokens(net, arc.place.block, arc.place[delay.row]); });
}

}  // namespace clockrace
