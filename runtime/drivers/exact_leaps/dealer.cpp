#include <clockrace/runtime/drivers/exact_leaps/dealer.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

#include <numeric>

namespace clockrace {

void Dealer::deal(const Player& player, std::span<const double> firings, const Stretch& stretch) {
  if (!firing_order_.is_short(firings)) return deal_in_halves(player, firings, stretch);
  add_up(player, firings, firing_order_.shares(stretch, firings), stretch.from, stretch.to);
}

void Dealer::deal_last(const Player& player, std::uint32_t flow, double from, double to) {
  lone_.assign(plan_.flows.size(), 0);
  lone_[flow] = 1;
  add_up(player, lone_, std::array{1.0}, from, to);
}

void Dealer::deal_in_halves(const Player& player, std::span<const double> firings, const Stretch& stretch) {
  if (sum_of(firings) > 1e4) poll_interrupt();
  if (halves_.size() == 2 * depth_) halves_.resize(2 * depth_ + 2, std::vector<double>(firings.size()));
  const std::span<double> early = halves_[2 * depth_], late = halves_[2 * depth_ + 1];
  std::ranges::copy(firings, late.begin());
  const auto [first, second] = firing_order_.halve(stretch, late, early);
  ++depth_;
  deal(player, early, first);
  for (std::size_t j = 0; j < early.size(); ++j) plan_.flows[j].fire(early[j], player.state);
  deal(player, late, second);
  for (std::size_t j = 0; j < early.size(); ++j) plan_.flows[j].fire(-early[j], player.state);
  --depth_;
}

void Dealer::add_up(const Player& player, std::span<const double> firings, std::span<const double> shares, double from,
                    double to) {
  const State state = player.state;
  std::size_t count = 0;
  remaining_.resize(firings.size());
  for (std::size_t j = 0; j < firings.size(); ++j) {
    const auto own = static_cast<std::size_t>(firings[j]);
    if (!plan_.linear.empty()) remaining_[j] = firings[j] - sum_of(shares.subspan(count, own));
    count += own;
  }
  for (const DealPlan::Linear& integral : plan_.linear) {
    double mean = evaluate(integral.integrand, state);
    for (const auto& [flow, slope] : integral.slopes) mean += remaining_[flow] * evaluate(slope, state);
    if (to > from) state[integral.slot] += mean * (to - from);
  }
  if (player.log || plan_.needs_table() || !plan_.in_time.empty()) order_ = firing_order_.sorted(shares, firings);
  if (plan_.needs_table()) add_by_table(state, from, to);
  if (!plan_.in_time.empty()) add_in_time(state, from, to);
  if (from < net_.warmup)  // no leap passes its end
    for (const std::uint32_t slot : plan_.warmed) state[slot] = 0;
  for (std::size_t k = 0; player.log && k < count; ++k) {
    const Instance instance = plan_.flows[order_[k].flow].instance;
    player.log->add(time_at(order_[k].share, from, to), instance.family, instance.row, -1);
  }
}

// Sums run in the order of the firings, so they are the same at any width of the table.
void Dealer::add_by_table(State state, double from, double to) {
  if (table_.width() == 0) table_.reset(most_lanes);
  sums_.assign(plan_.integrands.size() + plan_.jumps.size(), 0);
  slots_.clear();
  for (const DealPlan::Input& input : plan_.inputs) {
    slots_.push_back(state[input.slot]);
    if (input.changes.empty()) std::fill_n(table_.row(input.slot), table_.width(), slots_.back());
  }
  for (std::size_t first = 0; first < order_.size(); first += table_.width()) {
    const std::span<const DealtFiring> some = order_.subspan(first, std::min(table_.width(), order_.size() - first));
    for (std::size_t k = 0; k < some.size(); ++k) {
      table_.row(slot::time)[k] = time_at(some[k].share, from, to);
      table_.row(plan_.flow)[k] = some[k].flow;
    }
    for (std::size_t i = 0; i < plan_.inputs.size(); ++i) {
      if (plan_.inputs[i].changes.empty()) continue;
      double *row = table_.row(plan_.inputs[i].slot), count = slots_[i];
      for (std::size_t k = 0; k < some.size(); ++k) {
        row[k] = count;
        count += plan_.inputs[i].changes[some[k].flow];
      }
      slots_[i] = count;
    }
    table_.run(plan_.program);
    double* sum = sums_.data();
    for (const auto& entry : plan_.integrands) {
      const double* integrands = table_.row(entry.second);
      double area = *sum, since = first == 0 ? 0 : order_[first - 1].share;
      for (std::size_t k = 0; k < some.size(); since = some[k++].share)
        if (some[k].share > since) area += integrands[k] * (some[k].share - since);
      *sum++ = area;
    }
    for (const auto& entry : plan_.jumps) {
      *sum = std::accumulate(table_.row(entry.second), table_.row(entry.second) + some.size(), *sum);
      ++sum;
    }
  }
  const std::size_t integrals = plan_.integrands.size();
  for (std::size_t i = 0; i < integrals && to > from; ++i) state[plan_.integrands[i].first] += sums_[i] * (to - from);
  for (std::size_t i = 0; i < plan_.jumps.size(); ++i) state[plan_.jumps[i].first] += sums_[integrals + i];
}

void Dealer::add_in_time(State state, double from, double to) {
  double since = from;
  for (const DealtFiring& firing : order_) {
    const double time = time_at(firing.share, from, to);
    refresh(net_, plan_.in_time_needs, state);
    for (const LaneIntegral& integral : plan_.in_time)
      state[integral.slot] += integral.in_time->over(since, time, state, integral.element);
    since = time;
    if (firing.flow < plan_.flows.size()) plan_.flows[firing.flow].fire(1, state);
  }
  for (const DealtFiring& firing : order_.first(order_.size() - 1)) plan_.flows[firing.flow].fire(-1, state);
}

}  // namespace clockrace
