#include <clockrace/systems/firing/untimed.hpp>

#include <clockrace/systems/firing/firing.hpp>

namespace clockrace {

Untimed::Untimed(const Net& net, const SparsePlan& plan) : schedule_(net) {
  for (const Instance instance : plan.untimed)
    statuses_.push_back({.scheduled = net.families[instance.family].timing == Timing::at});
}

void Untimed::clear(World& world, bool same_marking) {
  end_instant();
  for (std::vector<UntimedId>* list : {&immediates_to_review_, &scheduled_to_review_}) {
    for (const UntimedId id : *list) statuses_[id].awaits_review = false;
    list->clear();
  }
  immediates_.clear();
  if (!same_marking) {
    enabled_at_start_.clear();
    for (const UntimedId id : statuses_.ids()) {
      const Instance x = world.plan->untimed[id];
      if (!statuses_[id].scheduled && is_enabled(world.family_of(x), world.state(), x.row))
        enabled_at_start_.push_back(id);
    }
  }
  for (const UntimedId id : enabled_at_start_) request_review(id);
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

// A tie has no memory, so an instance may simply enter again, with a new ticket, whenever what it reads has changed.
void Untimed::enter(World& world, std::vector<UntimedId>& ids, TieBreak& ties, std::uint32_t first_id) {
  for (const UntimedId id : ids) {
    Status& status = statuses_[id];
    const Instance x = world.plan->untimed[id];
    status.awaits_review = false;
    ++status.ticket;
    if ((status.scheduled && status.due == 0) || !is_enabled(world.family_of(x), world.state(), x.row)) continue;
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
  if (is_enabled(family, world.state(), x.row) && (unranked || tie_rank(*world.net, x, world.state()).weight > 0))
    return id;
  statuses_[id].awaits_review = false;
  immediates_to_review_.clear();
  return {};
}

UntimedId Untimed::draw_immediate(World& world) {
  if (is_alone()) return lone_immediate(world);
  enter(world, immediates_to_review_, immediates_, 0);
  if (immediates_.size() > 2 * statuses_.size() + 64)
    immediates_.erase_if([&](const TieBreak::Entry& entry) { return is_stale(entry); });
  while (!immediates_.empty() && is_stale(immediates_.top())) immediates_.pop();
  if (immediates_.empty()) return {};
  const UntimedId id(immediates_.pop());
  request_review(id);
  return id;
}

const std::vector<UntimedId>& Untimed::rivals(World& world) {
  rivals_.clear();
  if (is_alone()) {
    if (const UntimedId id = lone_immediate(world)) rivals_.push_back(id);
    return rivals_;
  }
  enter(world, immediates_to_review_, immediates_, 0);
  while (!immediates_.empty() && is_stale(immediates_.top())) immediates_.pop();
  for (const TieBreak::Entry& entry : immediates_.entries())
    if (!is_stale(entry) && entry.priority == immediates_.top().priority) rivals_.emplace_back(entry.id);
  std::ranges::sort(rivals_);
  return rivals_;
}

void Untimed::make_due(const World& world, Instance instance) {
  const UntimedId id = world.plan_of(instance).first_untimed + instance.row;
  ++statuses_[id].due;
  if (!std::exchange(statuses_[id].listed, true)) due_.push_back(id);
  request_review(id);
}

void Untimed::reach_schedule(World& world) {
  while (const std::optional<Instance> instance = schedule_.pop(world.state())) make_due(world, *instance);
  queue_schedule(world);
}

void Untimed::enter_due(World& world, TieBreak& ties, std::uint32_t first_id) {
  enter(world, scheduled_to_review_, ties, first_id);
}

void Untimed::end_instant() {
  for (const UntimedId id : due_) {
    statuses_[id].due = 0;
    statuses_[id].listed = false;
  }
  due_.clear();
}

}  // namespace clockrace
