// Times the particle filter of a model file on one thread, with and without each of its short cuts.
#include <clockrace/io/model/read_model.hpp>
#include <clockrace/runtime/data_model.hpp>

#include <cmath>
#include <cstdio>
#include <ctime>

using namespace clockrace;

namespace {

double seconds_for(const ModelDescription& description, std::uint64_t particles) {
  const DataModel model(description);
  double least = HUGE_VAL;
  for (int repeat = 0; repeat < 3; ++repeat) {
    const std::clock_t start = std::clock();
    model.log_likelihood({.seed = 1, .particles = particles, .threads = 1});
    least = std::min(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return least;
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) throw InputError("usage: benchmark_filters MODEL PARTICLES");
  const ModelDescription description = read_model(std::filesystem::path(words[1])).description;
  const std::uint64_t particles = std::stoull(words[2]);
  const double usual = seconds_for(description, particles);
  std::printf("%.3g us a particle\n", 1e6 * usual / static_cast<double>(particles));
  for (const Shortcut shortcut : {Shortcut::cohorts, Shortcut::density_cache}) {
    ModelDescription without = description;
    without.shortcuts.switch_off(shortcut);
    std::printf("%s gains %.2fx\n", shortcut_names[static_cast<std::size_t>(shortcut)].data(),
                seconds_for(without, particles) / usual);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
