#include <clockrace/runtime/drivers/lanes/lane_clocks.hpp>

namespace clockrace {
namespace {

double spell_so_far(const LaneDelay& delay, Row rank, State state, double now) {
  return rank < state[delay.running.used] ? now - state[delay.running.beside + rank] : 0;
}

}  // namespace

// The greatest age that a token's clock is known to have reached.
double LaneClocks::age_reached(const LaneDelay& delay, Row rank, State state, double now) {
  const double before = delay.memories.beside ? state[delay.memories.beside + rank] : 0;
  const double spell = spell_so_far(delay, rank, state, now);
  return delay.memory.rewinds() ? std::max(before, spell) : before + spell;
}

void LaneClocks::reset(State state, bool logged) {
  for (DrawBuffer& buffer : buffers_) buffer.reset();
  for (Row r = 0; r < plan_.clocks.count; ++r) state[plan_.clocks.first + r] = infinity;
  for (const LaneDelay& delay : plan_.delays) {
    state[delay.running.used] = 0;
    if (delay.memory.keeps_duration) state[delay.memories.used] = 0;
  }
  if (logged) tokens_.reset(plan_.clocked.size());
  if (net_.functionals > 0) likelihood().reset(net_);
}

DrawBuffer& LaneClocks::buffer_with_law(const LaneDelay& delay, State state) {
  DrawBuffer& buffer = buffers_[delay.number];
  if (!buffer.has_law()) buffer.set_law(shared_.laws[delay.number].of(net_, delay.instance, state));
  return buffer;
}

void LaneClocks::suspend(const LaneDelay& delay, double wanted, State state) {
  const double now = state[slot::time];
  for (double& running = state[delay.running.used]; running > wanted; --running) {
    const auto rank = static_cast<Row>(running - 1);
    const double time = std::exchange(state[delay.running.first + rank], infinity);
    if (delay.memory.keeps_age) state[delay.memories.first + rank] = time_left(time, now, delay.can_tie);
    if (delay.memories.beside) {
      state[delay.memories.beside + rank] = age_reached(delay, rank, state, now);
    } else if (delay.has_likelihood) {
      end_spell(delay, rank, state, ClockLikelihood::cancelled);
    }
  }
}

void LaneClocks::end_spells(State state, ClockLikelihood::Ending ending) {
  const double now = state[slot::time];
  for (const LaneDelay& delay : plan_.delays) {
    for (Row rank = 0; delay.has_likelihood && rank < delay.running.count; ++rank) {
      const bool runs = rank < state[delay.running.used];
      const bool catches_up = runs && delay.memory.rewinds() &&
                              spell_so_far(delay, rank, state, now) < age_reached(delay, rank, state, now);
      if (runs && !catches_up) {
        end_spell(delay, rank, state, ending);
      } else {
        end_taken(delay, rank, state);
      }
    }
  }
}

void LaneClocks::save(State state, double now, ReplicateState& saved) const {
  for (const LaneDelay& delay : plan_.delays) {
    SavedDelay own;
    const double running = state[delay.running.used];
    const double started = delay.memory.keeps_duration ? state[delay.memories.used] : running;
    for (Row rank = 0; rank < started; ++rank) {
      const bool runs = rank < running;
      const double greatest_age = age_reached(delay, rank, state, now);
      Clock clock =
          undrawn_clock({}, now, delay.memory.rewinds() ? spell_so_far(delay, rank, state, now) : greatest_age);
      clock.firing_age =
          clock.age + (runs ? state[delay.running.first + rank] - now : state[delay.memories.first + rank]);
      clock.can_tie = delay.can_tie;
      const auto activity = runs ? SavedClock::Activity::running : SavedClock::Activity::suspended;
      own.clocks.push_back(saved_clock(activity, clock, now, greatest_age));
    }
    own.phase = buffers_[delay.number].phase(running > 0);
    if (!own.clocks.empty() || !own.phase.empty()) saved.delays.emplace(delay.instance, std::move(own));
  }
}

void LaneClocks::restore(const ReplicateState& saved, State state, Variates& variates) {
  const double now = state[slot::time];
  for (const LaneDelay& delay : plan_.delays) {
    const auto found = saved.delays.find(delay.instance);
    if (found == saved.delays.end()) continue;
    DrawBuffer& buffer = buffers_[delay.number];
    buffer.set_law(shared_.laws[delay.number].of(net_, delay.instance, state), found->second.phase);
    Row rank = 0;
    for (const SavedClock& known : found->second.clocks) {
      const Clock clock = buffer.revive(known, now, variates);
      if (known.activity == SavedClock::Activity::running) {
        state[delay.running.first + rank] = clock.firing_time;
        state[delay.running.beside + rank] = delay.memory.keeps_age ? now : clock.enabling_time;
        ++state[delay.running.used];
      }
      if (delay.memory.keeps_duration) {
        state[delay.memories.first + rank] = delay.memory.rewinds() ? clock.firing_age : clock.firing_age - clock.age;
        state[delay.memories.beside + rank] = known.survived;
        ++state[delay.memories.used];
      }
      ++rank;
    }
  }
}

double LaneClocks::count_due(const LaneDelay& delay, State state) {
  const auto running = static_cast<Row>(std::min<double>(state[delay.running.used], delay.running.count));
  const double now = state[slot::time];
  int due = 0;
  for (Row rank = 0; rank < running; ++rank) {
    double& time = state[delay.running.first + rank];
    time = time <= end_of_instant(now) ? now : time;
    due += time == now;
  }
  return due;
}

void LaneClocks::choose_due(const LaneDelay& delay, State state, Variates& variates) const {
  auto skipped = static_cast<int>(variates.uniform() * count_due(delay, state));
  Row row = delay.running.first;
  while ((skipped -= state[row] == state[slot::time]) >= 0) ++row;
  state[plan_.clocks.position] = row - plan_.clocks.first;
}

// That of the clock's own token, or else the first input that loses a token and is, or is indexed with, a place with
// clocks.
std::uint32_t LaneClocks::slot_named_in_log(Instance instance) const {
  const Family& family = net_.families[instance.family];
  if (family.per != none) return family.arcs[family.per].place[instance.row];
  for (const Arc& arc : family.arcs) {
    const Block& block = net_.blocks[arc.place.block];
    const auto in_block = [&](const ClockedPlace& place) { return place.slot - block.first < block.size; };
    if (arc.change[instance.row] < 0 && std::any_of(plan_.clocked.begin(), plan_.clocked.end(), in_block))
      return arc.place[instance.row];
  }
  return none;
}

std::int64_t LaneClocks::token_fired(std::size_t outcome, State state) {
  const LaneDelay* delay =
      outcome >= plan_.changes.first_forced ? &plan_.delays[outcome - plan_.changes.first_forced] : nullptr;
  const std::uint32_t named = slot_named_in_log(plan_.outcomes[outcome]);
  std::int64_t token = -1;
  for (std::size_t p = 0; p < plan_.clocked.size(); ++p) {
    const double rank = state[plan_.clocked[p].rank];
    const bool own = delay && delay->place == p, taken = plan_.clocked[p].takings[outcome] != Taking::nothing;
    if (!own && !taken) continue;
    const std::int64_t number = tokens_.number(p, taken ? rank : earliest_rank(plan_.clocks, *delay, state), taken);
    if (plan_.clocked[p].slot == named) token = number;
  }
  return token;
}

}  // namespace clockrace
