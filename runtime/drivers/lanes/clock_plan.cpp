#include <clockrace/runtime/drivers/lanes/clock_plan.hpp>

#include <clockrace/runtime/drivers/lanes/eligibility.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <algorithm>

namespace clockrace {
namespace {

void describe(const Family& family, LaneDelay& delay, std::vector<ClockedPlace>& clocked) {
  const std::uint32_t row = delay.instance.row;
  delay.can_tie = family.law.form->can_tie();
  delay.keeps_token = keeps_token(family, row);
  delay.can_suspend = !family.guard.empty() || (family.servers.uses() & uses::changing) || family.needs_other_tokens();
  delay.has_likelihood = !family.views.empty();
  if (delay.can_suspend) delay.memory = family.memory;
  if (family.per == none) return;
  const std::uint32_t slot = family.arcs[family.per].place[row];
  const auto known = std::find_if(clocked.begin(), clocked.end(), [&](auto& x) { return x.slot == slot; });
  delay.place = static_cast<std::uint32_t>(known - clocked.begin());
  if (known == clocked.end()) clocked.push_back({slot});
  clocked[delay.place].delays.push_back(delay.number);
}

NodeId wanted_clocks(const Net& net, Instance delay, LaneGraph& g) {
  const NodeId guard = g.instance_or(1, net.families[delay.family].guard, delay.row);
  return g.make(Op::select, guard, g.clocks_to_run(delay), g.constant(0));
}

// A number that belongs to the delay with the earliest clock.
template <class Of>
NodeId of_earliest(LaneGraph& g, const LanePlan& plan, Of of) {
  NodeId value = g.constant(of(plan.delays.back()));
  for (auto delay = plan.delays.rbegin() + 1; delay != plan.delays.rend(); ++delay) {
    const NodeId end = g.constant(delay->running.first + delay->running.count - plan.clocks.first);
    value = g.make(Op::select, g.make(Op::less, g.row(plan.clocks.position), end), g.constant(of(*delay)), value);
  }
  return value;
}

// The place's count is already that after the firing.
NodeId rank_taken(LaneGraph& g, const LanePlan& plan, const ClockedPlace& place, Taking how) {
  if (how == Taking::own)
    return g.make(Op::subtract, g.row(plan.clocks.position),
                  of_earliest(g, plan, [&](auto& x) { return x.running.first - plan.clocks.first; }));
  if (how != Taking::random) return how == Taking::oldest ? g.constant(0) : g.row(place.slot);
  const NodeId before = g.make(Op::add, g.row(place.slot), g.constant(1));
  return g.make(Op::floor, g.make(Op::multiply, g.row(place.uniform), before));
}

}  // namespace

void add_clock_rows(const Net& net, LaneGraph& g, LanePlan& plan) {
  plan.clocks.first = g.layout.count;
  for (LaneDelay& delay : plan.delays) {
    const Family& family = net.families[delay.instance.family];
    if (plan.queues && family.per != none) {
      delay.can_tie = family.law.form->can_tie();
      const Row shown = delay.can_tie ? 2 : 1;
      delay.running = {g.add_rows(shown), shown};
      continue;
    }
    const auto count = static_cast<Row>(std::max(1.0, most_clocks(net, delay.instance)));
    delay.running = {g.add_rows(count), count};
    describe(family, delay, plan.clocked);
  }
  plan.clocks.count = g.layout.count - plan.clocks.first;
  for (Row r = plan.clocks.count; r % 8 != 0; ++r) g.layout.constants.emplace_back(g.add_rows(), infinity);
  plan.clocks.time = g.add_rows();
  plan.clocks.position = g.add_rows();
  plan.changes.forced = g.add_rows();
  for (LaneDelay& delay : plan.delays) {
    const Row count = delay.running.count;
    const bool keeps_ages = delay.has_likelihood || net.pauses;
    delay.running.used = g.add_rows();
    if (keeps_ages) delay.running.beside = g.add_rows(count);
    if (delay.memory.keeps_duration)
      delay.memories = {g.add_rows(count), count, g.add_rows(), keeps_ages ? g.add_rows(count) : 0};
    if (delay.can_tie && !plan.clocks.second) plan.clocks.second = g.add_rows();
  }
}

std::vector<NodeId> plan_wanted_clocks(const Net& net, LaneGraph& g, LanePlan& plan, NodeId instant) {
  std::vector<NodeId> wanted;
  for (LaneDelay& delay : plan.delays) {
    wanted.push_back(wanted_clocks(net, delay.instance, g));
    delay.wanted = g.output(g.make(Op::select, instant, g.row(delay.running.used), wanted.back()));
  }
  return wanted;
}

bool moves_clocked(const LanePlan& plan, const Family& family, std::uint32_t row) {
  return std::ranges::any_of(family.arcs, [&](const Arc& arc) {
    return arc.change[row] != 0 && std::ranges::count(plan.clocked, arc.place[row], &ClockedPlace::slot) > 0;
  });
}

NodeId earliest_outcome(LaneGraph& g, const LanePlan& plan) {
  return of_earliest(g, plan, [](const LaneDelay& delay) { return delay.outcome; });
}

void plan_ranks_taken(LaneGraph& g, LanePlan& plan) {
  for (ClockedPlace& place : plan.clocked) {
    NodeId rank = g.constant(infinity);
    for (const Taking how : {Taking::own, Taking::random, Taking::oldest, Taking::newest}) {
      if (std::find(place.takings.begin(), place.takings.end(), how) == place.takings.end()) continue;
      if (how == Taking::random) place.uniform = g.add_rows();
      if (how == Taking::random && !plan.token_stream) plan.token_stream = g.add_rows(4);
      const NodeId takes = g.make(Op::equal, g.row(place.taking), g.constant(static_cast<double>(how)));
      rank = g.make(Op::select, takes, rank_taken(g, plan, place, how), rank);
    }
    g.output_in(place.rank = g.add_rows(), rank);
  }
}

}  // namespace clockrace
