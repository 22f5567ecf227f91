// Times models of many kinds on one thread, each beside a plain scalar program written for it, and checks that the two
// agree. The status is 1 if any do not.
//
//   benchmark_workloads [--methods] [--keep FOLDER] [--without SHORTCUT] [PREFIX]...
//
// PREFIX selects workloads by name. --methods times every exact method instead, and --keep leaves the model files and
// timings in FOLDER, for interfaces.py. Many replicates are timed with their result written to a file, while the plain
// program keeps its samples in memory. One replicate is timed in memory on both sides, since making a file would
// outweigh it. Reading and compiling the model are timed apart. --without times
// each workload with and without a short cut instead.
#include "workloads/ageing.hpp"
#include "workloads/epidemics.hpp"
#include "workloads/queues.hpp"
#include "workloads/reactions.hpp"

#include <clockrace/io/model/read_model.hpp>
#include <clockrace/io/result/reader.hpp>
#include <clockrace/io/result/run_study.hpp>
#include <clockrace/runtime/compile.hpp>

#include <unistd.h>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <numeric>

namespace {

using namespace clockrace;
namespace fs = std::filesystem;

constexpr double budget = 0.15;       // CPU seconds for one measurement
constexpr double least_paths = 12;    // to compare their means
constexpr double most_samples = 3e7;  // in one measurement
constexpr double most_z = 5;

constexpr const char* named_methods[]{"direct",        "first-reaction",        "first-to-fire",
                                      "next-reaction", "composition-rejection", "rssa"};

std::vector<plain::Workload> all_workloads() {
  using namespace plain;
  return {sir_small,    sir_large,     oscillator,        fleet_small,    fleet_large,   map_arrivals,
          network,      hill,          enzymes,           mass_action,    bursts,        guards,
          immediates,   extinction,    sparse_samples,    dense_samples,  event_log,     sweep,
          seasonal,     gamma_periods, age_groups,        metapopulation, scale_free,    network_extinction,
          servers,      abandonment,   processor_sharing, preemption,     every_law,     load_sharing,
          changing_law, worn_fleet,    scored_fleet,      observed,       network_rates, erlang_periods};
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

struct Moments {
  double count = 0, sum = 0, squares = 0;

  void add(double x) { ++count, sum += x, squares += x * x; }
  double mean() const { return sum / count; }
  double variance_of_mean() const { return std::max(0.0, squares / count - mean() * mean()) / (count - 1); }
};

struct Measurement {
  double seconds = 0, events = 0;
  std::uint64_t replicates = 0;  // in each scenario
  // Over the paths: the number of events, then each recorded variable's total over its times and elements.
  std::vector<Moments> statistics;

  double nanoseconds() const { return 1e9 * seconds / events; }
};

// The largest difference of two means, in standard errors. One that is not a number counts as infinite.
double largest_z(const Measurement& a, const Measurement& b) {
  double largest = 0;
  for (std::size_t k = 0; k < a.statistics.size(); ++k) {
    const Moments &x = a.statistics[k], &y = b.statistics[k];
    if (x.mean() == y.mean()) continue;
    const double z = std::abs(x.mean() - y.mean()) / std::sqrt(x.variance_of_mean() + y.variance_of_mean());
    largest = std::isnan(z) ? plain::never : std::max(largest, z);
  }
  return largest;
}

std::size_t samples_in_path(const ResultLayout& layout) {
  std::size_t elements = 0;
  for (const Variable& variable : layout.paths) elements += variable.elements;
  return elements * layout.times.size();
}

// Calls run(replicates) with more and more of them, in multiples of `unit`, until that fills most of the budget.
// The last call is made twice, and the quicker counts: a virtual machine can take long to supply pages it has not used.
Measurement fill_budget(const ResultLayout& layout, double unit, const auto& run) {
  const auto scenarios = static_cast<double>(layout.scenarios);
  const double most = most_samples / scenarios / static_cast<double>(samples_in_path(layout));
  for (double wanted = least_paths / scenarios;;) {
    const double replicates = std::ceil(wanted / unit) * unit;
    Measurement result = run(static_cast<std::uint64_t>(replicates));
    if (!(result.seconds < 4 * budget)) return result;
    if (result.seconds >= 0.6 * budget || replicates >= most) {
      result.seconds = std::fmin(result.seconds, run(static_cast<std::uint64_t>(replicates)).seconds);
      return result;
    }
    wanted = std::min(most, replicates * budget / std::max(result.seconds, 1e-4));
  }
}

struct Switches {
  Shortcuts engine;
  StorageShortcuts storage;

  // Returns false if there is no such short cut.
  bool switch_off(const std::string& name) {
    const auto found = std::ranges::find(shortcut_names, name);
    if (found != shortcut_names.end()) engine.switch_off(static_cast<Shortcut>(found - shortcut_names.begin()));
    storage.runs &= name != "runs";
    storage.quick_deflate &= name != "quick_deflate";
    return found != shortcut_names.end() || !storage.runs || !storage.quick_deflate;
  }
};

// A workload at one size, with its files.
class Case {
 public:
  Case(const plain::Workload& workload, int size, const fs::path& root, const Switches& switches = {})
      : workload_(workload),
        size_(size),
        storage_(switches.storage),
        folder_(root / (workload.name + "-" + std::to_string(size))) {
    fs::create_directories(folder_);
    std::ofstream(folder_ / "model.toml") << "[parameters]\nsize = " << size << "\n" << workload.model << "\n";
    if (workload.graph) write_graph();
    const double start = cpu_seconds();
    description_ = read_model(folder_ / "model.toml").description;
    description_.shortcuts = switches.engine;
    model_ = compile(description_);
    load_seconds_ = cpu_seconds() - start;
  }

  double load_seconds() const { return load_seconds_; }
  bool on_lanes() const { return model_->lanes() > 1; }

  // One replicate at a time, over many seeds.
  Measurement one() const {
    Measurement result;
    const double start = cpu_seconds();
    // Reading the clock is a system call, so it is done ever more seldom.
    while ((result.seconds = cpu_seconds() - start) < budget) {
      for (std::uint64_t calls = result.replicates / 16 + 1; calls > 0; --calls) {
        const RunOptions options{.seed = result.replicates++, .threads = 1, .log_events = workload_.log_events};
        result.events += static_cast<double>(run_study(*model_, options).tally.events);
      }
    }
    return result;
  }

  // A run that takes longer than `patience` is given up, and its time is NaN.
  Measurement many(const std::string& method = "auto", double patience = plain::never) const {
    const auto lanes = static_cast<double>(method == "auto" || method == "direct" ? model_->lanes() : 1);
    return fill_budget(model_->layout(), model_->layout().scenarios > 1 ? 1 : lanes, [&](std::uint64_t replicates) {
      ModelDescription description = description_;
      description.run.replicates = std::to_string(replicates);
      description.run.method = method;
      return run_to_file(*compile(description), patience);
    });
  }

  Measurement plainly() const {
    return fill_budget(model_->layout(), 1, [&](std::uint64_t replicates) { return run_plainly(replicates); });
  }

  void write_timings(const Measurement& many, const Measurement& one) const {
    std::ofstream(folder_ / "timing.toml")
        << std::boolalpha << "log_events = " << workload_.log_events << "\nreplicates = " << many.replicates
        << "\nevents = " << many.events << "\nmany_seconds = " << many.seconds
        << "\none_seconds = " << one.seconds / static_cast<double>(one.replicates) << "\n";
  }

 private:
  void write_graph() {
    graph_ = workload_.graph(size_);
    std::ofstream file(folder_ / "edges.csv");
    file << "from,to\n";
    for (int i = 0; i < size_; ++i)
      for (const int j : graph_[i])
        if (i < j) file << i << ',' << j << '\n';
  }

  Measurement run_to_file(const CompiledModel& model, double patience) const {
    const fs::path output = folder_ / "result.h5";
    std::atomic<bool> late = false;
    const double start = cpu_seconds();
    const Watch watch{.progress = [&](const Progress&) { late = cpu_seconds() - start > patience; }, .cancel = &late};
    const RunReport report = run_study(model, {.output = output,
                                               .seed = 1,
                                               .threads = 1,
                                               .log_events = workload_.log_events,
                                               .watch = watch,
                                               .force = true,
                                               .shortcuts = storage_});
    if (report.end == RunReport::End::cancelled) return {NAN};
    Measurement result{cpu_seconds() - start, static_cast<double>(report.tally.events), model.layout().replicates};
    ResultReader reader(output);
    const auto add_statistic = [&](const std::string& name, std::size_t width) {
      const std::vector<double> values = reader.read(name, {0, report.tally.paths * width});
      Moments& moments = result.statistics.emplace_back();
      for (const double* path = values.data(); path != values.data() + values.size(); path += width)
        moments.add(std::accumulate(path, path + width, 0.0));
    };
    add_statistic("outcome/events", 1);
    for (const Variable& variable : model.layout().paths)
      add_statistic(variable.name, variable.elements * model.layout().times.size());
    fs::remove(output);
    return result;
  }

  // The memory for samples and logs is ready before the timing starts.
  Measurement run_plainly(std::uint64_t replicates) const {
    const ResultLayout& layout = model_->layout();
    std::vector<float> samples(layout.scenarios * replicates * samples_in_path(layout), -1);
    std::vector<std::uint64_t> events(layout.scenarios * replicates, 1);
    plain::Path path{{}, size_, &graph_};
    path.end_time = layout.times.data() + layout.times.size();
    const auto simulate = [&] {
      path.sample = samples.data();
      path.log.clear();
      for (std::size_t k = 0; k < events.size(); ++k) {
        path.t = 0, path.events = 0, path.next_time = layout.times.data();
        if (!layout.swept.empty()) path.swept = layout.swept[0].values[k / replicates];
        workload_.program(path);
        events[k] = path.events;
      }
    };
    if (workload_.log_events) simulate();
    const double start = cpu_seconds();
    simulate();
    Measurement result{cpu_seconds() - start, 0, replicates, std::vector<Moments>(1 + layout.paths.size())};
    const float* sample = samples.data();
    for (const std::uint64_t count : events) {
      std::vector<double> totals(layout.paths.size());
      for (std::size_t time = 0; time < layout.times.size(); ++time)
        for (std::size_t v = 0; v < totals.size(); sample += layout.paths[v++].elements)
          totals[v] = std::accumulate(sample, sample + layout.paths[v].elements, totals[v]);
      result.statistics[0].add(static_cast<double>(count));
      for (std::size_t v = 0; v < totals.size(); ++v) result.statistics[1 + v].add(totals[v]);
    }
    result.events = result.statistics[0].sum;
    return result;
  }

  const plain::Workload& workload_;
  int size_;
  StorageShortcuts storage_;
  fs::path folder_;
  plain::Graph graph_;
  ModelDescription description_;
  std::unique_ptr<CompiledModel> model_;
  double load_seconds_ = 0;
};

// Each of these prints the rest of a row, and returns the largest z in it.
double compare_with_plain(const Case& run) {
  const Measurement baseline = run.plainly(), many = run.many(), one = run.one();
  const double z = largest_z(baseline, many);
  run.write_timings(many, one);
  std::printf(" %8.1f %9.0f %8.1f %8.1f %7.2fx %8.1f %7.2fx %5.1f", 1e3 * run.load_seconds(), many.statistics[0].mean(),
              baseline.nanoseconds(), many.nanoseconds(), baseline.nanoseconds() / many.nanoseconds(),
              one.nanoseconds(), baseline.nanoseconds() / one.nanoseconds(), z);
  return z;
}

double compare_methods(const Case& run) {
  const Measurement baseline = run.plainly(), automatic = run.many();
  double best = plain::never, z = largest_z(baseline, automatic);
  std::printf(" %9.1f", automatic.nanoseconds());
  for (const char* method : named_methods) {
    const Measurement named = run.many(method, 3 * std::max(budget, automatic.seconds));
    std::printf(" %9.1f", named.nanoseconds());
    best = std::fmin(best, named.nanoseconds());
    z = std::max(z, largest_z(named, baseline));
  }
  std::printf(" %8.2fx", automatic.nanoseconds() / best);
  return z;
}

double compare_without(const Case& run, const Case& without) {
  const Measurement many = run.many(), many_without = without.many(), one = run.one(), one_without = without.one();
  for (const auto& [with, other] : {std::pair(&many, &many_without), std::pair(&one, &one_without)})
    std::printf(" %8.1f %8.1f %7.2fx", with->nanoseconds(), other->nanoseconds(),
                other->nanoseconds() / with->nanoseconds());
  return largest_z(many, many_without);
}

struct Options {
  bool by_method = false;
  std::optional<Switches> without;
  fs::path keep;
  std::vector<plain::Workload> workloads = all_workloads();
};

Options parse(const std::vector<std::string>& words) {
  Options options;
  std::vector<std::string> prefixes;
  bool is_valid = true;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--methods")
      options.by_method = true;
    else if (words[i] == "--without" && i + 1 < words.size())
      is_valid &= options.without.emplace().switch_off(words[++i]);
    else if (words[i] == "--keep" && i + 1 < words.size())
      options.keep = words[++i];
    else
      prefixes.push_back(words[i]);
  }
  const auto selected = [&](const plain::Workload& workload) {
    return std::any_of(prefixes.begin(), prefixes.end(), [&](auto& x) { return workload.name.starts_with(x); });
  };
  if (!prefixes.empty()) std::erase_if(options.workloads, std::not_fn(selected));
  if (!is_valid) options.workloads.clear();
  return options;
}

void print_heading(const Options& options) {
  std::printf("CPU ns per event. %s\n%-19s %8s %-6s",
              options.by_method ? "A method that takes far too long shows nan."
              : options.without ? "A gain is the short cut's."
                                : "A speed-up is over the plain program.",
              "workload", "size", "driver");
  if (options.by_method) {
    std::printf(" %9s", "auto");
    for (const char* method : named_methods) std::printf(" %9.9s", method);
    std::printf(" %9s\n", "auto/best");
  } else if (options.without) {
    std::printf(" %8s %8s %8s %8s %8s %8s\n", "many", "without", "gain", "one", "without", "gain");
  } else {
    std::printf(" %8s %9s %8s %8s %8s %8s %8s %5s\n", "load ms", "events", "plain", "many", "speed-up", "one",
                "speed-up", "z");
  }
}

}  // namespace

