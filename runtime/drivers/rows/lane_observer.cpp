#include <clockrace/runtime/drivers/rows/lane_observer.hpp>

#include <clockrace/runtime/drivers/rows/lane_graph.hpp>
#include <clockrace/systems/expression/derived.hpp>

#include <algorithm>

namespace clockrace {

ObserverPlan::ObserverPlan(const Net& net) {
  LaneGraph graph(net);
  std::vector<const Formula*> formulas;
  for (const Recorded& recorded : net.recorded) formulas.push_back(&recorded.value);
  std::vector<NodeId> roots;
  for (const std::uint32_t id : derived_needed(net, formulas)) {
    const Derived& derived = net.derived[id];
    if (derived.kind == Derived::Kind::integral) integrals.push_back(id);
    if (derived.kind != Derived::Kind::change) continue;
    Stage& stage = stages.emplace_back();
    for (std::uint32_t k = 0; k < derived.count; ++k)
      stage.changes.push_back({graph.output(roots.emplace_back(graph.instance(derived.body, k))), derived.first + k});
    stage.program = graph.program();
    changes += derived.count;
  }
  for (std::uint32_t v = 0; v < net.recorded.size(); ++v) {
    for (std::uint32_t element = 0; element < net.recorded[v].rows; ++element) {
      const NodeId value = graph.instance(net.recorded[v].value, element);
      const bool copy = graph[value].op == Op::load && !(graph[value].uses & (uses::time | uses::history));
      (copy ? copied : computed).push_back({graph.output(value), v, element});
      if (!copy) roots.push_back(value);
    }
  }
  stages.push_back({graph.program()});
  for (const NodeId id : graph.reachable(roots))
    if (graph[id].op == Op::load) inputs.push_back(graph[id].b);
  layout = graph.layout;
}

LaneObserver::LaneObserver(const Net& net, const ObserverPlan& plan)
    : net_(net),
      plan_(plan),
      reads_time_(!plan.integrals.empty() || std::count(plan.inputs.begin(), plan.inputs.end(), slot::time)),
      times_(net.layout.times),
      samples_per_time_(times_.size() > 1 ? 1 / times_[1] : 0),
      last_sample_(static_cast<double>(times_.size()) - 1),
      table_(plan.layout),
      previous_(plan.changes * most_lanes) {
  times_.push_back(infinity);
  if (!plan.computed.empty()) table_.reset(most_lanes);
}

void LaneObserver::begin(ResultBlock& block) {
  block_ = &block;
  log_.begin(block);
  queued_.clear();
  block.in_runs ? make_room(64 * block.count) : aim();
  const bool scalar = !block.in_runs && computed_.empty() && copied_.size() == net_.recorded.size();
  scalars_ = scalar && std::all_of(copied_.begin(), copied_.end(), [](const Target& x) { return x.stride == 1; })
                 ? copied_.size()
                 : 0;
}

void LaneObserver::make_room(std::size_t runs) {
  room_ = runs;
  for (std::size_t v = 0; v < net_.recorded.size(); ++v)
    block_->paths[v].resize(std::max(block_->paths[v].size(), runs * net_.recorded[v].rows));
  aim();
}

void LaneObserver::aim() {
  const auto aim_all = [&](const std::vector<ObserverPlan::Output>& outputs, std::vector<Target>& targets) {
    targets.clear();
    for (const ObserverPlan::Output& output : outputs)
      targets.push_back(
          {output.row, block_->paths[output.variable].data() + output.element, net_.recorded[output.variable].rows});
  };
  aim_all(plan_.copied, copied_);
  aim_all(plan_.computed, computed_);
}

std::size_t LaneObserver::search(double time, std::size_t passed) const {
  // The step doubles, so that passing one sample is cheap, and so is passing all that are left.
  std::size_t step = 1;
  for (; passed + step < times_.size() && times_[passed + step - 1] < time; step *= 2) passed += step;
  const double* first = times_.data() + passed;
  return std::lower_bound(first, first + std::min(step, times_.size() - passed) - 1, time) - times_.data();
}

// The commonest case, with all that the lanes share in registers.
template <std::size_t count>
LaneMask LaneObserver::pass_scalars(LaneTable& table, LaneMask lanes, LaneCursor* cursors, Row next_sample) {
  std::array<const double*, count> rows;
  std::array<double*, count> columns;
  for (std::size_t k = 0; k < count; ++k) rows[k] = table.row(copied_[k].row), columns[k] = copied_[k].values;
  const double *now = table.row(slot::time), *times = times_.data(), until = times[times_.size() - 2];
  double* next = table.row(next_sample);
  LaneMask left = 0;
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const double time = now[lane];
    if (!(time <= until)) {
      left |= LaneMask{1} << lane;
      continue;
    }
    LaneCursor& cursor = cursors[lane];
    std::size_t sample = cursor.sample;
    const std::size_t origin = cursor.first_sample;
    do {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < count; ++k) columns[k][origin + sample] = rows[k][lane];
    } while (times[++sample] < time);
    cursor.sample = sample;
    next[lane] = times[sample];
  }
  return left;
}

