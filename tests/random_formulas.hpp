// Random expressions in three slots, over every operation that a model can write.
#pragma once

#include <clockrace/systems/expression/graph.hpp>

#include <array>
#include <cmath>
#include <random>

class RandomFormulas {
 public:
  static constexpr std::uint32_t slots = 3;

  clockrace::Formula next() {
    clockrace::Graph graph;
    return graph.extract(grow(graph, 1 + static_cast<int>(dice_() % 4)));
  }

  // Often a whole number, so that zeros, ties and poles are met.
  double number() {
    const double x = static_cast<double>(dice_() % 8001) / 1000 - 4;
    return dice_() % 3 == 0 ? std::round(x) : x;
  }

 private:
  clockrace::NodeId grow(clockrace::Graph& graph, int depth) {
    using enum clockrace::Op;
    static constexpr std::array operations{
        negate,   abs,    exp,   log,    sqrt, sin, cos,  tan,   floor,     ceil, add,    subtract, multiply,
        multiply, divide, power, series, min,  max, less, equal, not_equal, both, either, select,   less_equal};
    static constexpr std::array rare{asin,  acos,  atan,  sinh,      cosh, tanh,     asinh,
                                     acosh, atanh, log10, factorial, root, logarithm};
    if (depth == 0)
      return dice_() % 4 == 0 ? graph.constant(number()) : graph.load(0, dice_() % slots, clockrace::uses::marking);
    const clockrace::Op op = dice_() % 8 == 0 ? rare[dice_() % rare.size()] : operations[dice_() % operations.size()];
    std::array<clockrace::NodeId, 3> inputs{};
    for (int k = 0; k < arity(op); ++k) inputs[k] = grow(graph, static_cast<int>(dice_() % 3 ? depth - 1 : 0));
    return graph.make(op, inputs[0], inputs[1], inputs[2], op == series ? &series_[dice_() % 4] : nullptr);
  }

  std::mt19937_64 dice_{1};
  std::array<clockrace::Series, 4> series_{{{{-1, 0, 1.5}, {2, -1, 3}, false, 0},
                                            {{-1, 0, 1.5}, {2, -1, 3}, true, 0},
                                            {{0.1, 0.2, 1.3}, {2, -1, 3}, false, 1.2},
                                            {{0.1, 0.2, 1}, {2, -1, 3}, true, 1.7}}};
};
