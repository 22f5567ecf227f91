// What needs every firing of a leap, laid out for the Dealer.
#pragma once

#include <clockrace/components/leap_columns.hpp>
#include <clockrace/runtime/drivers/rows/lane_graph.hpp>
#include <clockrace/runtime/drivers/rows/lane_integral.hpp>

namespace clockrace {

struct DealtFlow {
  Instance instance;
  std::vector<Amount> changes;  // of slots

  void fire(double times, State state) const {
    for (const auto [slot, amount] : changes) state[slot] += times * amount;
  }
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
  std::vector<LaneIntegral> in_time;
  std::vector<std::uint32_t> in_time_needs;
  std::vector<std::uint32_t> warmed;  // the slots of those integrals that begin after the warm-up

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
void plan_dealing(const Net& net, Graph& graph, const std::vector<LaneIntegral>& integrals, DealPlan& plan);

}  // namespace clockrace
