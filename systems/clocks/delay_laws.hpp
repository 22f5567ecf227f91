// The laws of a sparse replicate's delays, and draws from them.
#pragma once

#include <clockrace/systems/clocks/draw_buffer.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/firing/world.hpp>

namespace clockrace {

// Visits those that give a running clock its law and pace.
void for_each_clock_formula(const Family& family, const auto& visit) {
  for (const Formula& value : family.law.values) visit(value);
  visit(family.speed);
  visit(family.hazard_ratio);
}

// A rate that runs as a delay has an exponential law. Every function may throw PathFailure.
class DelayLaws {
 public:
  void reset(const World& world);

  // As of the instance's last update(). For an arrival process whose gaps are not buffered, it is the present gap's.
  const Law& law_of(World& world, Instance instance);
  // The same for a clock. If it goes by its token, that is then shown, and the law is as of its last adopt().
  const Law& law_of(World& world, ClockId clock);
  // Shows the token of such a clock, and reads its law.
  void adopt(World& world, ClockId clock);
  // Reads a law that changes, and returns the old one if that was another. A thinned delay keeps its law while the
  // new one's hazard is a multiple of it.
  std::optional<Law> update(World& world, Instance instance);
  // That multiple.
  double hazard_factor(const World& world, Instance instance) const {
    const std::uint32_t first = world.plan_of(instance).first_law;
    return first == none ? 1 : own_laws_[first + instance.row].factor;
  }

  // With the instance's law, and a draw at hand. The family must have buffers.
  DrawBuffer& filled_buffer(World& world, Instance instance) {
    DrawBuffer& buffer = buffers_[world.plan_of(instance).buffer(instance.row)];
    if (buffer.empty()) [[unlikely]]
      buffer_with_law(world, instance).refill(world.variates);
    return buffer;
  }
  bool has_draw_at_hand(std::uint32_t buffer) const { return !buffers_[buffer].empty(); }

  double draw_duration(World& world, Instance instance) {
    if (world.plan_of(instance).first_buffer == none) return draw_unbuffered(world, instance);
    return filled_buffer(world, instance).take();
  }

  // Of a plain clock that starts now.
  [[gnu::always_inline]] double draw_firing_time(World& world, DelayId delay) {
    const std::uint32_t ready = world.plan->delays.ready_buffers[delay];
    if (ready != none && !buffers_[ready].empty()) [[likely]]
      return world.now() + buffers_[ready].take();
    return draw_time(world, world.delay(delay).instance);
  }

  // Moves the phase of an arrival process on, if it is kept gap by gap, and puts the arrival's mark in its slot.
  void arrive(World& world, Instance instance, ClockId clock);

  std::vector<double> saved_phase(const World& world, Instance instance, bool under_way) const;
  void restore_phase(World& world, Instance instance, const std::vector<double>& phase);
  Clock revive(World& world, Instance instance, const SavedClock& saved, Pace pace);

  // The duration of the instance's atom that this one has missed by the rounding of times, or else this one.
  double atom_near(World& world, Instance instance, double duration);

 private:
  struct OwnLaw {
    LawCache cache;
    Law law, process;  // for an arrival process, `law` is that of the present gap
    std::vector<double> phase;
    double factor = 1;
    bool valid = false;
  };

  DrawBuffer& buffer_with_law(World& world, Instance instance);
  double draw_unbuffered(World& world, Instance instance);
  double draw_time(World& world, Instance instance);

  std::vector<DrawBuffer> buffers_;
  std::vector<LawCache> shared_laws_;  // for each family
  std::vector<OwnLaw> own_laws_;
  ColumnBy<ClockId, Law> token_laws_;  // of general clocks
};

}  // namespace clockrace
