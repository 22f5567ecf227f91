// Puts the firings of a sparse leap in order, for what needs every one of them.
#pragma once

#include <clockrace/systems/time/time_at.hpp>
#include <clockrace/systems/variates.hpp>

#include <functional>
#include <vector>

namespace clockrace {

// So many firings of a channel, at uniform times in an interval that may be a point.
struct LeapSpell {
  std::uint32_t channel;
  double count, from, to;
};

class LeapOrder {
 public:
  struct Firing {
    double time;
    std::uint32_t channel;
  };
  using Follow = std::function<void(std::span<const Firing>)>;

  // Its own stream, so that it changes no path.
  Variates variates;

  // Gives the firings from `from` to `to`, some at a time. Those at one time keep the order of their spells.
  void deal(const std::vector<LeapSpell>& spells, double from, double to, const Follow& follow);

 private:
  void deal_in_halves(const std::vector<LeapSpell>& spells, double from, double to, const Follow& follow);
  void sort(double from, double to);

  std::vector<Firing> drawn_, sorted_;
  std::vector<std::uint32_t> bins_;
};

}  // namespace clockrace
