#include <clockrace/runtime/sparse/delays.hpp>

namespace clockrace {

void Delays::book_start(World& world, std::uint32_t clock, double age) {
  ledger_.start(world.plan->delays.delays[delay_of(clock)].instance, clock, world.state(), age);
}

void Delays::book_end(World& world, std::uint32_t clock, ClockLedger::Ending ending) {
  ledger_.end(world.plan->delays.delays[delay_of(clock)].instance, clock, world.state(), ending);
}

void Delays::book_retuning(World& world, std::uint32_t id) {
  const DelayPlan::Delay& delay = world.plan->delays.delays[id];
  if (!ledger_.changed(delay.instance, world.state())) return;
  for (std::uint32_t token = runs_[id].newest; token != none; token = tokens_[token].older)
    if (const std::uint32_t clock = clock_of(world, token, id); owners_[clock].status > spent)
      book_end(world, clock, ClockLedger::cancelled);
  ledger_.retune(delay.instance, world.state());
}

void Delays::book_anonymous(World& world, std::uint32_t winner, std::uint32_t token_number) {
  const DelayPlan& plan = world.plan->delays;
  const std::uint32_t pool = plan.delays[winner].pool;
  Arrivals& arrivals = arrivals_[pool];
  const double since = std::exchange(arrivals.times[token_number - arrivals.first], NAN);
  for (; !arrivals.times.empty() && std::isnan(arrivals.times.front()); ++arrivals.first) arrivals.times.pop_front();
  for (std::uint32_t delay = plan.first_delay[pool]; delay < plan.first_delay[pool + 1]; ++delay)
    ledger_.book_whole(plan.delays[delay].instance, world.state(), since,
                       delay == winner ? ClockLedger::fired : ClockLedger::cancelled);
}

void Delays::book_survivors(World& world, ClockLedger::Ending ending) {
  const DelayPlan& plan = world.plan->delays;
  for (std::uint32_t clock = 0; clock < used_clocks_; ++clock)
    if (owners_[clock].status > spent) book_end(world, clock, ending);
  for (const auto& [pool, arrivals] : arrivals_)
    for (const double since : arrivals.times)
      for (std::uint32_t delay = plan.first_delay[pool]; delay < plan.first_delay[pool + 1] && !std::isnan(since);
           ++delay)
        ledger_.book_whole(plan.delays[delay].instance, world.state(), since, ending);
}

std::uint32_t Delays::numbered_token(std::uint32_t pool, std::uint32_t number) const {
  const auto found = numbered_.find({pool, number});
  return found == numbered_.end() ? none : found->second;
}

}  // namespace clockrace
