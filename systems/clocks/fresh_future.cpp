#include <clockrace/systems/clocks/fresh_future.hpp>

#include <clockrace/systems/time/decimal_time.hpp>

namespace clockrace {
namespace {

// An atom that only rounding puts after this age is not after it.
double past_rounding(double age, double speed, double now) {
  return std::nextafter(age + age_rounding(now, age, speed, true), never_time);
}

template <class T>
void keep_chosen(std::vector<T>& of_tokens, const std::vector<bool>& chosen) {
  std::size_t kept = 0;
  for (std::size_t rank = 0; rank < of_tokens.size(); ++rank)
    if (chosen[rank]) of_tokens[kept++] = of_tokens[rank];
  of_tokens.resize(kept);
}

}  // namespace

SavedClock saved_clock(SavedClock::Activity activity, const Clock& clock, double now, double greatest_age) {
  SavedClock saved{.activity = activity, .age = age_at(clock, now), .hazard_ratio = clock.pace.hazard_ratio};
  saved.survived = saved.age < 0 ? saved.age : std::max(saved.age, greatest_age);
  saved.ends_there = clock.can_tie && clock.firing_age <= past_rounding(saved.survived, clock.pace.speed, now);
  if (!saved.ends_there) return saved;
  if (saved.age == saved.survived) saved.age = clock.firing_age;
  saved.survived = clock.firing_age;
  return saved;
}

Clock revive(const SavedClock& saved, const Law& law, Pace pace, double now, Variates& variates) {
  if (saved.survived < 0) return start_clock(law, pace, now, saved.age, variates);
  Clock clock;
  if (!std::isnan(saved.hazard_left)) {
    clock = start_clock(law, pace, now, saved.survived, saved.hazard_left);
  } else if (saved.ends_there) {
    clock = {.firing_age = saved.survived, .pace = pace, .kept = Kept::firing_age, .can_tie = true};
  } else {
    const double past = past_rounding(saved.survived, pace.speed, now);
    clock = start_clock(law, pace, now, has_atoms(law) && can_reach(law, past) ? past : saved.survived, variates);
  }
  set_age(clock, saved.age, now);
  return clock;
}

void remove_saved_tokens(const Net& net, ReplicateState& replicate, std::uint32_t place, double count,
                         Variates& variates) {
  std::vector<std::vector<SavedClock>*> clocks;
  for (auto& [instance, delay] : replicate.delays) {
    const Family& family = net.families[instance.family];
    if (family.per != none && family.arcs[family.per].place[instance.row] == place) clocks.push_back(&delay.clocks);
  }
  const auto arrivals = replicate.arrivals.find(place);
  std::size_t listed = arrivals == replicate.arrivals.end() ? 0 : arrivals->second.size();
  for (const std::vector<SavedClock>* list : clocks) listed = std::max(listed, list->size());

  // Each token in turn stays with the chance of those still wanted among those still to come.
  std::vector<bool> stays;
  for (double left = replicate.slots[place]; stays.size() < listed; --left) {
    stays.push_back(variates.uniform() * left < count);
    if (stays.back()) --count;
  }
  for (std::vector<SavedClock>* list : clocks) keep_chosen(*list, stays);
  if (arrivals != replicate.arrivals.end()) keep_chosen(arrivals->second, stays);
}

}  // namespace clockrace
