// Deals a leap's firings out in time, for what needs every one of them: an event log, an integral or a functional.
// Given their number, the firings of a flow are uniform over the leap. Their times come from a stream of their own, so
// dealing changes no path.
#pragma once

#include <clockrace/components/leap_columns.hpp>
#include <clockrace/components/result_block.hpp>
#include <clockrace/runtime/drivers/rows/lane_graph.hpp>
#include <clockrace/systems/expression/time_integral.hpp>
#include <clockrace/systems/variates.hpp>

namespace clockrace {

struct DealtFlow {
  Instance instance;
  std::vector<Amount> changes;  // of slots
};

// A slot that adds up an integrand over time.
struct PathIntegral {
  std::uint32_t slot = 0;
  NodeId integrand = 0;
  std::uint32_t element = 0;
  std::shared_ptr<const TimeIntegral> in_time;  // instead, if the integrand uses t
};

struct DealPlan {
  // An integrand that is linear in the counts needs no order of the firings, but only the sum of each flow's times.
  struct Linear {
    std::uint32_t slot = 0;
    Formula integrand;
    std::vector<std::pair<std::uint32_t, Formula>> slopes;  // flows, and what one firing adds to the integrand
  };
  // A slot that a program reads, and what a firing of each flow adds to it; nothing if none changes it.
  struct Input {
    Row slot = 0;
    std::vector<double> changes;
  };

  std::vector<DealtFlow> flows;
  std::vector<Linear> linear;
  std::vector<PathIntegral> in_time;
  std::vector<std::uint32_t> in_time_needs;

  // The rest are computed in a table whose lanes are consecutive firings, each with the marking before it.
  RowLayout layout;
  LaneProgram program;
  std::vector<Input> inputs;
  Row flow = 0;
  std::vector<std::pair<std::uint32_t, Row>> integrands, jumps;  // slots, and what is added to them

  bool needs_table() const { return !integrands.empty() || !jumps.empty(); }
  bool is_needed() const { return needs_table() || !linear.empty() || !in_time.empty(); }
};

// The plan has its flows already. The integrands are nodes of the graph.
void plan_dealing(const Net& net, Graph& graph, const std::vector<PathIntegral>& integrals, DealPlan& plan);

class Dealer {
 public:
  Dealer(const Net& net, const DealPlan& plan) : net_(net), plan_(plan), table_(plan.layout) {}

  // Who the firings are for. `state` is as it is before them, and only its integrals and functionals change.
  struct Player {
    State state;
    Variates& variates;
    EventLog* log;
  };

  // `firings` are beside the plan's flows.
  void deal(const Player& player, std::span<const double> firings, double from, double to);
  // The same for a lone firing at `to`.
  void deal_last(const Player& player, std::uint32_t flow, double from, double to);

 private:
  struct Firing {
    double share;  // of the time from the start to the end
    std::uint32_t flow;
  };

  void deal_in_halves(const Player& player, std::span<const double> firings, double from, double to);
  void add_up(const Player& player, std::span<const double> firings, double from, double to);
  void sort(std::span<const double> firings, std::size_t count);
  void add_by_table(State state, double from, double to);
  void add_in_time(State state, double from, double to);

  const Net& net_;
  const DealPlan& plan_;
  LaneTable table_;
  std::vector<double> shares_;  // flow by flow
  std::vector<double> remaining_, lone_, slots_, sums_;
  std::vector<Firing> order_;
  std::vector<std::uint32_t> bins_;
};

}  // namespace clockrace
