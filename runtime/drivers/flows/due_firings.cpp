#include <clockrace/runtime/drivers/flows/due_firings.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/firing/firing.hpp>

#include <utility>

namespace clockrace {

void DueFirings::add(Instance instance) {
  firings_.push_back({instance});
  request_review(static_cast<std::uint32_t>(firings_.size() - 1));
}

void DueFirings::clear() {
  firings_.clear();
  to_review_.clear();
  race_.clear();
  watches_.clear();
}

void DueFirings::request_review(std::uint32_t id) {
  Firing& firing = firings_[id];
  if (!firing.has_fired && !std::exchange(firing.awaits_review, true)) to_review_.push_back(id);
}

void DueFirings::review(const Net& net, State state, Variates& variates) {
  for (const std::uint32_t id : to_review_) {
    poll_interrupt(id);
    Firing& firing = firings_[id];
    firing.awaits_review = false;
    ++firing.ticket;
    if (!can_fire(net, firing.instance, state)) {
      watches_.await_enabling(net, firing.instance, state, id);
      continue;
    }
    watches_.await_new_rank(net, firing.instance, state, id);
    const TieRank rank = tie_rank(net, firing.instance, state);
    race_.push(id, rank.priority, rank.weight, variates, firing.ticket);
  }
  to_review_.clear();
  if (race_.size() > 2 * firings_.size())
    race_.erase_if([&](const TieBreak::Entry& entry) { return entry.stamp != firings_[entry.id].ticket; });
}

std::optional<Instance> DueFirings::draw(const Net& net, State state, Variates& variates) {
  watches_.wake_changed(state, [&](std::uint32_t id) { request_review(id); });
  review(net, state, variates);
  while (!race_.empty()) {
    const std::uint32_t ticket = race_.top().stamp, id = race_.pop();
    poll_interrupt(id);
    Firing& firing = firings_[id];
    if (ticket != firing.ticket) continue;
    firing.has_fired = can_fire(net, firing.instance, state);
    if (firing.has_fired) return firing.instance;
    watches_.await_enabling(net, firing.instance, state, id);
  }
  clear();
  return std::nullopt;
}

}  // namespace clockrace
