#include <clockrace/runtime/drivers/leaping/forks.hpp>

#include <clockrace/systems/expression/value.hpp>

#include <algorithm>

namespace clockrace {
namespace {

// Every round is paid for in every lane, however few the tokens.
constexpr std::size_t most_ways = 16;

struct Fork {
  std::vector<Instance> ways;
  std::vector<Value> weights;
  Value left{};  // the tokens that no way has taken yet
};

class ForkPlanner {
 public:
  ForkPlanner(const Net& net, const InstantPlan& instant, LaneGraph& graph) : net_(net), instant_(instant), g_(graph) {
    for (const Stages& stages : instant.stages) first_stage_[stages.place] = stages.first;
  }

  ForkPlan build() {
    find_forks();
    if (forks_.empty()) return {};
    weigh();
    ForkPlan plan;
    for (std::size_t k = 0; going_past(k) > 0; ++k) plan.rounds.push_back(plan_round(k));
    for (const auto& [source, fork] : forks_) {
      const Row firings = g_.add_rows();
      g_.output_in(firings, fork.left.id);
      enter(fork.ways.back(), firings);
    }
    g_.assign(instant_.events, events_.id);
    plan.after = g_.program();
    for (const auto& [place, line] : by_place_) {
      plan.stoichiometry.places.push_back(place);
      plan.stoichiometry.by_place.add_line(line);
    }
    return plan;
  }

 private:
  Value value(NodeId id) { return {&g_, id}; }

  // The order of firings is of no account only if every immediate is plain, and takes single tokens from one place.
  void find_forks() {
    for (const Instance way : instant_.immediates) {
      const Row source = instant_.plain[way.family] ? sole_source(net_.families[way.family], way.row) : none;
      if (source == none) return forks_.clear();
      forks_[source].ways.push_back(way);
    }
    const auto ranked = [&](Instance way) { return !net_.families[way.family].priority.empty(); };
    std::erase_if(forks_, [&](const auto& entry) {
      const std::vector<Instance>& ways = entry.second.ways;
      return first_stage_.contains(entry.first) || ways.size() > most_ways ||
             std::any_of(ways.begin(), ways.end(), ranked);
    });
  }

  // Bad weights, and firings past max_events, are left for `Instant` to report.
  void weigh() {
    const Value before = value(g_.row(instant_.events));
    Value most = before;
    for (auto& [source, fork] : forks_) {
      Value sound = before.like(1);
      for (const Instance way : fork.ways) {
        const Family& family = net_.families[way.family];
        const Value weight = select(value(g_.instance_or(1, family.guard, way.row)),
                                    value(g_.instance_or(1, family.weight, way.row)), 0.0);
        sound = both(sound, at_most(weight.like(0), weight));
        fork.weights.push_back(weight);
      }
      const Value total = weight_from(fork, 0);
      sound = both(sound, both(less(total.like(0), total), less(total, infinity)));
      fork.left = select(sound, value(g_.row(source)), 0.0);
      most = most + fork.left;
    }
    const Value allowed = at_most(most, net_.max_events);
    for (auto& [source, fork] : forks_) fork.left = select(allowed, fork.left, 0.0);
    events_ = select(allowed, most, before);
  }

  static Value weight_from(const Fork& fork, std::size_t k) {
    return k + 1 == fork.weights.size() ? fork.weights[k] : fork.weights[k] + weight_from(fork, k + 1);
  }

  Row going_past(std::size_t k) const {
    return static_cast<Row>(
        std::count_if(forks_.begin(), forks_.end(), [&](auto& entry) { return entry.second.ways.size() > k + 1; }));
  }

  ForkPlan::Round plan_round(std::size_t k) {
    const Row count = FiringRows::padded(going_past(k));
    const FiringRows trials{.first = g_.add_rows(count), .count = count, .chances = g_.add_rows(count)};
    Row j = 0;
    for (auto& [source, fork] : forks_) {
      if (fork.ways.size() <= k + 1) continue;
      g_.output_in(trials.first + j, fork.left.id);
      g_.output_in(trials.chances + j, (fork.weights[k] / weight_from(fork, k)).id);
      fork.left = fork.left - value(g_.row(trials.first + j));
      enter(fork.ways[k], trials.first + j++);
    }
    return {g_.program(), trials};
  }

  // New tokens of a place with stages enter the first.
  void enter(Instance way, Row firings) {
    for (const Arc& arc : net_.families[way.family].arcs) {
      const Amount entry{firings, arc.change[way.row]};
      if (entry.amount == 0) continue;
      by_place_[arc.place[way.row]].push_back(entry);
      if (const auto stage = first_stage_.find(arc.place[way.row]); stage != first_stage_.end())
        by_place_[stage->second].push_back(entry);
    }
  }

  const Net& net_;
  const InstantPlan& instant_;
  LaneGraph& g_;
  std::map<Row, Row> first_stage_;  // by place
  std::map<Row, Fork> forks_;       // by place
  std::map<Row, std::vector<Amount>> by_place_;
  Value events_{};  // once the forks have fired
};

}  // namespace

ForkPlan plan_forks(const Net& net, const InstantPlan& instant, LaneGraph& graph) {
  return net.whole_counts() ? ForkPlanner(net, instant, graph).build() : ForkPlan{};
}

}  // namespace clockrace
