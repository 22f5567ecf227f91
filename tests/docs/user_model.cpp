#include <clockrace/io/result/run_study.hpp>
#include <clockrace/runtime/study/user_model.hpp>
#include <clockrace/systems/random.hpp>
#include <clockrace/systems/variates.hpp>

using namespace clockrace;

// Each individual gives birth at rate 1 and dies at rate 0.9.
void birth_and_death(Replicate& path) {
  Variates draws(derive_stream(path.address(), Purpose::variates));
  double time = 0, size = 10;
  while (size > 0) {
    time += draws.exponential() / (1.9 * size);
    if (!path.advance(time, {size})) return;
    size += draws.uniform() < 1 / 1.9 ? 1 : -1;
  }
  path.stop({size});
}

int main() {
  const UserModel model({.replicates = 10000, .times = {0, 1, 2, 5}, .paths = {{.name = "size", .whole = true}}},
                        birth_and_death);
  const RunReport report = run_study(model, {.output = "population.h5", .seed = 1, .force = true});
  return report.tally.paths == 10000 && report.tally.stopped > 0 ? 0 : 1;
}
