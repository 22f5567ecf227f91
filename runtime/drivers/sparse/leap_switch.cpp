#include <clockrace/runtime/drivers/sparse/leap_switch.hpp>

#include <clockrace/runtime/drivers/sparse_leaps/leap_scope.hpp>

namespace clockrace {
namespace {

constexpr double named_tolerance = 30;  // how many times dearer than single steps leaps may then be

double most_credit(const LeapScope& scope) { return 3 * scope.return_cost; }

}  // namespace

LeapSwitch::LeapSwitch(SparseReplicate& replicate, EventLoop& loop)
    : r_(replicate),
      world_(replicate.world),
      loop_(loop),
      scope_(world_.plan->leaps),
      is_named_(world_.net->method == Method::exact_leap),
      least_patience_(scope_.return_cost / (is_named_ ? 400 : 4)) {}

void LeapSwitch::reset() {
  phase_ = Phase::single_steps;
  follows_ = r_.log || r_.has_functionals || !world_.plan->derived.accumulated.empty();
  patience_ = least_patience_;
  next_check_ = scope_.families.empty() ? infinity : r_.firings() + std::floor(patience_);
}

void LeapSwitch::put_off() {
  phase_ = Phase::single_steps;
  next_check_ = r_.firings() + std::floor(patience_) + 1;
  patience_ = std::min(1.5 * patience_, 64 * least_patience_);
}

bool LeapSwitch::is_promising() {
  const LeapForecast forecast = forecast_leaps(world_, turnovers_);
  span_ = forecast.span;
  candidate_cost_ = scope_.candidate_cost;
  credit_ = most_credit(scope_);
  saving_ = 0;
  return forecast.certain >= 2 && forecast.gain > (is_named_ ? 1 / named_tolerance : 1.3);
}

void LeapSwitch::load() {
  const Net& net = *world_.net;
  if (!leap_) leap_.emplace(net, *world_.plan);
  const auto stream = [&](std::uint64_t use) {
    return derive_stream(world_.address, Purpose::leap, use, static_cast<std::uint64_t>(r_.firings()));
  };
  leap_->load(world_.values.data(), stream(0), stream(1), follows_);
  order_.variates.seed(stream(2));
  world_.journal.open(0);
  double most = r_.firings();
  for (const Block& block : net.blocks)
    for (std::uint32_t k = 0; block.kind == Block::Kind::place && k < block.size; ++k)
      most = std::max(most, world_.values[block.first + k]);
  room_ = std::min((largest_count - most) / leap_->plan().largest_change, net.max_events - r_.events());
}

bool LeapSwitch::begin(double target) {
  if (!(std::min(target, loop_.next_barrier()) > world_.now())) {
    next_check_ = r_.firings() + 1;
    return false;
  }
  if (phase_ == Phase::single_steps && !is_promising()) {
    put_off();
    return false;
  }
  load();
  phase_ = Phase::leaps;
  pending_ = none;
  return true;
}

double LeapSwitch::leap() {
  const double from = leap_->now();
  const SparseLeap::Outcome& outcome = leap_->take();
  if (follows_) {
    order_.deal(outcome.batches, from, leap_->now(),
                [&](std::uint32_t channel, double time) { loop_.follow(channel, time); });
  } else {
    r_.add_firings(outcome.firings, outcome.hidden);
  }
  world_.now() = leap_->now();
  pending_ = outcome.pending;
  room_ -= outcome.firings;
  candidate_cost_ = (outcome.cost + 8 * candidate_cost_) / (outcome.candidates + 8);
  const double worth = outcome.firings * scope_.step_cost * (is_named_ ? named_tolerance : 1);
  credit_ += worth;
  saving_ += worth;
  return outcome.cost;
}

// The wasted candidates grow as the square of the span, and are best when they cost as much as a pass. A span that a
// barrier has cut short says nothing of a longer one.
double LeapSwitch::try_leap(double barrier) {
  constexpr double most_waste = 16;
  const double horizon = std::min(leap_->now() + span_, barrier), span = horizon - leap_->now();
  const bool is_possible = leap_->prepare(horizon, room_);
  const double waste = is_possible ? leap_->wasted_candidates() * candidate_cost_ / scope_.pass_cost : infinity;
  span_ = std::clamp(span / std::sqrt(waste), span / 4, std::min(2 * span_, world_.until + span));
  return scope_.pass_cost + (waste < most_waste ? leap() : 0);
}

// What depends on the order of the firings starts afresh, so that following them changes no path.
void LeapSwitch::store() {
  const Net& net = *world_.net;
  for (const std::uint32_t id : world_.plan->derived.accumulated) r_.tracked.read_accumulated(world_, id, world_.now());
  for (const Block& block : net.blocks)
    if (block.kind == Block::Kind::place || block.kind == Block::Kind::counter)
      std::copy_n(leap_->slots() + block.first, block.size, &world_.values[block.first]);
  r_.tracked.rebuild(world_, true);
  r_.channels.rebuild(world_, true);
  r_.untimed.request_all_reviews();
}

void LeapSwitch::end() {
  const double cost = scope_.return_cost;
  credit_ -= cost;
  saving_ -= cost;
  store();
  loop_.go_on(pending_);
  if (credit_ > 0) {
    phase_ = Phase::between_leaps;
    next_check_ = r_.firings() + (pending_ == none ? 1 : 0);
    return;
  }
  if (saving_ > 0) patience_ = least_patience_;
  put_off();
}

void LeapSwitch::advance(double target) {
  constexpr double cost_between_pauses = 1e6;
  if (phase_ != Phase::leaps && !begin(target)) return;
  const double barrier = std::min(target, loop_.next_barrier());
  for (double spent = 0; spent < cost_between_pauses;) {
    const double firings = r_.firings(), cost = try_leap(barrier);
    credit_ = std::min(credit_ - cost, most_credit(scope_));
    saving_ -= cost;
    if (credit_ <= 0 || pending_ != none || leap_->now() == barrier) return end();
    spent += cost + (follows_ ? (r_.firings() - firings) * scope_.step_cost : 0);
  }
}

}  // namespace clockrace
