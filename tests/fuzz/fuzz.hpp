// Any text must compile or be refused with an InputError. Anything else is a finding.
#pragma once

#include <clockrace/runtime/compile.hpp>

#include <cstdint>
#include <string>

namespace fuzz {

using namespace clockrace;

// Names of every kind, for the text to use.
inline ModelDescription model_with_names() {
  ModelDescription model;
  model.sets = {{.name = "g", .labels = {"a", "b"}}, {.name = "s", .range = "1..2"}};
  model.parameters = {{.name = "k", .value = "2"},
                      {.name = "q", .draw = "exponential(mean=1)"},
                      {.name = "w", .indices = "i in g", .value = "[1, k]"},
                      {.name = "M", .value = "[[-2, 1], [0, -1]]"}};
  model.series = {{.name = "r", .times = "[0, 1]", .values = "[1, k]", .period = "2"}};
  model.places = {{.name = "A", .initial = "3"}, {.name = "B"}, {.name = "X", .indices = "i in g, j in s"}};
  model.observables = {{.name = "o", .value = "A + sum(X)"}};
  model.transitions = {{.name = "go", .indices = "i in g, j in s", .reaction = "A -> X[i, j]"}};
  model.sweep.grid = {{"k", "[1, 2]"}};
  model.run.until = "1";
  return model;
}

template <class Describe>
int try_to_compile(const std::uint8_t* data, std::size_t size, Describe describe) {
  try {
    compile(describe(std::string(data, data + size)))->explain();
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}

}  // namespace fuzz
