// Clocks as entities: an index into each of these columns.
#pragma once

#include <clockrace/components/clock.hpp>
#include <clockrace/components/large_column.hpp>

#include <cmath>
#include <cstddef>
#include <vector>

namespace clockrace {

// Whether a wait that begins now would lose a noticeable part of itself, were its end rounded.
inline bool is_brief(double wait, double now) { return wait < 0x1p-32 * std::abs(now); }

// Most clocks are plain: they start at age 0, run at unit pace and never change. Two times say all about one, so it
// leaves the columns below `plain` untouched, and out of the cache.
struct ClockColumns {
  struct Update {
    double time, age, survival, firing_age;
    Pace pace;
    Kept kept;
    bool can_tie;
  };

  LargeColumn<std::uint32_t> law;  // an index into the owner's laws
  LargeColumn<double> enabling_time, firing_time;
  LargeColumn<std::uint8_t> plain;
  LargeColumn<Update> update;  // read and written whole; grown on first use

  std::size_t size() const { return law.size(); }

  void reserve(std::size_t size) {
    law.reserve(size);
    enabling_time.reserve(size);
    firing_time.reserve(size);
    plain.reserve(size);
  }

  void resize(std::size_t size) {
    law.resize(size);
    enabling_time.resize(size);
    firing_time.resize(size, never_time);
    plain.resize(size, 1);
  }

  Clock load(std::size_t i) const {
    const double enabled = enabling_time[i], fires = firing_time[i];
    if (plain[i] != 0) return {enabled, enabled, 0, 0, fires - enabled, fires, {}, Kept::firing_age, false};
    const Update& u = update[i];
    return {enabled, u.time, u.age, u.survival, u.firing_age, fires, u.pace, u.kept, u.can_tie};
  }

  void store_plain(std::size_t i, double enabled, double fires) {
    enabling_time[i] = enabled;
    firing_time[i] = fires;
    plain[i] = 1;
  }

  void store(std::size_t i, const Clock& c) {
    store_plain(i, c.enabling_time, c.firing_time);
    const bool fresh = c.kept == Kept::firing_age && c.age == 0 && c.update_time == c.enabling_time && c.pace == Pace{};
    if (fresh && !is_brief(c.firing_age, c.enabling_time)) return;
    plain[i] = 0;
    if (i >= update.size()) update.resize(size());
    update[i] = {c.update_time, c.age, c.survival, c.firing_age, c.pace, c.kept, c.can_tie};
  }
};

}  // namespace clockrace
