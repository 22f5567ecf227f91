#include <clockrace/runtime/drivers/sparse_leaps/sparse_leap.hpp>

#include <clockrace/runtime/drivers/sparse_leaps/leap_scope.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/leaping/kernels.hpp>

namespace clockrace {
namespace {

constexpr Row generator = 0, first_count = 8;

Row padded(std::size_t count) { return FiringRows::padded(static_cast<Row>(count)); }

// The last of the rising sums that is not over the point, without a branch that depends on it.
std::uint32_t last_not_over(const std::vector<double>& sums, double point) {
  const double* first = sums.data();
  for (std::size_t count = sums.size() - 1; count > 1; count -= count / 2)
    first += first[count / 2] <= point ? count / 2 : 0;
  return static_cast<std::uint32_t>(first - sums.data());
}

}  // namespace

SparseLeap::SparseLeap(const Net& net, const SparsePlan& sparse)
    : net_(net),
      sparse_(sparse),
      plan_(net, sparse),
      bounds_(net, sparse, plan_),
      slots_(3 * std::size_t{sparse.slots}),
      draws_({first_count + 2 * padded(plan_.instances.size())}),
      coming_(plan_.instances.size()),
      listed_slots_(sparse.slots),
      listed_flows_(coming_.size()) {
  draws_.reset(1);
}

void SparseLeap::load(const double* values, const Stream& counts, const Stream& candidates, bool keeps_batches) {
  for (std::size_t part = 0; part < 3; ++part) std::copy_n(values, sparse_.slots, &slots_[part * sparse_.slots]);
  for (Row word = 0; word < counts.size(); ++word) *draws_.row(generator + word) = std::bit_cast<double>(counts[word]);
  variates_.seed(candidates);
  keeps_batches_ = keeps_batches;
}

double SparseLeap::most_cost() const { return 32 * sparse_.leaps.pass_cost; }

bool SparseLeap::prepare(double horizon, double most_firings) {
  end_ = horizon;
  return horizon > now() && bounds_.compute(slots_.data(), horizon) &&
         bounds_.budget + most_cost() / LeapPrices::candidate + 2 < most_firings;
}

void SparseLeap::draw_certain() {
  const double from = now(), to = end_;
  double* counts = draws_.row(first_count);
  lagging_.clear();
  for (std::uint32_t j = 0; j < coming_.size(); ++j) {
    coming_[j] = {0, from, to, bounds_.budgets[j]};
    if (bounds_.budgets[j] == 0) continue;
    counts[lagging_.size()] = bounds_.floors[j] * (to - from);
    lagging_.push_back(j);
  }
  std::fill(counts + lagging_.size(), counts + padded(lagging_.size()), 0);
  draw_poissons({first_count, padded(lagging_.size())}, generator, draws_);
  for (const std::uint32_t j : lagging_) {
    coming_[j].count = *counts++;
    coming_[j].spare -= coming_[j].count;
    keep_to_budget(j);
  }
}

// Takes off the flow's latest firings until the rest fit its budget. The last to go is the one that exceeds it.
void SparseLeap::keep_to_budget(std::uint32_t flow) {
  Coming& coming = coming_[flow];
  if (coming.spare >= 0) return;
  for (; coming.spare < 0; ++coming.spare, --coming.count)
    coming.to = time_at(std::exp(-variates_.exponential() / coming.count), coming.from, coming.to);
  if (coming.to > end_) return;
  end_ = coming.to;
  last_ = flow;
}

void SparseLeap::fire(std::uint32_t flow, double count, double from, double to) {
  for (const auto [slot, amount] : plan_.changes[flow]) slots_[slot] += count * amount;
  outcome_.firings += count;
  if (sparse_.has_hidden && net_.families[plan_.instances[flow].family].is_hidden) outcome_.hidden += count;
  if (keeps_batches_ && count > 0) outcome_.batches.push_back({plan_.channels[flow], count, from, to});
}

// Makes the certain firings of the lagging flows up to the time.
void SparseLeap::catch_up(double time) {
  const Row rows = padded(lagging_.size());
  double *counts = draws_.row(first_count), *chances = counts + rows;
  bool splits = false;
  for (std::size_t k = 0; k < lagging_.size(); ++k) {
    const Coming& coming = coming_[lagging_[k]];
    counts[k] = coming.count;
    chances[k] = time < coming.to ? (time - coming.from) / (coming.to - coming.from) : 1;
    splits |= time < coming.to;
  }
  std::fill(counts + lagging_.size(), counts + rows, 0);
  if (splits) draw_binomials({.first = first_count, .count = rows, .chances = first_count + rows}, generator, draws_);
  for (const std::uint32_t flow : lagging_) {
    Coming& coming = coming_[flow];
    coming.count -= *counts;
    fire(flow, *counts++, std::exchange(coming.from, time), time);
  }
}

void SparseLeap::list_reads(const Formula& formula, std::uint32_t row) {
  for (const Node& node : formula.nodes)
    if (node.op == Op::load && (node.uses & uses::marking)) list_slot(node.a, slot_of(node, row));
}

void SparseLeap::list_slot(std::uint32_t block, std::uint32_t slot) {
  if (std::exchange(listed_slots_[slot], candidate_) == candidate_) return;
  for (const std::uint32_t flow : plan_.changers[slot])
    if (bounds_.budgets[flow] > 0 && std::exchange(listed_flows_[flow], candidate_) != candidate_)
      lagging_.push_back(flow);
  for (const std::uint32_t id : net_.blocks[block].derived) {
    const Derived& derived = net_.derived[id];
    const std::uint32_t k = slot - derived.first;
    if (k >= derived.count) continue;
    const std::uint32_t first = derived.offsets ? (*derived.offsets)[k] : k;
    const std::uint32_t end = derived.offsets ? (*derived.offsets)[k + 1] : k + 1;
    for (std::uint32_t row = first; row < end; ++row) list_reads(derived.body, row);
    stale_.emplace_back(&derived, k);
    outcome_.cost += LeapPrices::fresh_term * (end - first);
  }
}

double SparseLeap::hazard_now(Instance instance) {
  const Family& family = net_.families[instance.family];
  ++candidate_;
  lagging_.clear();
  stale_.clear();
  for (const Arc& arc : sparse_.families[instance.family].inputs) list_slot(arc.place.block, arc.place[instance.row]);
  list_reads(family.guard, instance.row);
  list_reads(family.rate, instance.row);
  if (!lagging_.empty()) {
    outcome_.cost += LeapPrices::split + LeapPrices::split_flow * static_cast<double>(lagging_.size());
    catch_up(now());
  }
  const State state{slots_.data()};
  for (const auto& [derived, k] : stale_) state[derived->first + k] = derived_value(*derived, state, k);
  return written_hazard(family, state, instance.row);
}

void SparseLeap::end_now() {
  end_ = now();
  last_ = none;
}

void SparseLeap::fire_doubtful(std::uint32_t flow) {
  if (!sparse_.leaps.families[plan_.instances[flow].family]) {
    outcome_.pending = plan_.channels[flow];
    return end_now();
  }
  if (bounds_.budgets[flow] == 0) {
    for (const Amount& change : plan_.changes[flow]) {
      const std::size_t side = LeapBounds::side_of(change);
      bounds_.slacks[side ^ 1] += std::abs(change.amount);
      if ((bounds_.slacks[side] -= std::abs(change.amount)) < 0) end_now();
    }
  } else if (--coming_[flow].spare < 0) {
    lagging_.assign(1, flow);
    catch_up(now());
    if (coming_[flow].count == 0) {
      end_now();
    } else {
      keep_to_budget(flow);
    }
  }
  fire(flow, 1, now(), now());
}

// A bad hazard ends the leap, and single steps then report it.
void SparseLeap::try_candidate() {
  ++outcome_.candidates;
  outcome_.cost += LeapPrices::candidate;
  const double point = variates_.uniform() * bounds_.doubts.back();
  const std::uint32_t flow = last_not_over(bounds_.doubts, point);
  const double height = bounds_.ceilings[flow] - (point - bounds_.doubts[flow]);
  if (!(height > 0)) return;  // by rounding
  if (height < bounds_.floors[flow]) return fire_doubtful(flow);
  const double hazard = hazard_now(plan_.instances[flow]);
  if (!(hazard >= 0)) return end_now();
  if (height < hazard) fire_doubtful(flow);
}

const SparseLeap::Outcome& SparseLeap::take() {
  outcome_.batches.clear();
  outcome_ = {.batches = std::move(outcome_.batches)};
  last_ = none;
  draw_certain();
  double& time = slots_[slot::time];
  while ((time += variates_.exponential() / bounds_.doubts.back()) < end_) {
    try_candidate();
    if (outcome_.cost > most_cost()) end_now();
  }
  time = end_;
  lagging_.clear();
  for (std::uint32_t flow = 0; flow < coming_.size(); ++flow)
    if (coming_[flow].count > 0) lagging_.push_back(flow);
  catch_up(end_);
  if (last_ != none) fire(last_, 1, end_, end_);
  return outcome_;
}

}  // namespace clockrace