int main(int count, char** words) {
  const Options options = parse({words + 1, words + count});
  if (options.workloads.empty()) {
    std::fputs("usage: benchmark_workloads [--methods] [--keep FOLDER] [--without SHORTCUT] [PREFIX]...\nworkloads:",
               stderr);
    for (const plain::Workload& workload : all_workloads()) std::fprintf(stderr, " %s", workload.name.c_str());
    std::fputs("\nshort cuts: runs quick_deflate", stderr);
    for (const std::string_view name : shortcut_names) std::fprintf(stderr, " %s", name.data());
    std::fputs("\n", stderr);
    return 2;
  }
  const fs::path scratch = fs::temp_directory_path() / ("clockrace-workloads-" + std::to_string(getpid()));
  bool agreed = true;
  print_heading(options);
  for (const plain::Workload& workload : options.workloads) {
    for (const int size : {workload.size, 10 * workload.size}) {
      const Case run(workload, size, options.keep.empty() ? scratch : options.keep);
      std::printf("%-19s %8d %-6s", workload.name.c_str(), size, run.on_lanes() ? "lanes" : "sparse");
      const double z = options.by_method ? compare_methods(run)
                       : options.without ? compare_without(run, Case(workload, size, scratch, *options.without))
                                         : compare_with_plain(run);
      const bool agrees = z < most_z;
      std::puts(agrees ? "" : "  DISAGREES");
      std::fflush(stdout);
      agreed &= agrees;
    }
  }
  fs::remove_all(scratch);
  return agreed ? 0 : 1;
}
