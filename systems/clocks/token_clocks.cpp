#include <clockrace/systems/clocks/token_clocks.hpp>

#include <clockrace/systems/clocks/clock_count.hpp>
#include <clockrace/systems/clocks/tokens.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

namespace clockrace {
namespace {

bool has_line(const World& world, DelayId delay) {
  return world.plan->delays.has_lines && world.plan_of(world.delay(delay).instance).has_line;
}

[[gnu::noinline]] double clocks_wanted(World& world, Instance instance) {
  const Family& family = world.family_of(instance);
  if (!is_enabled(family, world.state(), instance.row)) return 0;
  std::optional<double> servers;
  if (!family.servers.empty()) servers = evaluate(family.servers, world.state(), instance.row);
  if (servers && std::isnan(*servers)) fail_value(*world.net, instance, "servers", *servers, "a number");
  return clocks_to_run(*world.net, instance, 1.0, servers,
                       [&](const Arc& arc) { return world.values[arc.place[instance.row]]; });
}

[[gnu::noinline]] double aged_firing_time(World& world, DelayLaws& laws, Instance instance, double age) {
  return start_clock(laws.law_of(world, instance), {}, world.now(), age, world.variates).firing_time;
}

// A clock that would run out after its token has surely gone is not worth a place in the queue.
[[gnu::always_inline]] inline void run_plain(World& world, DelayId id, ClockId clock, double enabled, double fires) {
  const DelayPlan::Delay& delay = world.delay(id);
  const FamilyPlan& plan = world.plan_of(delay.instance);
  if (world.plan->delays.keeps_ages) world.clocks.columns.store_plain(clock.index(), enabled, fires);
  world.clocks.firing_time(clock) = fires;
  world.clocks.activity(clock) = Activity::running;
  double& departure = world.tokens[world.clocks.owners[clock].token].departure;
  if (fires > end_of_instant(departure)) return;
  if (plan.certain) departure = std::min(departure, fires);
  world.enqueue(fires, Entrant::clock, clock.index(), plan.lapses ? delay.other : world.plan->unlimited);
}

}  // namespace

void TokenClocks::reset(World& world) {
  const DelayPlan& plan = world.plan->delays;
  to_review_.clear();
  to_start_.clear();
  to_retune_.clear();
  is_first_review_ = true;
  if (!plan.has_tokens) return;
  laws_.reset(world);
  general_.reset();
  lines_.reset(world);
  virtual_times_.reset(world);
  has_likelihood_ = world.net->functionals > 0 && likelihood_.reset(*world.net);
  for (PoolId pool(plan.place_pools); pool.index() < plan.pools(); ++pool)
    world.tokens[add_token(world, pool)].since = 0;  // in a resumed replicate too
}

TokenId TokenClocks::add_token(World& world, PoolId pool) {
  const TokenId token = place_token(world, pool);
  for (const DelayId delay : world.plan->delays.delays_of(pool)) {
    touch(world.values[world.delay(delay).other]);
    request_review(world, delay);
    if (has_line(world, delay)) lines_.request_review(delay, token);
  }
  return token;
}

void TokenClocks::note_attributes(World& world, TokenId token) {
  for (const DelayId delay : world.plan->delays.delays_of(world.tokens[token].pool)) {
    const FamilyPlan& plan = world.plan_of(world.delay(delay).instance);
    if (plan.has_line) lines_.request_review(delay, token);
    if (plan.by_token) to_retune_.push_back(world.clock_of(token, delay));
    if (plan.has_line || plan.by_token) request_review(world, delay);
  }
}

void TokenClocks::remove_token(World& world, TokenId id) {
  const PlacedToken token = world.tokens[id];
  const bool leaves_others = token.older || token.newer;
  take_token(world, id);
  ClockId clock = token.first_clock;
  for (const DelayId delay : world.plan->delays.delays_of(token.pool)) {
    DelayClocks::Running& running = world.clocks.running[delay];
    if (has_line(world, delay)) lines_.remove(world, delay, id);
    end_spell(world, clock, ClockLikelihood::cancelled);
    running.count -= world.clocks.activity(clock) >= Activity::fired ? 1 : 0;
    running.newest = running.newest == id ? token.older : running.newest;
    world.clocks.activity(clock) = Activity::idle;
    if (leaves_others) to_review_.push_back(delay);
    ++clock;
  }
}

void TokenClocks::drop_repeated_requests(const World& world) {
  if (to_review_.size() <= 2 * world.clocks.running.size() + 4096) return;
  std::ranges::sort(to_review_);
  to_review_.erase(std::unique(to_review_.begin(), to_review_.end()), to_review_.end());
}

[[gnu::always_inline]] inline void TokenClocks::end_spell(World& world, ClockId clock, ClockLikelihood::Ending ending) {
  if (has_likelihood_ && world.clocks.has_firing_time(clock))
    likelihood_.end(world.instance_of(clock), clock.index(), world.state(), ending);
}

void TokenClocks::end_spells(World& world, ClockLikelihood::Ending ending) {
  for (ClockId clock(0); has_likelihood_ && clock.index() < world.tokens.clocks; ++clock)
    end_spell(world, clock, ending);
}

void TokenClocks::fire(World& world, ClockId clock) {
  const Instance instance = world.instance_of(clock);
  if (world.plan->delays.laws > 0 && !world.net->follows_log) laws_.arrive(world, instance, clock);
  end_spell(world, clock, ClockLikelihood::fired);
  world.clocks.activity(clock) = Activity::fired;
  if (!keeps_token(world.family_of(instance), instance.row)) return;
  to_start_.push_back(clock);
  if (world.plan_of(instance).lapses)
    request_review(world, world.clocks.delay(clock));  // its target may be about to go
}

[[gnu::always_inline]] inline void TokenClocks::stop(World& world, const Family& family, ClockId clock) {
  end_spell(world, clock, ClockLikelihood::cancelled);
  Activity& activity = world.clocks.activity(clock);
  if (!family.memory.keeps_duration || activity == Activity::fired) {
    activity = Activity::idle;
  } else if (activity == Activity::saved_running) {
    activity = Activity::saved_suspended;
    saved_[clock].activity = SavedClock::Activity::suspended;
  } else {
    general_.suspend(world, clock);
  }
}

[[gnu::always_inline]] inline void TokenClocks::start(World& world, DelayId id, ClockId clock) {
  const Instance instance = world.delay(id).instance;
  const ClockStore store = world.plan_of(instance).store;
  const Activity activity = world.clocks.activity(clock);
  world.clocks.columns.law[clock.index()] = id.index();
  if (world.plan_of(instance).by_token && activity != Activity::suspended) laws_.adopt(world, clock);
  if (activity == Activity::saved_running || activity == Activity::saved_suspended) [[unlikely]]
    return start_saved(world, id, clock);
  if (activity == Activity::suspended) {
    if (has_likelihood_) likelihood_.resume(instance, clock.index(), world.state());
    return general_.resume(world, laws_, clock);
  }
  const bool may_have_age =
      store == ClockStore::general || (is_first_review_ && !world.family_of(instance).age.empty());
  const double age = may_have_age ? general_.starting_age(world, laws_, clock, is_first_review_) : 0;
  if (has_likelihood_) likelihood_.start(instance, clock.index(), world.state(), age);
  switch (store) {
    case ClockStore::plain:
      return run_plain(world, id, clock, world.now() - age,
                       age == 0 ? laws_.draw_firing_time(world, id) : aged_firing_time(world, laws_, instance, age));
    case ClockStore::virtual_time: return virtual_times_.start(world, clock, laws_.draw_duration(world, instance));
    case ClockStore::general: return general_.start(world, laws_, clock, age);
  }
}

[[gnu::noinline]] void TokenClocks::start_saved(World& world, DelayId id, ClockId clock) {
  const Instance instance = world.delay(id).instance;
  const ClockStore store = world.plan_of(instance).store;
  if (store == ClockStore::general) return general_.restore(world, laws_, clock, saved_[clock]);
  const Clock value = laws_.revive(world, instance, saved_[clock], {});
  if (store == ClockStore::plain) return run_plain(world, id, clock, value.enabling_time, value.firing_time);
  virtual_times_.start(world, clock, value.firing_age, value.age);
}

[[gnu::always_inline]] inline void TokenClocks::follow_change(World& world, DelayId id, bool in_tie) {
  const Instance instance = world.delay(id).instance;
  if (has_likelihood_ && likelihood_.changed(instance, world.state())) {
    for (TokenId token = world.clocks.running[id].newest; token; token = world.tokens[token].older)
      end_spell(world, world.clock_of(token, id), ClockLikelihood::cancelled);
    likelihood_.retune(instance, world.state());
  }
  if (world.plan_of(instance).store == ClockStore::general) general_.follow_change(world, laws_, id, in_tie);
}

[[gnu::noinline]] void TokenClocks::review_line(World& world, DelayId id, std::uint32_t wanted, bool in_tie) {
  const Instance instance = world.delay(id).instance;
  const ServiceLines::Changes& changes = lines_.review(world, id, wanted);
  std::uint32_t& count = world.clocks.running[id].count;
  for (const TokenId token : changes.stopped) stop(world, world.family_of(instance), world.clock_of(token, id));
  count -= static_cast<std::uint32_t>(changes.stopped.size());
  if (count == 0 && changes.started.empty()) return;
  if (world.plan_of(instance).changes) follow_change(world, id, in_tie);
  for (const TokenId token : changes.started) start(world, id, world.clock_of(token, id));
  count += static_cast<std::uint32_t>(changes.started.size());
  if (world.plan_of(instance).store == ClockStore::virtual_time) virtual_times_.aim(world, id);
}

[[gnu::always_inline]] inline void TokenClocks::review_delay(World& world, DelayId id, bool in_tie) {
  const DelayPlan::Delay& delay = world.delay(id);
  const FamilyPlan& plan = world.plan_of(delay.instance);
  const auto wanted = static_cast<std::uint32_t>(
      plan.simple
          ? std::min({world.values[delay.pool.index() + plan.pool_to_slot], world.values[delay.other], plan.servers})
          : clocks_wanted(world, delay.instance));
  if (plan.has_line) return review_line(world, id, wanted, in_tie);
  DelayClocks::Running& running = world.clocks.running[id];
  for (; running.count > wanted; --running.count) {
    stop(world, world.family_of(delay.instance), world.clock_of(running.newest, id));
    running.newest = world.tokens[running.newest].older;
  }
  if (wanted == 0) return;
  if (plan.changes) follow_change(world, id, in_tie);
  for (; running.count < wanted; ++running.count) {
    running.newest = running.newest ? world.tokens[running.newest].newer : world.tokens.pools[delay.pool].oldest;
    start(world, id, world.clock_of(running.newest, id));
  }
  if (plan.store == ClockStore::virtual_time) virtual_times_.aim(world, id);
}

[[gnu::flatten]] void TokenClocks::review_requested(World& world, bool in_tie) {
  for (const DelayId delay : to_review_) review_delay(world, delay, in_tie);
  to_review_.clear();
  for (const ClockId clock : to_start_) {
    const Activity activity = world.clocks.activity(clock);
    if (activity != Activity::fired && activity != Activity::saved_running) continue;
    const DelayId delay = world.clocks.delay(clock);
    start(world, delay, clock);
    if (world.plan_of(world.delay(delay).instance).store == ClockStore::virtual_time) virtual_times_.aim(world, delay);
  }
  to_start_.clear();
  for (const ClockId clock : to_retune_) general_.follow_token(world, laws_, clock);
  to_retune_.clear();
}

void TokenClocks::redraw_all(World& world) {
  for (PlacedToken& token : world.tokens.tokens) token.departure = infinity;
  for (ClockId clock(0); clock.index() < world.tokens.clocks; ++clock) {
    if (world.clocks.activity(clock) != Activity::running) continue;
    const Instance instance = world.instance_of(clock);
    if (world.plan_of(instance).store == ClockStore::general) {
      general_.redraw(world, laws_, clock);
      continue;
    }
    Clock value = world.clocks.load(clock);
    if (value.firing_time > world.now()) redraw(value, laws_.law_of(world, instance), {}, world.now(), world.variates);
    run_plain(world, world.clocks.delay(clock), clock, value.enabling_time, value.firing_time);
  }
}

std::optional<FineTime> TokenClocks::fine_time(const World& world, ClockId clock) const {
  const ClockStore store = world.plan_of(world.instance_of(clock)).store;
  if (store == ClockStore::plain) return std::nullopt;
  return store == ClockStore::general ? general_.due(clock) : virtual_times_.due(world, clock);
}

bool TokenClocks::is_decimal(const World& world, ClockId clock) const {
  const FamilyPlan& plan = world.plan_of(world.instance_of(clock));
  if (plan.store == ClockStore::plain) return plan.ties;
  return plan.store == ClockStore::general ? general_.is_decimal(clock) : virtual_times_.is_decimal(world, clock);
}

std::span<const ClockId> TokenClocks::release(World& world, ClockId clock) {
  const FamilyPlan& plan = world.plan_of(world.instance_of(clock));
  if (plan.store != ClockStore::virtual_time || !plan.ties) return {};
  return virtual_times_.release(world, clock);
}

SavedClock TokenClocks::saved_form(World& world, ClockId clock) {
  switch (world.clocks.activity(clock)) {
    case Activity::idle: return {};
    case Activity::saved_running:
    case Activity::saved_suspended: return saved_[clock];
    case Activity::fired:
      return {.activity = SavedClock::Activity::fired, .age = age_at(world.clocks.load(clock), world.now())};
    default: break;
  }
  const FamilyPlan& plan = world.plan_of(world.instance_of(clock));
  if (plan.store == ClockStore::general) return general_.save(world, laws_, clock);
  Clock value = plan.store == ClockStore::plain ? world.clocks.load(clock) : virtual_times_.value_of(world, clock);
  value.can_tie = plan.ties;
  return saved_clock(SavedClock::Activity::running, value, world.now());
}

void TokenClocks::save(World& world, ReplicateState& saved) {
  if (!world.plan->delays.has_tokens) return;
  for (const PoolId pool : world.tokens.used_pools) {
    const TokenId oldest = world.tokens.pools[pool].oldest;
    if (oldest && pool.index() < world.plan->delays.place_pools) {
      std::vector<double>& arrivals = saved.arrivals[place_of(world, pool).slot];
      for (TokenId token = oldest; token; token = world.tokens[token].newer)
        arrivals.push_back(world.tokens[token].since);
    }
    for (const DelayId id : world.plan->delays.delays_of(pool)) {
      const Instance instance = world.delay(id).instance;
      SavedDelay delay;
      for (TokenId token = oldest; token; token = world.tokens[token].newer)
        delay.clocks.push_back(saved_form(world, world.clock_of(token, id)));
      while (!delay.clocks.empty() && delay.clocks.back().activity == SavedClock::Activity::idle)
        delay.clocks.pop_back();
      const bool under_way = !delay.clocks.empty() && delay.clocks[0].activity != SavedClock::Activity::fired;
      delay.phase = laws_.saved_phase(world, instance, under_way);
      if (!delay.clocks.empty() || !delay.phase.empty()) saved.delays.emplace(instance, std::move(delay));
    }
  }
}

void TokenClocks::restore(World& world, const ReplicateState& saved) {
  is_first_review_ = false;
  for (const auto& [instance, delay] : saved.delays)
    if (!delay.phase.empty()) laws_.restore_phase(world, instance, delay.phase);
  for (const PoolId pool : world.tokens.used_pools) {
    const TokenId oldest = world.tokens.pools[pool].oldest;
    for (const DelayId id : world.plan->delays.delays_of(pool)) {
      const auto found = oldest ? saved.delays.find(world.delay(id).instance) : saved.delays.end();
      if (found == saved.delays.end()) continue;
      TokenId token = oldest;
      for (const SavedClock& value : found->second.clocks) {
        restore_clock(world, id, token, value);
        token = world.tokens[token].newer;
      }
    }
  }
}

void TokenClocks::restore_clock(World& world, DelayId id, TokenId token, const SavedClock& saved) {
  const ClockId clock = world.clock_of(token, id);
  world.clocks.columns.law[clock.index()] = id.index();
  saved_.grown_to(clock) = saved;
  switch (saved.activity) {
    case SavedClock::Activity::idle: return;
    case SavedClock::Activity::suspended: world.clocks.activity(clock) = Activity::saved_suspended; return;
    case SavedClock::Activity::running: world.clocks.activity(clock) = Activity::saved_running; break;
    case SavedClock::Activity::fired:
      world.clocks.activity(clock) = Activity::fired;
      world.clocks.store(clock, drawn_clock(saved.age, world.now() - saved.age));
  }
  world.clocks.running[id] = {world.clocks.running[id].count + 1, token};
  if (has_line(world, id)) lines_.add_served(world, id, token);
  to_start_.push_back(clock);
}

}  // namespace clockrace
