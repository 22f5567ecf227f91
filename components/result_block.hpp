// What a simulator yields for a run of consecutive replicates.
#pragma once

#include <clockrace/components/histogram.hpp>

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace clockrace {

// The values of /outcome/status.
enum class Status : std::int8_t {
  reached_until = 0,
  stopped = 1,
  bad_hazard = 2,
  bad_count = 3,
  endless_instant = 4,
  too_many_events = 5,
  hazard_too_high = 6,
  bad_value = 7,  // such as a law's parameter out of range
};

inline bool failed(Status status) { return status > Status::stopped; }

struct Failure {
  std::uint64_t path = 0;
  std::string message;      // names the cause, the transition, the time and the replicate
  std::size_t samples = 0;  // those stored before it
};

// One replicate's firings, in order. `instance` stays empty while all are 0, and `token` while all are -1.
struct EventLog {
  struct Id {
    std::size_t event;
    std::int64_t id;
  };

  std::vector<double> time;
  std::vector<std::uint32_t> transition;  // indexes ResultLayout::transitions
  std::vector<std::uint32_t> instance;    // within that family
  // Whose clock fired, or else the token taken from a place with clocks, by its order of arrival there from 0; or -1.
  std::vector<std::int64_t> token;
  double watched_until = std::numeric_limits<double>::infinity();  // for a likelihood, if that is before the horizon
  // Beside the first of ResultLayout::id_columns: the events that have a token there, in order.
  std::vector<std::vector<Id>> ids;

  void add(double at, std::uint32_t family, std::uint32_t row, std::int64_t which) {
    if (row != 0 && instance.empty()) instance.resize(time.size());
    if (row != 0 || !instance.empty()) instance.push_back(row);
    if (which != -1 && token.empty()) token.resize(time.size(), -1);
    if (which != -1 || !token.empty()) token.push_back(which);
    time.push_back(at);
    transition.push_back(family);
  }

  // Names a token of the event that was added last. Of several in one column, the first is kept.
  void add_id(std::uint32_t column, double id) {
    if (column >= ids.size()) ids.resize(column + 1);
    const std::size_t event = time.size() - 1;
    if (ids[column].empty() || ids[column].back().event != event)
      ids[column].push_back({event, static_cast<std::int64_t>(id)});
  }

  std::uint32_t instance_of(std::size_t event) const { return instance.empty() ? 0 : instance[event]; }
  std::int64_t token_of(std::size_t event) const { return token.empty() ? -1 : token[event]; }
};

// A path is one replicate of one scenario, numbered scenario * replicates + replicate. A block holds any run of paths.
// The caller sizes every column; the simulator overwrites every value, and appends to `logs` and `failures`.
struct ResultBlock {
  std::uint64_t first = 0;
  std::size_t count = 0;
  std::vector<std::vector<double>> paths;   // [variable][path, time, element]; NaN after a failure
  std::vector<std::vector<double>> extras;  // [variable][path, element]
  std::vector<Status> status;
  std::vector<double> end_time;
  std::vector<std::int64_t> events;
  std::vector<EventLog> logs;  // one for each path, or none if events are not logged
  std::vector<Failure> failures;

  // These are of the paths that did not fail, and the simulator leaves the others NaN.
  std::vector<std::vector<double>> tallies;  // [tally, statistic][path, element]
  Histograms histograms;

  // A block in runs holds a repeated sample once. Its `paths` are [variable][run, element], and the simulator enlarges
  // them as it needs. Run r ends before the sample run_ends[r], numbered path * times + time. Paths may take turns.
  bool in_runs = false;
  std::vector<std::uint64_t> run_ends;
};

}  // namespace clockrace
