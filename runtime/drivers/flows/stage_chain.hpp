// A delay's law as a Markov chain of stages, whose rates are expressions.
#pragma once

#include <clockrace/runtime/drivers/rows/lane_graph.hpp>

namespace clockrace {

// Every token starts in stage 0.
struct StageChain {
  static constexpr std::uint32_t end = none;

  struct Move {
    std::uint32_t from, to;
    NodeId rate;
  };

  std::uint32_t stages = 1;
  std::vector<Move> moves;
};

// Nothing unless the chain's time to its end has exactly the law of this row.
std::optional<StageChain> stage_chain(LaneGraph& graph, const LawFormula& law, std::uint32_t row);
// The same for all rows at once.
std::optional<StageChain> stage_chain(Graph& graph, const LawFormula& law);

// Names a law that has no chain, for a message.
std::string why_no_chain(const LawFormula& law);

}  // namespace clockrace
