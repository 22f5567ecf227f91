// Deals a leap's firings out in time, for what needs every one of them: an event log, an integral or a functional.
// Given their number, the firings of a flow are uniform over the leap. Their times come from a key of their own, so
// dealing changes no path.
#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/runtime/drivers/exact_leaps/deal_plan.hpp>
#include <clockrace/runtime/drivers/exact_leaps/firing_order.hpp>

#include <deque>

namespace clockrace {

class Dealer {
 public:
  Dealer(const Net& net, const DealPlan& plan) : net_(net), plan_(plan), table_(plan.layout), firing_order_(net) {}

  // Who the firings are for. `state` is as it is before them, and only its integrals and functionals change.
  struct Player {
    State state;
    EventLog* log;
  };

  // `firings` are beside the plan's flows.
  void deal(const Player& player, std::span<const double> firings, const Stretch& stretch);
  // The same for a lone firing at `to`.
  void deal_last(const Player& player, std::uint32_t flow, double from, double to);

 private:
  void deal_in_halves(const Player& player, std::span<const double> firings, const Stretch& stretch);
  void add_up(const Player& player, std::span<const double> firings, std::span<const double> shares, double from,
              double to);
  void add_by_table(State state, double from, double to);
  void add_in_time(State state, double from, double to);

  const Net& net_;
  const DealPlan& plan_;
  LaneTable table_;
  FiringOrder firing_order_;
  std::vector<double> remaining_, lone_, slots_, sums_;
  std::deque<std::vector<double>> halves_;  // two for each depth
  std::size_t depth_ = 0;
  std::span<const DealtFiring> order_;
};

}  // namespace clockrace
