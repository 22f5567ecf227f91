#include <clockrace/runtime/drivers/lanes/queue_plan.hpp>

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/value.hpp>
#include <clockrace/systems/firing/start.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>

namespace clockrace {
namespace {

// For each block, whether its tokens are told apart.
std::vector<bool> queued_blocks(const Net& net) {
  std::vector<bool> queued;
  for (const Block& block : net.blocks) queued.push_back(block.kind == Block::Kind::place && block.token_kind != none);
  for (const Family& family : net.families) {
    if (family.per != none) queued[family.arcs[family.per].place.block] = true;
    for (const Wait& wait : family.waits) queued[wait.place.block] = true;
  }
  return queued;
}

bool is_plain_delay(const Net& net, const Family& family) {
  const Arc& own = family.arcs[family.per];
  const LawFormula& law = family.law;
  const bool may_wait = !family.servers.empty() || family.needs_other_tokens();
  if (!own.need.is(1) || !own.change.is(-1) || (may_wait && !net.blocks[own.place.block].order.empty())) return false;
  if (!family.hazard_ratio.empty() || !family.age.empty() || !family.clock_guard.empty() || !family.views.empty())
    return false;
  if ((law.uses & uses::changing) || law.form->carries_phase() || family.memory.has_token_age) return false;
  if (!family.speed.empty() && (law.form->can_tie() || (family.speed.uses() & uses::token))) return false;
  return !(law.uses & uses::token) || (law.form->name() == "fixed" && law.values.size() == 1);
}

// At most one token leaves or enters each queue, at most one of a kind goes on or is made, and none is read but those.
bool has_plain_moves(const Net& net, const std::vector<bool>& queued, const Family& family, std::uint32_t row) {
  std::vector<int> taken(net.token_kinds.size()), given(taken.size());
  for (const Arc& arc : family.arcs) {
    const double change = arc.change[row];
    const Block& place = net.blocks[arc.place.block];
    if (!queued[arc.place.block]) continue;
    if (change == 0 && place.token_kind != none && arc.need[row] > 0) return false;
    if (change == 0) continue;
    if (std::abs(change) > 1 || family.timing == Timing::at) return false;
    if (change < 0 && family.take == Take::newest && !place.order.empty()) return false;
    if (place.token_kind != none) ++(change < 0 ? taken : given)[place.token_kind];
  }
  for (std::size_t kind = 0; kind < taken.size(); ++kind)
    if (taken[kind] > 1 || (taken[kind] == 0 && given[kind] > 1)) return false;
  const auto is_taken = [&](std::uint32_t slot) {
    return std::ranges::any_of(family.arcs, [&](const Arc& x) { return x.place[row] == slot && x.change[row] < 0; });
  };
  const auto is_lone = [&](const Wait& wait) {
    return std::ranges::count(family.waits, wait.place[row], [&](const Wait& x) { return x.place[row]; }) == 1;
  };
  return std::ranges::all_of(family.waits, [&](const Wait& x) { return is_taken(x.place[row]) && is_lone(x); }) &&
         std::ranges::all_of(family.token_inputs,
                             [&](const TokenInput& x) { return family.arcs[x.arc].change[row] < 0; });
}

// The sparse driver is the faster where every token only waits for the first of its own clocks.
bool has_identities(const Net& net, const std::vector<bool>& queued) {
  const auto tells_apart = [&](const Family& family) {
    if (!family.waits.empty()) return true;
    if (family.per != none)
      return family.needs_other_tokens() || !family.guard.empty() || !family.servers.empty() || !family.speed.empty();
    return std::ranges::any_of(family.arcs,
                               [&](const Arc& x) { return queued[x.place.block] && x.change.constant < 0; });
  };
  return !net.token_kinds.empty() || std::ranges::any_of(net.families, tells_apart);
}

// Many tokens in each of 64 lanes would fit no cache.
bool starts_with_few_tokens(const Net& net) {
  constexpr double most_tokens = 256;
  Starter starter(net);
  for (const std::uint64_t scenario : {std::uint64_t{0}, std::uint64_t{net.layout.scenarios - 1}}) {
    try {
      starter.start(0, scenario * net.layout.replicates);
    } catch (const PathFailure&) {
      return false;  // the run reports it
    }
    double tokens = 0;
    for (const Block& block : net.blocks)
      for (std::uint32_t k = 0; block.kind == Block::Kind::place && k < block.size; ++k)
        tokens += starter.values()[block.first + k];
    if (tokens > most_tokens) return false;
  }
  return true;
}

std::uint32_t queue_at(const QueuePlan& plan, std::uint32_t slot) {
  const auto found = std::ranges::find(plan.queues, slot, &QueuePlan::Queue::slot);
  return found == plan.queues.end() ? none : static_cast<std::uint32_t>(found - plan.queues.begin());
}

Row view_of(const Net& net, const Family& family, std::uint32_t arc) {
  const auto input = std::ranges::find(family.token_inputs, arc, &TokenInput::arc);
  const std::uint32_t kind = net.blocks[family.arcs[arc].place.block].token_kind;
  if (kind == none) return 0;
  return net.blocks[input == family.token_inputs.end() ? net.token_kinds[kind].view : input->view].first;
}

QueuePlan::Queue describe_queue(const Net& net, std::uint32_t block, std::uint32_t slot) {
  QueuePlan::Queue queue{block, slot};
  const Block& place = net.blocks[block];
  if (place.token_kind == none) return queue;
  const TokenKind& kind = net.token_kinds[place.token_kind];
  queue.attributes = static_cast<std::uint32_t>(kind.attributes.size());
  queue.view = net.blocks[kind.view].first;
  if (!place.order.empty()) queue.order = &place.order;
  queue.order_needs = derived_needed(net, {&place.order});
  return queue;
}

void add_line(const Net& net, LaneGraph& g, LaneDelay& delay, QueuePlan& plan) {
  const Family& family = net.families[delay.instance.family];
  delay.queue = queue_at(plan, family.arcs[family.per].place[delay.instance.row]);
  std::vector<QueuePlan::Line>& lines = plan.queues[delay.queue].lines;
  delay.line = static_cast<std::uint32_t>(lines.size());
  QueuePlan::Line& line = lines.emplace_back(
      QueuePlan::Line{delay.number, delay.running.first, delay.running.used, delay.can_tie, family.memory});
  if (!family.speed.empty()) {
    line.virtual_time = g.add_rows();
    line.times = g.add_rows();
  }
  if (!(family.law.uses & uses::token)) return;
  line.duration = family.law.values.data();
  line.view = view_of(net, family, family.per);
}

QueuePlan::Firing plan_firing(const Net& net, const LanePlan& lanes, std::size_t outcome, QueuePlan& plan) {
  const auto [f, row] = lanes.outcomes[outcome];
  const Family& family = net.families[f];
  QueuePlan::Firing firing;
  std::vector<Row> carried(net.token_kinds.size());
  for (std::uint32_t a = 0; a < family.arcs.size(); ++a) {
    const std::uint32_t slot = family.arcs[a].place[row], queue = queue_at(plan, slot);
    if (queue == none || family.arcs[a].change[row] >= 0) continue;
    QueuePlan::Take take{.queue = queue, .how = taking(family, row, slot), .view = view_of(net, family, a)};
    take.id_column = family.arcs[a].ids.input;
    if (take.how == Taking::own) take.line = std::ranges::find(lanes.delays, outcome, &LaneDelay::outcome)->line;
    for (const Wait& wait : family.waits)
      if (wait.place[row] == slot) take.waited = wait.value.base;
    plan.queues[queue].has_bag |= take.how == Taking::random;
    if (take.view) carried[net.blocks[plan.queues[queue].block].token_kind] = take.view;
    firing.takes.push_back(take);
  }
  for (const Arc& arc : family.arcs) {
    const std::uint32_t queue = queue_at(plan, arc.place[row]), kind = net.blocks[arc.place.block].token_kind;
    if (queue == none || arc.change[row] <= 0) continue;
    if (kind != none && !carried[kind]) firing.made.push_back(kind);
    firing.gives.push_back(
        {queue, kind == none || !carried[kind] ? plan.queues[queue].view : carried[kind], arc.ids.output});
  }
  return firing;
}

}  // namespace

bool fits_queues(const Net& net) {
  constexpr std::size_t most_queues = 32;
  if (!net.shortcuts.has(Shortcut::lane_queues) || net.pauses || !net.token_filters.empty()) return false;
  const std::vector<bool> queued = queued_blocks(net), assigned = assigned_blocks(net);
  std::size_t queues = 0;
  for (std::size_t b = 0; b < net.blocks.size(); ++b) {
    if (queued[b] && assigned[b]) return false;
    queues += queued[b] ? net.blocks[b].size : 0;
  }
  for (const Family& family : net.families) {
    if (family.is_hidden || (family.per != none && !is_plain_delay(net, family))) return false;
    for (std::uint32_t row = 0; row < family.rows; ++row)
      if (!has_plain_moves(net, queued, family, row)) return false;
  }
  return queues <= most_queues && has_identities(net, queued) && starts_with_few_tokens(net);
}

void list_queues(const Net& net, LaneGraph& g, LanePlan& lanes) {
  QueuePlan& plan = *lanes.queues;
  const std::vector<bool> queued = queued_blocks(net);
  for (std::uint32_t b = 0; b < net.blocks.size(); ++b)
    for (std::uint32_t k = 0; queued[b] && k < net.blocks[b].size; ++k)
      plan.queues.push_back(describe_queue(net, b, net.blocks[b].first + k));
  for (LaneDelay& delay : lanes.delays)
    if (net.families[delay.instance.family].per != none) add_line(net, g, delay, plan);
  plan.firings.emplace_back();
  for (std::size_t outcome = 1; outcome < lanes.outcomes.size(); ++outcome)
    plan.firings.push_back(plan_firing(net, lanes, outcome, plan));
}

void plan_real_times(const Net& net, LaneGraph& g, LanePlan& lanes) {
  QueuePlan& plan = *lanes.queues;
  const auto row = [&](Row which) { return Value{&g, g.row(which)}; };
  const Value now{&g, g.time()};
  Value is_bad = now.like(0);
  for (LaneDelay& delay : lanes.delays) {
    if (delay.queue == none) continue;
    const QueuePlan::Line& line = plan.queues[delay.queue].lines[delay.line];
    if (!line.virtual_time) continue;
    const Value written{&g, g.instance(net.families[delay.instance.family].speed, delay.instance.row)};
    const Value speed = select(select(Value{&g, g.row_or(0, lanes.instant)}, 0.0, row(line.served)), written, 0.0);
    const Value wait = larger(row(line.times) - row(line.virtual_time), 0.0) / speed;
    g.output_in(delay.running.first, select(less(now.like(0), speed), now + wait, infinity).id);
    delay.speed = g.kept(speed.id);
    is_bad = either(is_bad, Value{&g, g.no(both(at_most(now.like(0), speed), less(speed, infinity)).id)});
  }
  if (!g.value_of(is_bad.id)) plan.bad_speed = g.output(is_bad.id);
  plan.real_times = g.program();
}

void plan_virtual_times(LaneGraph& g, const LanePlan& lanes, NodeId elapsed) {
  for (const LaneDelay& delay : lanes.delays) {
    if (!delay.speed) continue;
    const Row time = lanes.queues->queues[delay.queue].lines[delay.line].virtual_time;
    const Value speed{&g, g.row(delay.speed)};
    g.assign(time, (Value{&g, g.row(time)} + select(speed, speed * Value{&g, elapsed}, 0.0)).id);
  }
}

}  // namespace clockrace
