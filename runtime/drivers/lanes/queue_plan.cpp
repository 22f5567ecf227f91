#include <clockrace/runtime/drivers/lanes/queue_plan.hpp>

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>
#include <clockrace/runtime/drivers/lanes/queue_eligibility.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/value.hpp>
#include <clockrace/systems/firing/steps.hpp>

namespace clockrace {
namespace {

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

void add_delay(const Net& net, LaneGraph& g, LaneDelay& delay, QueuePlan& plan) {
  const Family& family = net.families[delay.instance.family];
  delay.queue = queue_at(plan, family.arcs[family.per].place[delay.instance.row]);
  std::vector<QueuePlan::Delay>& delays = plan.queues[delay.queue].delays;
  delay.in_queue = static_cast<std::uint32_t>(delays.size());
  QueuePlan::Delay& queued =
      delays.emplace_back(QueuePlan::Delay{delay.running.first, delay.running.used, delay.can_tie, family.memory});
  if (!family.speed.empty()) {
    queued.virtual_time = g.add_rows();
    queued.times = g.add_rows();
  }
  if (!(family.law.uses & uses::token)) return;
  queued.duration = family.law.values.data();
  queued.view = view_of(net, family, family.per);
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
    if (take.how == Taking::own) take.delay = std::ranges::find(lanes.delays, outcome, &LaneDelay::outcome)->in_queue;
    for (const Wait& wait : family.waits)
      if (wait.place[row] == slot) take.waited = wait.value.base;
    plan.queues[queue].has_bag |= take.how == Taking::random;
    if (take.view) carried[net.blocks[plan.queues[queue].block].token_kind] = take.view;
    take.is_logged = firing.takes.empty();
    firing.takes.push_back(take);
  }
  for (const Arc& arc : family.arcs) {
    const std::uint32_t queue = queue_at(plan, arc.place[row]), kind = net.blocks[arc.place.block].token_kind;
    if (queue == none || arc.change[row] <= 0) continue;
    if (kind != none && !carried[kind]) firing.made.push_back(kind);
    firing.gives.push_back(
        {queue, kind == none || !carried[kind] ? plan.queues[queue].view : carried[kind], arc.ids.output});
  }
  for_each_step(family.actions, [&](const Step& step) {
    const Block& target = net.blocks[step.target.block];
    if (target.token_kind == none || std::ranges::count(firing.assigned_views, step.target.block) > 0) return;
    firing.assigned_views.push_back(step.target.block);
  });
  return firing;
}

}  // namespace

void list_queues(const Net& net, LaneGraph& g, LanePlan& lanes) {
  QueuePlan& plan = *lanes.queues;
  const std::vector<bool> queued = queued_blocks(net);
  for (std::uint32_t b = 0; b < net.blocks.size(); ++b)
    for (std::uint32_t k = 0; queued[b] && k < net.blocks[b].size; ++k)
      plan.queues.push_back(describe_queue(net, b, net.blocks[b].first + k));
  for (LaneDelay& delay : lanes.delays)
    if (net.families[delay.instance.family].per != none) add_delay(net, g, delay, plan);
  plan.firings.emplace_back();
  for (std::size_t outcome = 1; outcome < lanes.outcomes.size(); ++outcome)
    plan.firings.push_back(plan_firing(net, lanes, outcome, plan));
}

void plan_real_times(const Net& net, LaneGraph& g, LanePlan& lanes) {
  QueuePlan& plan = *lanes.queues;
  const auto row = [&](Row which) { return Value{&g, g.row(which)}; };
  const Value now{&g, g.time()};
  const Value stands_still = either({&g, g.row_or(0, lanes.instant)}, {&g, g.row_or(0, lanes.stop)});
  Value is_bad = now.like(0);
  for (LaneDelay& delay : lanes.delays) {
    if (delay.queue == none) continue;
    const QueuePlan::Delay& queued = plan.queues[delay.queue].delays[delay.in_queue];
    if (!queued.virtual_time) continue;
    const Value written{&g, g.instance(net.families[delay.instance.family].speed, delay.instance.row)};
    const Value speed = select(select(stands_still, 0.0, row(queued.served)), written, 0.0);
    const Value wait = larger(row(queued.times) - row(queued.virtual_time), 0.0) / speed;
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
    const Row time = lanes.queues->queues[delay.queue].delays[delay.in_queue].virtual_time;
    const Value speed{&g, g.row(delay.speed)};
    g.assign(time, (Value{&g, g.row(time)} + select(speed, speed * Value{&g, elapsed}, 0.0)).id);
  }
}

}  // namespace clockrace
