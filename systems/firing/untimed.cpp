#include <clockrace/systems/firing/untimed.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/firing/firing.hpp>

namespace clockrace {
namespace {

bool is_enabled(World& world, UntimedId id) {
  const Instance instance = world.plan->untimed[id];
  return is_enabled(world.family_of(instance), world.state(), instance.row);
}

}  // namespace

Untimed::Untimed(const Net& net, const SparsePlan& plan) : schedule_(net), urns_(net) {
  std::vector<Status> by_family;
  for (const Family& family : net.families)
    by_family.push_back({.scheduled = family.timing == Timing::at, .watches = is_crowded(net, family)});
  statuses_.reserve(plan.untimed.size());
  for (const Instance instance : plan.untimed) statuses_.push_back(by_family[instance.family]);
}

void Untimed::clear(World& world, bool same_marking) {
  end_instant();
  for (std::vector<UntimedId>* list : {&immediates_to_review_, &scheduled_to_review_}) {
    for (const UntimedId id : *list) statuses_[id].awaits_review = false;
    list->clear();
  }
  immediates_.clear();
  immediate_watches_.clear();
  if (!same_marking) {
    to_review_at_start_.clear();
    for (const UntimedId id : statuses_.ids())
      if (!statuses_[id].scheduled && (statuses_[id].watches || is_enabled(world, id)))
        to_review_at_start_.push_back(id);
  }
  for (const UntimedId id : to_review_at_start_) request_review(id);
}

void Untimed::start(World& world, bool same_marking) {
  if (statuses_.empty()) return;
  clear(world, same_marking);
  schedule_.start(world.state());
  queue_schedule(world);
}

void Untimed::resume(World& world, const std::vector<Instance>& due) {
  clear(world, false);
  schedule_.resume(world.state());
  queue_schedule(world);
  for (const Instance instance : due) make_due(world, instance);
}

void Untimed::save(World& world, std::vector<Instance>& due) const {
  for (const UntimedId id : due_) due.insert(due.end(), statuses_[id].due, world.plan->untimed[id]);
  schedule_.save(world.now(), due);
}

void Untimed::request_all_reviews() {
  immediates_to_review_.clear();
  for (const UntimedId id : statuses_.ids()) {
    if (statuses_[id].scheduled) continue;
    statuses_[id].awaits_review = true;
    immediates_to_review_.push_back(id);
  }
}

void Untimed::watch(World& world, UntimedId id, bool enabled) {
  Watches& watches = statuses_[id].scheduled ? scheduled_watches_ : immediate_watches_;
  if (enabled) {
    watches.await_new_rank(*world.net, world.plan->untimed[id], world.state(), id.index());
  } else {
    watches.await_enabling(*world.net, world.plan->untimed[id], world.state(), id.index());
  }
}

void Untimed::wake(std::uint32_t slot) {
  for (Watches* watches : {&immediate_watches_, &scheduled_watches_})
    watches->wake(slot, [&](std::uint32_t id) { request_review(UntimedId(id)); });
}

bool Untimed::confirm(World& world, UntimedId id) {
  if (!statuses_[id].watches || is_enabled(world, id)) return true;
  watch(world, id, false);
  return false;
}

UntimedId Untimed::pop_confirmed(World& world, TieBreak& ties, std::uint32_t first_id) {
  const std::uint32_t ticket = ties.top().stamp;
  const UntimedId id(ties.pop() - first_id);
  return statuses_[id].ticket == ticket && confirm(world, id) ? id : UntimedId();
}

UntimedId Untimed::take_winner(World& world, TieBreak& ties, std::uint32_t first_id) {
  if (ties.top().id < first_urn(first_id)) return pop_confirmed(world, ties, first_id);
  const UntimedId id = urns_.draw(ties, first_urn(first_id), world.variates);
  if (!id) return {};
  statuses_[id].in_urn = false;
  if (confirm(world, id)) return id;
  urns_.enter(ties, first_urn(first_id), world.variates);
  return {};
}

// A tie has no memory, so an instance may simply enter again, with a new ticket, whenever what it reads has changed.
void Untimed::enter(World& world, std::vector<UntimedId>& ids, TieBreak& ties, std::uint32_t first_id) {
  for (const UntimedId id : ids) {
    Status& status = statuses_[id];
    const Instance x = world.plan->untimed[id];
    status.awaits_review = false;
    ++status.ticket;
    poll_interrupt(++reviews_);
    if (status.scheduled && status.due == 0) continue;
    if (urns_.serves(x.family)) {
      if (!std::exchange(status.in_urn, true)) urns_.add(x.family, id);
      continue;
    }
    const bool enabled = is_enabled(world, id);
    if (status.watches) watch(world, id, enabled);
    if (!enabled) continue;
    const TieRank rank = tie_rank(*world.net, x, world.state());
    if (rank.weight == 0 && !status.scheduled) continue;
    const double least_of_its_draws = world.exponential_for(x) / std::max(1U, status.due);
    ties.push(first_id + id.index(), rank.priority, rank.weight, least_of_its_draws, status.ticket);
  }
  ids.clear();
}

// With one instance to look at there is no tie to break. It awaits review as long as it is enabled.
UntimedId Untimed::lone_immediate(World& world) {
  const UntimedId id = immediates_to_review_.back();
  const Instance x = world.plan->untimed[id];
  const Family& family = world.family_of(x);
  const bool unranked = family.priority.empty() && family.weight.empty();
  const bool enabled = is_enabled(family, world.state(), x.row);
  if (enabled && (unranked || tie_rank(*world.net, x, world.state()).weight > 0)) return id;
  if (statuses_[id].watches) watch(world, id, enabled);
  statuses_[id].awaits_review = false;
  immediates_to_review_.clear();
  return {};
}

UntimedId Untimed::draw_immediate(World& world) {
  if (is_alone()) return lone_immediate(world);
  enter(world, immediates_to_review_, immediates_, 0);
  if (immediates_.size() > 2 * statuses_.size() + 64)
    immediates_.erase_if([&](const TieBreak::Entry& entry) { return is_stale(entry); });
  while (!immediates_.empty()) {
    const UntimedId id = pop_confirmed(world, immediates_, 0);
    if (!id) continue;
    request_review(id);
    return id;
  }
  return {};
}

const std::vector<UntimedId>& Untimed::rivals(World& world) {
  rivals_.clear();
  if (is_alone()) {
    if (const UntimedId id = lone_immediate(world)) rivals_.push_back(id);
    return rivals_;
  }
  enter(world, immediates_to_review_, immediates_, 0);
  while (!immediates_.empty() && is_stale(immediates_.top())) immediates_.pop();
  double highest = -infinity;
  for (const TieBreak::Entry& entry : immediates_.entries()) {
    const UntimedId id(entry.id);
    if (entry.priority < highest || is_stale(entry) || (statuses_[id].watches && !is_enabled(world, id))) continue;
    if (std::exchange(highest, entry.priority) < entry.priority) rivals_.clear();
    rivals_.push_back(id);
  }
  std::ranges::sort(rivals_);
  return rivals_;
}

void Untimed::make_due(const World& world, Instance instance) {
  const UntimedId id = world.plan_of(instance).first_untimed + instance.row;
  ++statuses_[id].due;
  if (!std::exchange(statuses_[id].listed, true)) due_.push_back(id);
  statuses_[id].in_urn = urns_.serves(instance.family);
  if (statuses_[id].in_urn) {
    urns_.add(instance.family, id);
    touch(world.plan->untimed[id]);  // an urn gives its rows out of order, which the processor cannot foresee
  } else {
    request_review(id);
  }
}

void Untimed::reach_schedule(World& world) {
  while (const std::optional<Instance> instance = schedule_.pop(world.state())) make_due(world, *instance);
  queue_schedule(world);
}

void Untimed::enter_due(World& world, TieBreak& ties, std::uint32_t first_id) {
  if (!scheduled_to_review_.empty()) enter(world, scheduled_to_review_, ties, first_id);
  urns_.enter(ties, first_urn(first_id), world.variates);
}

void Untimed::end_instant() {
  if (due_.empty()) return;
  for (const UntimedId id : due_) {
    statuses_[id].due = 0;
    statuses_[id].listed = false;
  }
  due_.clear();
  urns_.clear();
  scheduled_watches_.clear();
}

}  // namespace clockrace
