#include <clockrace/systems/firing/urns.hpp>

#include <clockrace/systems/firing/watches.hpp>

#include <utility>

namespace clockrace {

// With one time for each instance, none is due twice. Common random numbers belong to instances, and an urn has none.
Urns::Urns(const Net& net) : urn_of_(net.families.size(), none) {
  for (std::uint32_t id = 0; id < net.families.size() && !net.common_random; ++id) {
    const Family& family = net.families[id];
    if (family.at.size() != 1 || !is_crowded(net, family) || family.priority.uses() || family.weight.uses()) continue;
    urn_of_[id] = static_cast<std::uint32_t>(urns_.size());
    urns_.push_back({tie_rank(net, {id, 0}, {})});
  }
}

void Urns::clear() {
  for (Urn& urn : urns_) {
    urn.ids.clear();
    urn.changed = false;
  }
}

void Urns::enter(TieBreak& ties, std::uint32_t first_id, Variates& variates) {
  const auto renew = [&](std::uint32_t k) {
    Urn& urn = urns_[k];
    urn.changed = false;
    ++urn.ticket;
    if (urn.ids.empty()) return;
    const double least_of_its_draws = variates.exponential() / static_cast<double>(urn.ids.size());
    ties.push(first_id + k, urn.rank.priority, urn.rank.weight, least_of_its_draws, urn.ticket);
  };
  // The entry that leads alone goes first whatever its time in the race, so it need not be drawn again until it has a
  // rival, which may be another urn.
  const auto leads_alone = [&](std::uint32_t k) {
    return ties.has_sole_leader() && ties.top().id == first_id + k && ties.top().stamp == urns_[k].ticket;
  };
  std::uint32_t leader = none;
  for (std::uint32_t k = 0; k < urns_.size(); ++k) {
    if (!urns_[k].changed) continue;
    if (leads_alone(k) && !urns_[k].ids.empty()) {
      leader = k;
    } else {
      renew(k);
    }
  }
  if (leader != none && !leads_alone(leader)) renew(leader);
}

UntimedId Urns::draw(TieBreak& ties, std::uint32_t first_id, Variates& variates) {
  Urn& urn = urns_[ties.top().id - first_id];
  const bool is_void = ties.top().stamp != urn.ticket;
  if (is_void || !ties.has_sole_leader()) ties.pop();
  if (is_void) return {};
  UntimedId& drawn = urn.ids[static_cast<std::size_t>(variates.uniform() * static_cast<double>(urn.ids.size()))];
  const UntimedId id = std::exchange(drawn, urn.ids.back());
  urn.ids.pop_back();
  urn.changed = true;
  return id;
}

}  // namespace clockrace
