#include <clockrace/runtime/drivers/exact_leaps/leap_peaks.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/expression/bounds.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/expression/value.hpp>

namespace clockrace {
namespace {

constexpr std::size_t first_review = 32, most_entries = 2048;

// A bound that is NaN rules nothing out.
bool could_pass(const Peak& peak, double upper, double from) {
  return std::isnan(upper) || peak.is_passed_by(upper, from);
}

}  // namespace

LeapPeaksPlan::LeapPeaksPlan(LaneGraph& g, const std::vector<LanePeak>& followed, const std::vector<DealtFlow>& flows,
                             std::vector<Row> rows_of_firings, Row row_of_end)
    : firings(std::move(rows_of_firings)), end(row_of_end) {
  const auto reach = [&](const Node& leaf) {
    if (leaf.uses & uses::time) return Bounds{g.time(), g.row(end), true};
    Value low{&g, g.add_leaf(leaf)}, high = low;
    bool moves = false;
    for (std::size_t j = 0; j < flows.size(); ++j) {
      for (const auto [slot, amount] : flows[j].changes) {
        Value& side = amount > 0 ? high : low;
        if (slot == leaf.b) side = side + Value{&g, g.row(firings[j])} * amount;
        moves |= slot == leaf.b;
      }
    }
    return moves ? Bounds{larger(low, 0.0).id, high.id, true} : Bounds{low.id, high.id};
  };
  for (const LanePeak& own : followed) {
    Bounded& peak = peaks.emplace_back(Bounded{own.slots, g.extract(own.body)});
    const NodeId upper = add_bounds(g, peak.value, reach).high;
    peak.upper = g.extract(upper);
    peak.upper_row = g.output(upper);
    if (own.in_time) peak.in_time = std::make_shared<const TimePeak>(peak.value);
    for (const Node& node : peak.value.nodes)
      if (node.op == Op::load && node.b != slot::time) peak.inputs.push_back(node.b);
  }
  bound = g.program();
  rows = peaks.empty() ? 0 : g.layout.count;
}

void LeapPeaks::start(std::size_t seat) {
  backlogs_.resize(std::max(backlogs_.size(), (seat + 1) * plan_.peaks.size()));
  for (std::size_t peak = 0; peak < plan_.peaks.size(); ++peak) {
    Backlog& own = backlog(seat, peak);
    own.entries.clear();
    own.numbers.clear();
    own.review_at = first_review;
    own.found = {};
  }
}

void LeapPeaks::put_off(std::size_t seat, std::size_t id, State state, std::span<const double> firings,
                        const Stretch& stretch, double upper) {
  const Bounded& peak = plan_.peaks[id];
  Backlog& own = backlog(seat, id);
  own.found.note(state[peak.slots.value], state[peak.slots.time]);
  if (stretch.from < peak.slots.since || !could_pass(own.found, upper, stretch.from)) return;
  own.entries.push_back({stretch, upper, own.numbers.size()});
  for (const double count : firings) own.numbers.push_back(count);
  for (const Row input : peak.inputs) own.numbers.push_back(state[input]);
  if (own.entries.size() < own.review_at) return;
  drop_passed(own, firings.size() + peak.inputs.size());
  if (own.entries.size() > most_entries) settle(own, peak);
  own.review_at = std::max(first_review, 2 * own.entries.size());
}

void LeapPeaks::put_off(std::size_t seat, State state, std::span<const double> firings, const Stretch& stretch) {
  for (std::size_t id = 0; id < plan_.peaks.size(); ++id) {
    for (const Row input : plan_.peaks[id].inputs) scratch_[input] = state[input];
    put_off(seat, id, state, firings, stretch, upper(plan_.peaks[id], firings, stretch));
  }
}

void LeapPeaks::drop_passed(Backlog& own, std::size_t width) {
  std::erase_if(own.entries,
                [&](const Entry& entry) { return !could_pass(own.found, entry.upper, entry.stretch.from); });
  std::size_t kept = 0;
  for (Entry& entry : own.entries) {
    for (std::size_t k = 0; k < width; ++k) own.numbers[kept + k] = own.numbers[entry.numbers + k];
    entry.numbers = kept;
    kept += width;
  }
  own.numbers.resize(kept);
}

void LeapPeaks::settle(std::size_t seat, State state) {
  for (std::size_t id = 0; id < plan_.peaks.size(); ++id) {
    const Bounded& peak = plan_.peaks[id];
    Backlog& own = backlog(seat, id);
    own.found.note(state[peak.slots.value], state[peak.slots.time]);
    settle(own, peak);
    peak.slots.set(state, own.found);
  }
}

// The most promising first, which rules more of the others out.
void LeapPeaks::settle(Backlog& own, const Bounded& peak) {
  std::ranges::stable_sort(own.entries, std::greater(),
                           [](const Entry& x) { return std::isnan(x.upper) ? infinity : x.upper; });
  for (const Entry& entry : own.entries) {
    if (!could_pass(own.found, entry.upper, entry.stretch.from)) continue;
    poll_interrupt();
    const std::span<double> firings(&own.numbers[entry.numbers], flows_.size());
    for (std::size_t k = 0; k < peak.inputs.size(); ++k) scratch_[peak.inputs[k]] = firings.data()[flows_.size() + k];
    search(own.found, peak, firings, entry.stretch, 0);
  }
  own.entries.clear();
  own.numbers.clear();
}

double LeapPeaks::upper(const Bounded& peak, std::span<const double> firings, const Stretch& stretch) {
  for (std::size_t j = 0; j < firings.size(); ++j) scratch_[plan_.firings[j]] = firings[j];
  scratch_[slot::time] = stretch.from;
  scratch_[plan_.end] = stretch.to;
  return evaluate(peak.upper, {scratch_.data()});
}

void LeapPeaks::fire(std::span<const double> firings) {
  for (std::size_t j = 0; j < firings.size(); ++j) flows_[j].fire(firings[j], {scratch_.data()});
}

// It takes the scratch from the stretch's start to its end.
void LeapPeaks::search(Peak& found, const Bounded& peak, std::span<double> firings, const Stretch& stretch,
                       std::size_t depth) {
  const State state{scratch_.data()};
  if (depth > 0 && !could_pass(found, upper(peak, firings, stretch), stretch.from)) return fire(firings);
  if (!order_.is_short(firings)) {
    if (halves_.size() == depth) halves_.emplace_back(firings.size());
    const auto [first, second] = order_.halve(stretch, firings, halves_[depth]);
    search(found, peak, halves_[depth], first, depth + 1);
    return search(found, peak, firings, second, depth + 1);
  }
  double since = stretch.from;
  for (const DealtFiring& firing : order_.sorted(order_.shares(stretch, firings), firings)) {
    const double time = time_at(firing.share, stretch.from, stretch.to);
    if (peak.in_time) peak.in_time->search(found, since, time, true, state, 0);
    if (firing.flow == flows_.size()) break;
    flows_[firing.flow].fire(1, state);
    if (!peak.in_time) found.note(evaluate(peak.value, state), time);
    since = time;
  }
}

}  // namespace clockrace
