#include <clockrace/io/model/read_model.hpp>
#include <clockrace/io/result/run_study.hpp>
#include <clockrace/runtime/parametric_model.hpp>

using namespace clockrace;

const char* const decay = R"(parameters.k = 1
places.A = 100
transitions.decay = { reaction = "A ->", rate = "k" }
run = { until = 1, replicates = 50 })";

int main() {
  const ParametricModel model(read_model_text(decay).description);
  std::uint64_t paths = 0;
  for (const double k : {0.5, 1.0, 2.0}) paths += run_study(*model.compile({{"k", k}}), {.seed = 1}).tally.paths;
  return paths == 150 && model.compilations() == 1 ? 0 : 1;
}
