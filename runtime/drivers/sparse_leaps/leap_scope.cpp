#include <clockrace/runtime/drivers/sparse_leaps/leap_scope.hpp>

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/firing/firing.hpp>

namespace clockrace {
namespace {

// What some families read of the marking, directly or not.
class Reads {
 public:
  explicit Reads(const Net& net) : blocks(net.blocks.size()), net_(net) {}

  void add(const Formula& formula) { formulas_.push_back(&formula); }
  void add(const Family& family) {
    for (const Formula* formula : timing_formulas(family)) add(*formula);
    for (const Arc& arc : family.arcs)
      if (!arc.need.is(0)) blocks[arc.place.block] = true;
  }

  void close() {
    derived = derived_needed(net_, formulas_, [&](std::uint32_t b) { return net_.blocks[b].uses & uses::marking; });
    for (const std::uint32_t id : derived) add(net_.derived[id].body);
    for (const Formula* formula : formulas_)
      for (const Node& node : formula->nodes)
        if (node.op == Op::load) blocks[node.a] = true;
  }

  std::vector<bool> blocks;
  std::vector<std::uint32_t> derived;

 private:
  const Net& net_;
  std::vector<const Formula*> formulas_;
};

void estimate_costs(const Net& net, const SparsePlan& plan, LeapScope& scope) {
  double programs = 4, flows = 0, terms = 0, longest_sum = 0;
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (!has_channels(family, plan.families[f]) && family.timing != Timing::immediate) continue;
    ++programs;
    flows += family.rows;
  }
  for (const std::uint32_t id : scope.derived) {
    const Derived& value = net.derived[id];
    ++programs;
    const double rows = value.offsets ? value.offsets->back() : value.count;
    terms += rows;
    longest_sum = std::max(longest_sum, rows / std::max(value.count, 1U));
  }
  scope.pass_cost = LeapPrices::program * programs + LeapPrices::flow * flows + LeapPrices::term * terms;
  double places = 0;
  for (const Block& block : net.blocks) places += block.kind == Block::Kind::place ? block.size : 0;
  scope.return_cost = 4 * scope.pass_cost + LeapPrices::place * places;
  scope.candidate_cost =
      LeapPrices::candidate + LeapPrices::split + longest_sum * (LeapPrices::fresh_term + LeapPrices::split_flow);
  scope.step_cost = LeapPrices::single_step + LeapPrices::shared_term * terms / std::max(flows, 1.0);
}

}  // namespace

LeapScope find_leap_scope(const Net& net, const SparsePlan& plan) {
  Reads bounded(net), by_clocks(net);
  std::vector<bool> feeds_immediate(net.blocks.size());
  bounded.add(net.stop);
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    if (family.timing == Timing::at) continue;
    const bool is_immediate = family.timing == Timing::immediate;
    (is_immediate || has_channels(family, plan.families[f]) ? bounded : by_clocks).add(family);
    for (const Move& move : plan.families[f].moves)
      if (is_immediate && move.change.constant < 0) feeds_immediate[move.place.block] = true;
  }
  bounded.close();
  by_clocks.close();

  const auto is_watched = [&](const Move& move) {
    const std::uint32_t block = move.place.block;
    return plan.blocks[block].first_pool || by_clocks.blocks[block] ||
           (feeds_immediate[block] && move.change.constant > 0);
  };
  LeapScope scope{.largest_changes = std::vector<double>(net.blocks.size())};
  for (std::size_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    const FamilyPlan& own = plan.families[f];
    scope.families.push_back(has_channels(family, own) && family.actions.empty() && !own.moves_tokens &&
                             std::ranges::none_of(own.moves, is_watched));
    if (!scope.families.back()) continue;
    for (const Move& move : own.moves) {
      if (!bounded.blocks[move.place.block]) continue;
      double& largest = scope.largest_changes[move.place.block];
      for (std::uint32_t row = 0; row < (move.change.numbers ? family.rows : 1); ++row)
        largest = std::max(largest, std::abs(move.change[row]));
    }
  }
  if (std::ranges::count(scope.families, true) == 0) return {};
  scope.derived = bounded.derived;
  estimate_costs(net, plan, scope);
  return scope;
}

// The doubt grows with the span by each hazard times the turnover of its inputs. For what else a rate reads, the
// outputs stand in. The best span spends as much on candidates as on its pass.
LeapForecast forecast_leaps(World& world, std::vector<double>& turnovers) {
  constexpr double least_large_count = 50;
  const SparsePlan& plan = *world.plan;
  const auto for_each_hazard = [&](const auto& visit) {
    for (const Instance x : plan.channels.instances) {
      const auto is_large = [&](const Arc& arc) { return world.values[arc.place[x.row]] >= least_large_count; };
      const bool leaps = plan.leaps.families[x.family] && std::ranges::any_of(world.plan_of(x).inputs, is_large);
      visit(x, written_hazard(world.family_of(x), world.state(), x.row),
            leaps || (plan.leaps.families[x.family] && world.plan_of(x).inputs.empty()));
    }
  };
  turnovers.assign(plan.slots, 0);
  double total = 0, single = 0, barred = 0;
  for_each_hazard([&](Instance x, double hazard, bool leaps) {
    total += hazard;
    if (!leaps) {
      (plan.leaps.families[x.family] ? single : barred) += hazard;
      return;
    }
    for (const Move& move : world.plan_of(x).moves)
      turnovers[move.place[x.row]] +=
          hazard * std::abs(move.change[x.row]) / std::max(world.values[move.place[x.row]], 1.0);
  });
  if (!(single + barred < total)) return {};
  double slope = 0;
  for_each_hazard([&](Instance x, double hazard, bool) {
    const Family& family = world.family_of(x);
    for (const Arc& arc : family.arcs)
      if (arc.need[x.row] > 0 ||
          ((family.rate.uses() & uses::marking) && plan.leaps.largest_changes[arc.place.block] > 0))
        slope += hazard * turnovers[arc.place[x.row]];
  });
  const double pass = plan.leaps.pass_cost, candidate_cost = plan.leaps.candidate_cost;
  const double sample_gap = world.until / static_cast<double>(world.net->layout.times.size());
  const double span = std::min(std::sqrt(pass / (candidate_cost * slope)), sample_gap);
  const double returns = barred + 1 / sample_gap;
  const double cost = pass / span + plan.leaps.return_cost * returns + candidate_cost * (slope * span + single);
  return {span, (total - single - barred) * span, plan.leaps.step_cost * total / cost};
}

}  // namespace clockrace
