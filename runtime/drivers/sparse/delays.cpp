#include <clockrace/runtime/drivers/sparse/delays.hpp>

#include <clockrace/runtime/model/limits.hpp>
#include <clockrace/systems/clocks/clock_update.hpp>

#include <fmt/format.h>

namespace clockrace {

void Delays::reset(World& world) {
  const DelayPlan& plan = world.plan->delays;
  pools_.resize(plan.pools());
  runs_.resize(plan.first_delay.back());
  bags_.resize(plan.bags);
  own_laws_.resize(plan.laws);
  dials_.assign(plan.dials, {});
  supplies_.resize(plan.supplies);
  if (!plan.delays.empty()) shared_laws_.resize(world.net->families.size());
  // Room for a token in every pool costs nothing until it is used, and spares a large network the copies of growing.
  clocks_.reserve(runs_.size());
  owners_.reserve(runs_.size());
  for (const std::uint32_t pool : used_pools_) {
    if (pools_[pool].oldest != none)
      std::fill(runs_.begin() + plan.first_delay[pool], runs_.begin() + plan.first_delay[pool + 1], Run{});
    pools_[pool] = {};
  }
  for (const std::uint32_t bag : used_bags_) bags_[bag].clear();
  for (OwnLaw& own : own_laws_) own.valid = false;
  for (std::vector<std::uint32_t>* list : {&used_pools_, &used_bags_, &dirty_, &spent_}) list->clear();
  forget_supplies();
  if (plan.contact_families > 0) contacts_.reset(world);
  if (world.net->functionals > 0) reset_books(world);
  tokens_.clear();
  free_.assign(plan.most_clocks + 1, none);
  used_clocks_ = 0;
  at_start_ = true;
  for (std::uint32_t pool = plan.place_pools; pool < plan.pools(); ++pool) add_token(world, pool, none);
}

std::uint32_t Delays::new_token(const DelayPlan& plan, std::uint32_t clocks) {
  if (tokens_.size() + used_clocks_ + clocks > limits::tokens_and_clocks)
    throw PathFailure(Status::bad_count,
                      fmt::format("the places with delays hold over {} tokens and clocks", limits::tokens_and_clocks));
  const auto token = static_cast<std::uint32_t>(tokens_.size());
  tokens_.push_back({.first_clock = used_clocks_});
  used_clocks_ += clocks;
  if (used_clocks_ > owners_.size()) {
    const std::size_t room =
        std::max<std::size_t>(used_clocks_, std::min<std::size_t>(owners_.capacity(), used_clocks_ + 4096));
    if (plan.keeps_ages) clocks_.resize(room);
    clocks_.law.resize(room);
    clocks_.firing_time.resize(room);
    owners_.resize(room);
  }
  std::fill_n(owners_.begin() + tokens_.back().first_clock, clocks, Owner{token, idle});
  return token;
}

void Delays::add_token(World& world, std::uint32_t pool_id, std::uint32_t bag) {
  const std::uint32_t first = world.plan->delays.first_delay[pool_id],
                      end = world.plan->delays.first_delay[pool_id + 1];
  std::uint32_t id = free_[end - first];
  if (id == none) {
    id = new_token(world.plan->delays, end - first);
  } else {
    free_[end - first] = tokens_[id].older;
  }
  TokenPool& pool = pools_[pool_id];
  if (pool.arrived == 0) {
    used_pools_.push_back(pool_id);
    if (bag != none) used_bags_.push_back(bag);
  }
  PlacedToken& token = tokens_[id];
  token = {pool.newest, none, token.first_clock, pool_id, world.now(), infinity, 0, pool.arrived++};
  (pool.newest == none ? pool.oldest : tokens_[pool.newest].newer) = id;
  pool.newest = id;
  if (world.net->follows_log) numbered_[{pool_id, token.number}] = id;
  if (bag != none) {
    token.bag_position = static_cast<std::uint32_t>(bags_[bag].size());
    bags_[bag].push_back(id);
  }
  for (std::uint32_t delay = first; delay < end; ++delay) {
    __builtin_prefetch(&world.values[world.plan->delays.delays[delay].other]);
    mark(delay);
  }
}

std::uint32_t Delays::choose_token(World& world, std::uint32_t pool, std::uint32_t bag, Take take, Instance taker) {
  if (take != Take::random || pools_[pool].oldest == pools_[pool].newest)
    return take == Take::newest ? pools_[pool].newest : pools_[pool].oldest;
  return bags_[bag][static_cast<std::size_t>(world.uniform_for(taker) * static_cast<double>(bags_[bag].size()))];
}

void Delays::remove_token(World& world, std::uint32_t id, std::uint32_t bag) {
  PlacedToken& token = tokens_[id];
  TokenPool& pool = pools_[token.pool];
  if (!numbered_.empty()) numbered_.erase({token.pool, token.number});
  (token.older == none ? pool.oldest : tokens_[token.older].newer) = token.newer;
  (token.newer == none ? pool.newest : tokens_[token.newer].older) = token.older;
  if (bag != none) {
    std::vector<std::uint32_t>& members = bags_[bag];
    tokens_[members[token.bag_position] = members.back()].bag_position = token.bag_position;
    members.pop_back();
  }
  const std::uint32_t first = world.plan->delays.first_delay[token.pool],
                      end = world.plan->delays.first_delay[token.pool + 1];
  for (std::uint32_t delay = first, clock = token.first_clock; delay < end; ++delay, ++clock) {
    Run& run = runs_[delay];
    if (books_ && owners_[clock].status > spent) book_end(world, clock, ClockLikelihood::cancelled);
    run.count -= std::exchange(owners_[clock].status, idle) >= spent;
    run.newest = run.newest == id ? token.older : run.newest;
    if (pool.oldest != none) dirty_.push_back(delay);
  }
  token.older = std::exchange(free_[end - first], id);
  token.pool = none;
}

void Delays::drop_repeated_marks() {
  if (dirty_.size() <= 2 * runs_.size() + 4096) return;
  std::sort(dirty_.begin(), dirty_.end());
  dirty_.erase(std::unique(dirty_.begin(), dirty_.end()), dirty_.end());
}

void Delays::enter_tie(std::uint32_t clock, std::uint32_t ticket) {
  tickets_.resize(owners_.size());
  tickets_[clock] = ticket;
  owners_[clock].status = tied;
}

void Delays::spend(World& world, std::uint32_t clock, bool token_stays) {
  owners_[clock].status = spent;
  if (token_stays) spent_.push_back(clock);
  if (token_stays && world.plan->families[world.plan->delays.delays[delay_of(clock)].instance.family].lapses)
    mark(delay_of(clock));  // its target may be about to go
  if (!own_laws_.empty() && !world.net->follows_log)
    arrive(world, world.plan->delays.delays[delay_of(clock)].instance, clock);
  if (books_) book_end(world, clock, ClockLikelihood::fired);
}

double Delays::wanted(World& world, Instance instance) {
  const Family& family = world.net->families[instance.family];
  double count = family.per == none ? 1 : infinity;
  for (const Arc& arc : world.plan->families[instance.family].inputs) {
    const double tokens = world.values[arc.place[instance.row]], need = arc.need[instance.row];
    count = std::min(count, need == 1 ? tokens : need == 0 ? infinity : std::floor(tokens / need));
  }
  if (family.guard.empty() && family.servers.empty()) return count;
  if (count == 0 || evaluate_or(1, family.guard, world.state(), instance.row) == 0) return 0;
  const double servers = evaluate_or(infinity, family.servers, world.state(), instance.row);
  if (std::isnan(servers)) fail_value(*world.net, instance, "servers", servers, "a number");
  return std::clamp(servers, 0.0, count);
}

double Delays::draw_time(World& world, Instance instance) {
  const FamilyPlan& own = world.plan->families[instance.family];
  if (own.memoryless) return world.now() + world.variates.exponential() / world.memoryless_rate(instance);
  const double time = world.now() + draw_plain(world, instance);
  return own.ties ? std::max(world.now(), decimal_time(time)) : time;
}

// A clock that would run out after its token has surely gone is not worth a place in the queue.
inline void Delays::start_plain(World& world, std::uint32_t id, std::uint32_t token, std::uint32_t clock) {
  const DelayPlan::Delay& delay = world.plan->delays.delays[id];
  const FamilyPlan& own = world.plan->families[delay.instance.family];
  const double time = plain_time(world, id);
  world.plan->delays.keeps_ages ? clocks_.store_plain(clock, world.now(), time)
                                : void(clocks_.firing_time[clock] = time);
  owners_[clock].status = running;
  if (books_) book_start(world, clock);
  if (time > end_of_instant(tokens_[token].departure)) return;
  if (own.certain) tokens_[token].departure = std::min(tokens_[token].departure, time);
  world.enqueue(time, Entrant::clock, clock, own.lapses ? delay.other : world.plan->unlimited);
}

void Delays::enqueue(World& world, std::uint32_t clock) const {
  const DelayPlan::Delay& delay = world.plan->delays.delays[delay_of(clock)];
  const FamilyPlan& own = world.plan->families[delay.instance.family];
  const std::uint32_t needed = own.lapses ? delay.other : world.plan->unlimited;
  if (own.plain || fine_[clock].decimal) {
    world.enqueue(clocks_.firing_time[clock], Entrant::clock, clock, needed);
  } else {
    world.enqueue(fine_[clock].due, Entrant::clock, clock, needed);
  }
}

inline void Delays::stop_clock(World& world, const Family& family, std::uint32_t clock) {
  if (books_ && owners_[clock].status > spent) book_end(world, clock, ClockLikelihood::cancelled);
  const bool remembers =
      (family.memory == Memory::resume || family.memory == Memory::repeat) && owners_[clock].status != spent;
  owners_[clock].status = remembers ? suspended : idle;
  if (!remembers) return;
  Clock value = keeps_fine_time(world, clock) ? caught_up(world, clock) : clocks_.load(clock);
  suspend(value, world.now());
  clocks_.store(clock, value);
}

inline void Delays::review_delay(World& world, std::uint32_t id, bool in_tie) {
  const DelayPlan::Delay& delay = world.plan->delays.delays[id];
  const FamilyPlan& own = world.plan->families[delay.instance.family];
  const auto target = static_cast<std::uint32_t>(
      own.simple ? std::min({world.values[delay.pool + own.pool_to_slot], world.values[delay.other], own.servers})
                 : wanted(world, delay.instance));
  Run& run = runs_[id];
  for (; run.count > target; --run.count) {
    stop_clock(world, world.net->families[delay.instance.family], clock_of(world, run.newest, id));
    run.newest = tokens_[run.newest].older;
  }
  if (run.count == target && !(own.retunes && target > 0)) return;
  const bool dialled = own.first_dial != none;
  if (dialled && books_) book_retuning(world, id);
  const Tuning tuning = own.plain || dialled ? Tuning{} : retune(world, id, in_tie);
  for (; run.count < target; ++run.count) {
    run.newest = run.newest == none ? pools_[delay.pool].oldest : tokens_[run.newest].newer;
    const std::uint32_t clock = clock_of(world, run.newest, id);
    clocks_.law[clock] = id;
    own.plain ? start_plain(world, id, run.newest, clock)
    : dialled ? start_dialled(world, delay.instance, clock)
              : start_tuned(world, delay.instance, clock, tuning);
  }
  if (dialled) aim_dial(world, id);
}

[[gnu::flatten]] void Delays::review_marked(World& world, bool in_tie) {
  for (const std::uint32_t delay : dirty_) review_delay(world, delay, in_tie);
  dirty_.clear();
  for (const std::uint32_t clock : spent_) {
    if (owners_[clock].status != spent) continue;
    const DelayPlan::Delay& delay = world.plan->delays.delays[delay_of(clock)];
    if (world.plan->families[delay.instance.family].plain) {
      start_plain(world, delay_of(clock), token_of(clock), clock);
    } else if (world.plan->families[delay.instance.family].first_dial != none) {
      start_dialled(world, delay.instance, clock);
      aim_dial(world, delay_of(clock));
    } else {
      start_tuned(world, delay.instance, clock, retune(world, delay_of(clock), false));
    }
  }
  spent_.clear();
}

}  // namespace clockrace