LaneMask LaneObserver::pass_samples(LaneTable& table, LaneMask lanes, LaneCursor* cursors, Row next_sample) {
  switch (scalars_) {
    case 1: return pass_scalars<1>(table, lanes, cursors, next_sample);
    case 2: return pass_scalars<2>(table, lanes, cursors, next_sample);
    case 3: return pass_scalars<3>(table, lanes, cursors, next_sample);
    case 4: return pass_scalars<4>(table, lanes, cursors, next_sample);
    default: break;
  }
  if (reads_time_) return lanes;
  LaneMask left = 0;
  for_each_lane(lanes, [&](std::size_t lane) {
    LaneCursor& cursor = cursors[lane];
    const std::size_t last = samples_before(table.at(slot::time, lane), cursor.sample);
    sample(table.state(lane), cursor.seat, cursor.first_sample + cursor.sample, cursor.first_sample + last);
    cursor.sample = last;
    table.at(next_sample, lane) = times_[last];
    left |= LaneMask{last + 1 == times_.size()} << lane;
  });
  return left;
}

void LaneObserver::enqueue(State state, Queued samples) {
  for (const Row input : plan_.inputs) table_.at(input, queued_.size()) = state[input];
  queued_.push_back(samples);
  if (queued_.size() == table_.width()) compute_queued();
}

void LaneObserver::queue(State state, std::size_t seat, std::size_t first, std::size_t last) {
  // Samples of one state are alike, but for the changes that the first few of them show.
  for (std::size_t apart = 0; first < last; ++apart) {
    const std::size_t end = apart + 1 < plan_.stages.size() ? first + 1 : last;
    enqueue(state, {seat, first, end});
    first = end;
  }
}

void LaneObserver::flush() {
  log_.flush();
  compute_queued();
}

void LaneObserver::compute_queued() {
  if (queued_.empty()) return;
  double* previous = previous_.data();
  for (const ObserverPlan::Stage& stage : plan_.stages) {
    table_.run(stage.program);
    for (const ObserverPlan::Change& change : stage.changes) {
      for (std::size_t lane = 0; lane < queued_.size(); ++lane) {
        const double value = table_.at(change.value, lane), before = std::exchange(previous[queued_[lane].seat], value);
        table_.at(change.slot, lane) = queued_[lane].first == queued_[lane].last ? 0 : value - before;
      }
      previous += most_lanes;
    }
  }
  for (const Target& target : computed_) {
    const double* values = table_.row(target.row);
    for (const Queued& samples : queued_) {
      for (std::size_t at = samples.first; at < samples.last; ++at) target.values[at * target.stride] = *values;
      ++values;
    }
  }
  queued_.clear();
}

}  // namespace clockrace
