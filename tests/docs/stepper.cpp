#include <clockrace/io/model/read_model.hpp>
#include <clockrace/runtime/stepper.hpp>

using namespace clockrace;

const char* const oven = R"toml(parameters.length = 3
places = { Baking = 1, Done = 0 }
transitions.bake = { reaction = "Baking -> Done", delay = "fixed(length)" }
run = { until = 10, replicates = 1 })toml";

int main() {
  Stepper loaves(read_model_text(oven).description, /*seed=*/1);
  loaves.advance(2);
  loaves.resample(std::vector<std::size_t>{0, 0});  // both have been in for 2
  loaves.set("length", std::vector{3.0, 5.0});
  loaves.advance(4);
  return loaves.get("Done") == std::vector{1.0, 0.0} ? 0 : 1;
}
