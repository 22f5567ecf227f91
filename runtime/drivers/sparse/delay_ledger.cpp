#include <clockrace/runtime/drivers/sparse/delays.hpp>

namespace clockrace {

void Delays::reset_books(const World& world) {
  const DelayPlan& plan = world.plan->delays;
  books_ = ledger_.reset(*world.net);
  numbered_.clear();
  departed_ = 0;
  for (Arrivals& arrivals : arrivals_) {
    arrivals.first = arrivals.gone = 0;
    arrivals.times.clear();
  }
  if (!books_ || !booked_pools_.empty()) return;
  booked_pools_.resize(plan.pools(), none);
  for (const DelayPlan::Delay& delay : plan.delays) {
    const Family& family = world.net->families[delay.instance.family];
    const bool anonymous = family.per != none && world.plan->blocks[family.arcs[family.per].place.block].anonymous;
    if (!anonymous || family.views.empty() || booked_pools_[delay.pool] != none) continue;
    booked_pools_[delay.pool] = static_cast<std::uint32_t>(arrivals_.size());
    arrivals_.push_back({delay.pool});
  }
}

void Delays::book_start(World& world, std::uint32_t clock, double age) {
  ledger_.start(world.plan->delays.delays[delay_of(clock)].instance, clock, world.state(), age);
}

void Delays::book_end(World& world, std::uint32_t clock, ClockLikelihood::Ending ending) {
  ledger_.end(world.plan->delays.delays[delay_of(clock)].instance, clock, world.state(), ending);
}

void Delays::book_retuning(World& world, std::uint32_t id) {
  const DelayPlan::Delay& delay = world.plan->delays.delays[id];
  if (!ledger_.changed(delay.instance, world.state())) return;
  for (std::uint32_t token = runs_[id].newest; token != none; token = tokens_[token].older)
    if (const std::uint32_t clock = clock_of(world, token, id); owners_[clock].status > spent)
      book_end(world, clock, ClockLikelihood::cancelled);
  ledger_.retune(delay.instance, world.state());
}

// Which pool loses a token is hard to predict, so this takes no branch on it.
void Delays::book_anonymous(World& world, std::uint32_t winner, std::uint32_t token_number) {
  departures_[departed_] = {world.now(), winner, token_number};
  departed_ += booked_pools_[world.plan->delays.delays[winner].pool] != none;
  if (departed_ == departures_.size()) book_departures(world);
}

void Delays::book_departures(World& world) {
  const DelayPlan& plan = world.plan->delays;
  for (const Departure& departure : std::span(departures_.data(), std::exchange(departed_, 0))) {
    const std::uint32_t pool = plan.delays[departure.winner].pool;
    Arrivals& arrivals = arrivals_[booked_pools_[pool]];
    const double since = std::exchange(arrivals.times[departure.token_number - arrivals.first], NAN);
    if (2 * std::size_t{++arrivals.gone} > arrivals.times.size()) {
      const auto present =
          std::find_if(arrivals.times.begin(), arrivals.times.end(), [](double x) { return !std::isnan(x); });
      arrivals.first += static_cast<std::uint32_t>(present - arrivals.times.begin());
      arrivals.times.erase(arrivals.times.begin(), present);
      arrivals.gone = 0;
    }
    for (std::uint32_t delay = plan.first_delay[pool]; delay < plan.first_delay[pool + 1]; ++delay)
      ledger_.add_whole_spell(plan.delays[delay].instance, world.state(), departure.time - since,
                              delay == departure.winner ? ClockLikelihood::fired : ClockLikelihood::cancelled);
  }
}

void Delays::book_survivors(World& world, ClockLikelihood::Ending ending) {
  const DelayPlan& plan = world.plan->delays;
  book_departures(world);
  for (std::uint32_t clock = 0; clock < used_clocks_; ++clock)
    if (owners_[clock].status > spent) book_end(world, clock, ending);
  for (const Arrivals& arrivals : arrivals_)
    for (const double since : arrivals.times)
      for (std::uint32_t delay = plan.first_delay[arrivals.pool];
           delay < plan.first_delay[arrivals.pool + 1] && !std::isnan(since); ++delay)
        ledger_.add_whole_spell(plan.delays[delay].instance, world.state(), world.now() - since, ending);
}

std::uint32_t Delays::numbered_token(std::uint32_t pool, std::uint32_t number) const {
  const auto found = numbered_.find({pool, number});
  return found == numbered_.end() ? none : found->second;
}

}  // namespace clockrace
