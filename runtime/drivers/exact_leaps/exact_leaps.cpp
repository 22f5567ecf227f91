#include <clockrace/runtime/drivers/exact_leaps/exact_leaps.hpp>

#include <clockrace/systems/laws/counts.hpp>
#include <clockrace/systems/leaping/kernels.hpp>
#include <clockrace/systems/random.hpp>

#include <numeric>

namespace clockrace {

// The doubt is the hazard of what fires singly, and then grows with the span by each hazard's slopes times the flows
// through the counts that it reads. A hazard is taken to be of second order at most.
double ExactLeaps::fitting_span(State state, double& yield) {
  const auto is_small = [&](const Amount& x) { return state[plan_.counts[x.row].slot] < plan_.counts[x.row].least; };
  const auto hazard_of = [&](std::size_t j) {
    return state[plan_.selection.sums + j + 1] - state[plan_.selection.sums + j];
  };
  double certain = 0, single = 0, slope = 0;
  turnovers_.assign(plan_.counts.size(), 0);
  for (std::size_t j = 0; j < plan_.flows.size(); ++j) {
    const ExactLeapPlan::Flow& flow = plan_.flows[j];
    const bool leaps = flow.firings && std::ranges::none_of(flow.changes, is_small);
    (leaps ? certain : single) += hazard_of(j);
    if (!leaps) continue;
    for (const auto [count, amount] : flow.changes)
      turnovers_[count] += hazard_of(j) * std::abs(amount) / state[plan_.counts[count].slot];
  }
  for (std::size_t j = 0; j < plan_.flows.size(); ++j) {
    const std::vector<std::uint32_t>& reads = plan_.flows[j].reads;
    for (const std::uint32_t count : reads)
      slope += hazard_of(j) * turnovers_[count] * std::min(1.0, 2.0 / static_cast<double>(reads.size()));
  }
  constexpr double wanted = ExactLeapPlan::candidates_in_span;
  const double span = 2 * wanted / (single + std::sqrt(single * single + 4 * slope * wanted));
  yield = certain * std::min(span / 2, plan_.sample_gap);
  return std::min(span, net_.until());
}

void ExactLeaps::put_off_check(Seat& seat, double events) const {
  constexpr double most_patience = 1 << 16;
  seat.next_check = events + seat.patience + 1;
  seat.patience = std::min(1.5 * seat.patience + 1, most_patience);
}

bool ExactLeaps::check(std::size_t lane, std::size_t number) {
  const State state = table_.state(lane);
  Seat& seat = seats_[number];
  double yield = 0;
  const double span = fitting_span(state, yield);
  if (!(yield >= plan_.yield_to_begin && span > 0)) {
    put_off_check(seat, state[plan_.events]);
    return false;
  }
  seat.next_check = infinity;
  seat.began_at = state[plan_.events];
  state[plan_.span] = span;
  state[plan_.yield] = plan_.yield_to_begin;
  const auto stream = [&](std::uint64_t use) {
    return derive_stream(seat.address, Purpose::leap, use, static_cast<std::uint64_t>(seat.began_at));
  };
  const Stream words = stream(0);
  for (Row word = 0; word < words.size(); ++word) state[plan_.stream + word] = std::bit_cast<double>(words[word]);
  if (halving_.size() <= number) halving_.resize(number + 1);
  halving_[number].seed(stream(1));
  seat.dealing_key = stream(2)[0];
  return true;
}

void ExactLeaps::note_return(std::size_t lane, std::size_t number) {
  Seat& seat = seats_[number];
  const double events = table_.at(plan_.events, lane);
  if (events - seat.began_at > 8 * seat.patience) seat.patience = plan_.least_patience;
  put_off_check(seat, events);
}

LaneMask ExactLeaps::draw() {
  table_.run(plan_.bound);
  table_.run(plan_.race);
  draw_poissons(plan_.firings, plan_.stream, table_);
  table_.run(plan_.fit);
  return table_.kernels().less(plan_.no_excess, plan_.excess, table_.rows());
}

void ExactLeaps::take_firings(State state) {
  firings_[0].clear();
  for (const ExactLeapPlan::Flow& flow : plan_.flows)
    if (flow.firings) firings_[0].push_back(state[flow.firings]);
}

void ExactLeaps::deal(std::size_t lane, std::size_t seat, EventLog* log) {
  const State state = table_.state(lane);
  take_firings(state);
  dealer_.deal({state, log}, firings_[0], stretch_of(seat, state, state[slot::time], state[plan_.end]));
}

// No two stretches of a path with firings begin at one time and after as many events.
Stretch ExactLeaps::stretch_of(std::size_t seat, State state, double from, double to) const {
  const std::uint64_t at_time = detail::SplitMix::mix(seats_[seat].dealing_key + std::bit_cast<std::uint64_t>(from));
  return {from, to, at_time + std::bit_cast<std::uint64_t>(state[plan_.events])};
}

void ExactLeaps::put_off_peaks(LaneMask lanes, std::span<const std::size_t> seats) {
  table_.run(plan_.peaks.bound);
  for (std::size_t id = 0; id < plan_.peaks.peaks.size(); ++id) {
    const LeapPeaksPlan::Bounded& peak = plan_.peaks.peaks[id];
    const double *uppers = table_.row(peak.upper_row), *values = table_.row(peak.slots.value);
    LaneMask promising = 0;
    for (std::size_t lane = 0; lane < table_.width(); ++lane)
      promising |= LaneMask{!(uppers[lane] <= values[lane])} << lane;
    for_each_lane(promising & lanes, [&](std::size_t lane) {
      const State state = table_.state(lane);
      take_firings(state);
      peaks_.put_off(seats[lane], id, state, firings_[0],
                     stretch_of(seats[lane], state, state[slot::time], state[plan_.end]), uppers[lane]);
    });
  }
}

// In whatever order they come.
bool ExactLeaps::fits(State state, std::span<const double> firings) {
  rises_.assign(plan_.counts.size(), 0);
  falls_.assign(plan_.counts.size(), 0);
  auto number = firings.begin();
  for (const ExactLeapPlan::Flow& flow : plan_.flows) {
    if (!flow.firings) continue;
    for (const auto [count, amount] : flow.changes) (amount > 0 ? rises_ : falls_)[count] += *number * amount;
    ++number;
  }
  for (std::size_t i = 0; i < plan_.counts.size(); ++i) {
    const double tokens = state[plan_.counts[i].slot];
    if (tokens + rises_[i] > highs_[i] || tokens + falls_[i] < lows_[i]) return false;
  }
  return true;
}

void ExactLeaps::fire(State state, std::span<const double> firings) const {
  for (std::size_t j = 0; j < firings.size(); ++j) {
    const DealtFlow& flow = plan_.dealing.flows[j];
    flow.fire(firings[j], state);
    if (!net_.families[flow.instance.family].is_hidden) state[plan_.events] += firings[j];
  }
}

// Fires those of firings_[depth] up to the one that leaves a bracket, and returns the time of that one if there is any.
std::optional<double> ExactLeaps::find_exit(const Dealer::Player& player, std::size_t seat, std::size_t depth,
                                            double from, double to) {
  const bool deals = player.log || plan_.dealing.is_needed();
  Variates& variates = halving_[seat];
  if (firings_.size() < depth + 2) firings_.resize(depth + 2);
  const std::span<double> firings = firings_[depth];
  if (fits(player.state, firings)) {
    const Stretch stretch = stretch_of(seat, player.state, from, to);
    if (deals) dealer_.deal(player, firings, stretch);
    peaks_.put_off(seat, player.state, firings, stretch);
    fire(player.state, firings);
    return std::nullopt;
  }
  if (std::accumulate(firings.begin(), firings.end(), 0.0) == 1) {
    const double time = time_at(variates.uniform(), from, to);
    if (deals) dealer_.deal_last(player, std::ranges::find(firings, 1) - firings.begin(), from, time);
    if (!plan_.peaks.peaks.empty())
      peaks_.put_off(seat, player.state, std::vector<double>(firings.size()), {from, time});
    fire(player.state, firings);
    return time;
  }
  firings_[depth + 1].resize(firings.size());
  for (std::size_t j = 0; j < firings.size(); ++j) {
    firings_[depth + 1][j] = firings[j] > 0 ? draw_binomial(firings[j], 0.5, variates) : 0;
    firings[j] -= firings_[depth + 1][j];
  }
  const double middle = from + (to - from) / 2;
  const std::optional<double> exit = find_exit(player, seat, depth + 1, from, middle);
  return exit ? exit : find_exit(player, seat, depth, middle, to);
}

void ExactLeaps::fire_in_order(std::size_t lane, std::size_t seat, EventLog* log) {
  const State state = table_.state(lane);
  lows_.clear();
  highs_.clear();
  for (const ExactLeapPlan::Count& count : plan_.counts) {
    lows_.push_back(state[count.slot] - (count.fall ? state[count.fall] : 0));
    highs_.push_back(state[count.slot] + (count.rise ? state[count.rise] : 0));
  }
  take_firings(state);
  for (const ExactLeapPlan::Flow& flow : plan_.flows)
    if (flow.firings) state[flow.firings] = 0;
  const std::optional<double> exit = find_exit({state, log}, seat, 0, state[slot::time], state[plan_.end]);
  if (!exit) return;
  state[plan_.end] = *exit;
  state[plan_.has_candidate] = 0;
}

}  // namespace clockrace
