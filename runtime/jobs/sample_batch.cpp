#include <clockrace/runtime/jobs/sample_batch.hpp>

#include <clockrace/runtime/drivers/rows/lane_graph.hpp>

namespace clockrace {

BatchPlan::BatchPlan(const Net& net, const std::vector<std::uint32_t>& needs, const std::vector<Wanted>& wanted) {
  LaneGraph graph(net);
  std::vector<NodeId> roots;
  const auto output = [&](const Formula& formula, std::uint32_t row) {
    roots.push_back(graph.instance(formula, row));
    return graph.output(roots.back());
  };
  for (const std::uint32_t id : needs) {
    const Derived& derived = net.derived[id];
    if (derived.kind != Derived::Kind::change) continue;
    Stage& stage = stages.emplace_back();
    for (std::uint32_t k = 0; k < derived.count; ++k)
      stage.changes.push_back({output(derived.body, k), derived.first + k});
    stage.program = graph.program();
    changes += derived.count;
  }
  for (const auto& [variable, value, rows] : wanted)
    for (std::uint32_t row = 0; row < rows; ++row) outputs.push_back({output(*value, row), variable, row, rows});
  stages.push_back({graph.program()});
  for (const NodeId id : graph.reachable(roots))
    if (graph[id].op == Op::load) inputs.push_back(graph[id].b);
  layout = graph.layout;
}

SampleBatch::SampleBatch(const BatchPlan& plan, const std::vector<double*>& columns)
    : plan_(plan), columns_(columns), table_(plan.layout), previous_(plan.changes * most_lanes) {
  table_.reset(most_lanes);
}

void SampleBatch::flush() {
  if (queued_.empty()) return;
  double* previous = previous_.data();
  for (const BatchPlan::Stage& stage : plan_.stages) {
    table_.run(stage.program);
    for (const BatchPlan::Change& change : stage.changes) {
      for (std::size_t lane = 0; lane < queued_.size(); ++lane) {
        const auto [seat, first, last] = queued_[lane];
        const double value = table_.at(change.value, lane);
        table_.at(change.slot, lane) = first == last ? 0 : value - previous[seat];
        previous[seat] = value;
      }
      previous += most_lanes;
    }
  }
  for (const BatchPlan::Output& output : plan_.outputs) {
    const double* values = table_.row(output.row);
    double* column = columns_[output.variable] + output.element;
    for (const Queued& samples : queued_) {
      for (std::size_t at = samples.first; at < samples.last; ++at) column[at * output.elements] = *values;
      ++values;
    }
  }
  queued_.clear();
}

}  // namespace clockrace
