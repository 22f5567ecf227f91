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
// leaves the last two columns untouched, and out of the cache.
struct ClockColumns {
  struct Form {
    bool plain = true;
    bool can_tie = false;
    Kept kept = Kept::firing_age;
  };
  struct Ageing {
    double update_time, age, firing_age;
    Pace pace;
  };

  LargeColumn<std::uint32_t> law;  // an index into the owner's laws
  LargeColumn<double> enabling_time, firing_time;
  LargeColumn<Form> form;
  LargeColumn<double> survival;  // or log-survival, as the form says; these two are grown on first use
  LargeColumn<Ageing> ageing;

  std::size_t size() const { return law.size(); }

  void reserve(std::size_t size) {
    law.reserve(size);
    enabling_time.reserve(size);
    firing_time.reserve(size);
    form.reserve(size);
  }

  void resize(std::size_t size) {
    law.resize(size);
    enabling_time.resize(size);
    firing_time.resize(size, never_time);
    form.resize(size);
  }

  Clock load(std::size_t i) const {
    const double enabled = enabling_time[i], fires = firing_time[i];
    if (form[i].plain) return {enabled, enabled, 0, 0, fires - enabled, fires, {}, Kept::firing_age, false};
    const Ageing& a = ageing[i];
    return {enabled, a.update_time, a.age, survival[i], a.firing_age, fires, a.pace, form[i].kept, form[i].can_tie};
  }

  void store_plain(std::size_t i, double enabled, double fires) {
    enabling_time[i] = enabled;
    firing_time[i] = fires;
    form[i].plain = true;
  }

  void store(std::size_t i, const Clock& c) {
    store_plain(i, c.enabling_time, c.firing_time);
    const bool fresh = c.kept == Kept::firing_age && c.age == 0 && c.update_time == c.enabling_time && c.pace == Pace{};
    if (fresh && !c.can_tie && !is_brief(c.firing_age, c.enabling_time)) return;
    if (i >= ageing.size()) {
      ageing.resize(size());
      survival.resize(size());
    }
    form[i] = {false, c.can_tie, c.kept};
    survival[i] = c.survival;
    ageing[i] = {c.update_time, c.age, c.firing_age, c.pace};
  }
};

}  // namespace clockrace
