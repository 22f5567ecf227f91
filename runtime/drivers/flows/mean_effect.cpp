#include <clockrace/runtime/drivers/flows/mean_effect.hpp>

#include <clockrace/systems/laws/count_laws.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <set>

namespace clockrace {
namespace {

// Runs the steps on expressions instead of numbers, with each draw's mean in its place.
class MeanRun {
 public:
  MeanRun(const Net& net, LaneGraph& graph, Instance instance) : net_(net), g_(graph), instance_(instance) {}

  std::map<Row, NodeId> run() {
    const Family& family = net_.families[instance_.family];
    for (const Arc& arc : family.arcs)
      values_[arc.place[instance_.row]] =
          g_.make(Op::add, g_.tokens(arc, instance_.row), g_.constant(arc.change[instance_.row]));
    run(family.actions, instance_.row);
    for (auto& [place, change] : changes_) change = difference(values_[place], change);
    return changes_;
  }

 private:
  struct Mean {
    NodeId value;
    bool random;
  };

  [[noreturn]] void refuse_draws() const {
    refuse(net_, instance_, "a `do` on a rate that is not linear in its random draws, or whose laws vary");
  }

  // after - before, with `before` cancelled where it can be: a small change to a large count would lose its digits.
  NodeId difference(NodeId after, NodeId before) {
    const Node node = g_[after];
    if (after == before) return g_.constant(0);
    if (node.op == Op::add && (node.a == before || node.b == before)) return node.a == before ? node.b : node.a;
    if (node.op == Op::subtract && node.a == before) return g_.make(Op::negate, node.b);
    return g_.make(Op::subtract, after, before);
  }

  bool is_random(NodeId root) const {
    std::set<NodeId> random;
    for (const NodeId id : g_.reachable({root})) {
      const Node& node = g_[id];
      std::array<bool, 3> is{};
      for (int i = 0; i < arity(node.op); ++i) is[i] = random.contains(operands(node)[i]);
      if (!is[0] && !is[1] && !is[2] && !(node.op == Op::load && random_.contains(node.b))) continue;
      const bool linear = node.op == Op::load || node.op == Op::add || node.op == Op::subtract ||
                          node.op == Op::negate || (node.op == Op::multiply && is[0] != is[1]) ||
                          (node.op == Op::divide && !is[1]) || (node.op == Op::select && !is[0]);
      if (!linear) refuse_draws();
      random.insert(id);
    }
    return random.contains(root);
  }

  Mean mean_of(const Formula& formula, std::uint32_t row) { return mean_of(g_.instance(formula, row)); }

  Mean mean_of(NodeId written) {
    const auto assigned = [&](NodeId id) {
      const auto found = g_[id].op == Op::load ? values_.find(g_[id].b) : values_.end();
      return found == values_.end() ? std::nullopt : std::optional(found->second);
    };
    return {g_.substitute({written}, assigned)[0], is_random(written)};
  }

  NodeId mean_draw(const Step& step, std::uint32_t row) {
    std::vector<NodeId> given;
    for (const Formula& value : step.law.values) given.push_back(g_.instance(value, row));
    if (step.count_law) return mean_of(step.count_law->mean(g_, given)).value;
    if (step.law.uses & ~uses::row) refuse_draws();
    std::vector<double> numbers;
    for (const NodeId value : given) numbers.push_back(*g_.value_of(value));
    return g_.constant(mean(step.law.form->make(numbers)));
  }

  void run(const std::vector<Step>& steps, std::uint32_t row) {
    for (const Step& step : steps) {
      if (step.kind != Step::Kind::loop) {
        assign(step, row);
        continue;
      }
      for (std::uint32_t inner = (*step.offsets)[row]; inner < (*step.offsets)[row + 1]; ++inner) run(step.body, inner);
    }
  }

  void assign(const Step& step, std::uint32_t row) {
    const Block::Kind kind = net_.blocks[step.target.block].kind;
    if (kind == Block::Kind::parameter) refuse(net_, instance_, "a `do` on a rate that assigns a parameter");
    Mean result = mean_of(step.value, row);
    if (step.kind != Step::Kind::assign && g_.value_of(result.value) != 0.0) {
      if (result.random) refuse_draws();
      result = {g_.make(Op::select, result.value, mean_draw(step, row), g_.constant(0)), true};
    }
    const Row slot = step.target[row];
    if (kind == Block::Kind::place)
      changes_.try_emplace(slot, values_.try_emplace(slot, g_.slot(step.target.block, slot)).first->second);
    values_[slot] = result.value;
    result.random ? void(random_.insert(slot)) : void(random_.erase(slot));
  }

  const Net& net_;
  LaneGraph& g_;
  Instance instance_;
  std::map<Row, NodeId> values_;
  std::map<Row, NodeId> changes_;  // until the end, the values before `do`
  std::set<Row> random_;
};

}  // namespace

std::map<Row, NodeId> mean_effect(const Net& net, LaneGraph& graph, Instance instance) {
  return MeanRun(net, graph, instance).run();
}

}  // namespace clockrace
