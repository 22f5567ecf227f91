#include <clockrace/runtime/drivers/lanes/change_plan.hpp>

#include <clockrace/systems/lanes/change_words.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace clockrace {
namespace {

// The count of events, and then each slot that a reaction changes.
std::vector<RowChanges> count_changes(const Net& net, const LanePlan& plan) {
  const std::size_t count = plan.outcomes.size();
  std::map<Row, std::vector<double>> by_slot;
  std::vector<RowChanges> rows{{plan.watch.events, false, std::vector<double>(count, 1)}};
  rows[0].by_outcome[0] = 0;
  for (std::size_t o = 1; o < count; ++o) {
    const Instance instance = plan.outcomes[o];
    if (net.families[instance.family].is_hidden) rows[0].by_outcome[o] = 0;
    for (const Arc& arc : net.families[instance.family].arcs)
      if (const double change = arc.change[instance.row]; change != 0)
        by_slot.try_emplace(arc.place[instance.row], count).first->second[o] = change;
  }
  for (auto& [slot, changes] : by_slot) rows.push_back({slot, false, std::move(changes)});
  return rows;
}

Moves list_moves(const std::vector<RowChanges>& rows, LaneGraph& g) {
  Moves moves;
  std::vector<std::vector<Moves::Move>> by_outcome(rows.front().by_outcome.size());
  for (std::size_t o = 0; o < by_outcome.size(); ++o) {
    for (const RowChanges& changes : rows)
      if (changes.by_outcome[o] != 0) by_outcome[o].push_back({changes.row, changes.by_outcome[o]});
    moves.each = std::max(moves.each, by_outcome[o].size());
  }
  const Row unused = g.add_rows(static_cast<Row>(moves.each));
  for (const std::vector<Moves::Move>& own : by_outcome)
    for (Row k = 0; k < moves.each; ++k) moves.all.push_back(k < own.size() ? own[k] : Moves::Move{unused + k});
  return moves;
}

// Kernels make a pass over the outcomes for each word, and one operation on a vector of 8 lanes for each field.
bool scattering_pays(const LanePlan& plan) {
  std::size_t saved = 0;
  for (const ChangeWord& word : plan.changes.words) saved += plan.outcomes.size() + 2 * word.fields.size();
  return plan.delays.empty() && saved > plan.outcomes.size() + 24 * (plan.moves.each + 2);
}

// A row that each outcome sets to value(outcome), or to 0 if nothing fires.
template <class Value>
RowChanges told_in(Row row, const LanePlan& plan, Value value) {
  RowChanges changes{row, true, {0}};
  for (std::size_t o = 1; o < plan.outcomes.size(); ++o) changes.by_outcome.push_back(static_cast<double>(value(o)));
  return changes;
}

std::vector<Row> slots_read(const Net& net, const LanePlan& plan) {
  std::set<Row> rows;
  for (const LaneProgram* program : {&plan.before, &plan.after_draw, &plan.before_firing}) {
    for (const LaneInstruction& instruction : *program) {
      rows.insert({instruction.a, instruction.b, instruction.c});
      for (const auto& term : instruction.terms) rows.insert(term.first);
    }
  }
  for (const auto* channels : {&plan.hazards, &plan.thinned, &plan.immediates})
    for (const Channel& channel : *channels) rows.insert({channel.a, channel.b, channel.rate_row});
  for (const LaneDelay& delay : plan.delays) rows.insert(delay.wanted);
  for (const auto& jump : plan.jumps) rows.insert(jump.second);
  return {rows.upper_bound(slot::time), rows.lower_bound(static_cast<Row>(net.initial.size()))};
}

}  // namespace

Taking taking(const Family& family, std::uint32_t row, std::uint32_t slot) {
  for (std::uint32_t a = 0; a < family.arcs.size(); ++a) {
    if (family.arcs[a].change[row] >= 0 || family.arcs[a].place[row] != slot) continue;
    if (a == family.per) return Taking::own;
    return family.take == Take::random ? Taking::random : family.take == Take::oldest ? Taking::oldest : Taking::newest;
  }
  return Taking::nothing;
}

void plan_changes(const Net& net, LaneGraph& g, LanePlan& plan) {
  std::vector<RowChanges> rows = count_changes(net, plan);
  plan.moves = list_moves(rows, g);
  for (const RowChanges& changes : std::span(rows).subspan(1)) {
    const double gain = *std::max_element(changes.by_outcome.begin(), changes.by_outcome.end());
    if (gain > 0) plan.growing.push_back(changes.row);
    plan.largest_gain = std::max(plan.largest_gain, gain);
  }
  const auto family_of = [&](std::size_t o) -> const Family& { return net.families[plan.outcomes[o].family]; };
  for (ClockedPlace& place : plan.clocked) {
    place.takings = {Taking::nothing};
    for (std::size_t o = 1; o < plan.outcomes.size(); ++o)
      place.takings.push_back(taking(family_of(o), plan.outcomes[o].row, place.slot));
    rows.push_back(told_in(place.taking = g.add_rows(), plan, [&](std::size_t o) { return place.takings[o]; }));
  }
  std::vector<std::uint8_t>& acts = plan.moves.acts = {false};
  for (std::size_t o = 1; o < plan.outcomes.size(); ++o)
    acts.push_back(!family_of(o).actions.empty() || (plan.queues && !plan.queues->firings[o].empty()));
  if (std::count(acts.begin(), acts.end(), true))
    rows.push_back(told_in(plan.acts = g.add_rows(), plan, [&](std::size_t o) { return acts[o]; }));
  for (const Selection& selection : {plan.hazard_selection, plan.immediate_selection})
    if (selection.count > 0) plan.changes.selections.push_back(selection);
  plan.changes.first_forced = static_cast<std::uint32_t>(plan.outcomes.size() - plan.delays.size());
  plan.logged_changes = plan.changes;
  plan.changes.words = pack_changes(rows);
  rows.push_back(told_in(plan.outcome, plan, [](std::size_t o) { return o; }));
  plan.logged_changes.words = pack_changes(rows);
  if (plan.acts) plan.changes = plan.logged_changes;
  plan.scatters = scattering_pays(plan);
}

void plan_lone_steps(const Net& net, LanePlan& plan) {
  if (plan.queues) return;
  LonePlan& lone = plan.lone;
  lone.recalls = net.shortcuts.has(Shortcut::marking_cache) && !plan.integrates_in_time && plan.thinned.empty() &&
                 plan.jumps.empty();
  lone.forecasts =
      net.shortcuts.has(Shortcut::forecast) && !plan.integrates_in_time && !plan.hazards.empty() && plan.delays.empty();
  lone.inputs = slots_read(net, plan);
  lone.words = pack_changes(count_changes(net, plan), most_lanes);
}

}  // namespace clockrace
