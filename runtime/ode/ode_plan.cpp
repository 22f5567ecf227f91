#include <clockrace/runtime/ode/ode_plan.hpp>

#include <clockrace/runtime/leaping/value.hpp>
#include <clockrace/runtime/ode/fluid_immediates.hpp>
#include <clockrace/runtime/ode/mean_effect.hpp>
#include <clockrace/systems/expression/derivative.hpp>

namespace clockrace {
namespace {

// The band that a hazard in t must keep to within a step, whose error estimate sees only a few points.
constexpr double time_band = 0.05;
// Past this many terms, a Jacobian is too dense to be worth writing out.
constexpr std::size_t most_jacobian_terms = 5'000'000;

class OdePlanner {
 public:
  OdePlanner(const Net& net, OdePlan& plan) : net_(net), plan_(plan), g_(net), flows_(net, g_) {}

  void build() {
    add_fluid_immediates(net_, g_, flows_, plan_.instant);
    for (Row* row : {&plan_.instant.events, &plan_.barrier, &plan_.window_end}) *row = g_.add_rows();
    variable(slot::time);
    for (const Flow& flow : flows_.flows) add_flux(flow.hazard, flow.changes);
    for (const Flow& flow : flows_.flows)
      if (flow.fires && !net_.families[flow.instance.family].actions.empty()) add_effect(flow);
    for (std::size_t k = 1; k < plan_.variables.size(); ++k) plan_.counts.push_back(k);
    add_flux(g_.constant(1), {{slot::time, 1}});
    add_integrals();
    plan_.shape.variables = static_cast<int>(plan_.variables.size());
    plan_.shape.fluxes = static_cast<int>(fluxes_.size());
    plan_.fluxes = output_all(fluxes_);
    plan_.find_fluxes = g_.program();
    plan_.shape.flux_cost = static_cast<double>(plan_.find_fluxes.size());
    plan_partials();
    plan_.steady = g_.output(steady_until(net_, g_, fluxes_, g_.row(plan_.window_end), time_band));
    plan_.find_steady = g_.program();
    plan_trigger();
    plan_.flows = std::move(flows_.flows);
    plan_.instant.stages = std::move(flows_.stages);
    plan_.layout = g_.layout;
    plan_.graph = std::move(g_);
  }

 private:
  Value value(NodeId id) { return {&g_, id}; }

  int variable(Row row) {
    const auto [entry, added] = variables_.try_emplace(row, static_cast<int>(plan_.variables.size()));
    if (added) plan_.variables.push_back(row);
    return entry->second;
  }

  void add_flux(NodeId flux, const std::vector<Amount>& changes) {
    for (const Amount& change : changes)
      plan_.shape.stoichiometry.push_back({variable(change.row), static_cast<int>(fluxes_.size()), change.amount});
    fluxes_.push_back(flux);
  }

  void add_effect(const Flow& flow) {
    for (const auto& [place, change] : mean_effect(net_, g_, flow.instance)) {
      const Value flux = select(value(flow.hazard), value(flow.hazard) * value(change), 0.0);
      add_flux(flux.id, {{place, 1}});
      const Stages* stages = flows_.stages_of(place);
      if (!stages) continue;
      add_flux(larger(flux, 0.0).id, {{stages->first, 1}});
      for (Row stage = stages->first; stage < stages->first + stages->count; ++stage)
        add_flux((smaller(flux, 0.0) * value(flows_.share(*stages, stage))).id, {{stage, 1}});
    }
  }

  // All of them, so that the steps do not depend on which are recorded.
  void add_integrals() {
    for (const Derived& derived : net_.derived) {
      for (std::uint32_t k = 0; derived.kind == Derived::Kind::integral && k < derived.count; ++k) {
        const Value integrand = value(g_.instance(derived.body, k));
        plan_.integrals.push_back({derived.first + k, g_.add_rows(), g_.output(integrand.id, false)});
        add_flux(select(less(magnitude(integrand), infinity), integrand, 0.0).id,
                 {{plan_.integrals.back().variable, 1}});
      }
    }
  }

  Row output_all(const std::vector<NodeId>& nodes) {
    const Row first = g_.add_rows(static_cast<Row>(nodes.size()));
    for (Row k = 0; k < nodes.size(); ++k) g_.output_in(first + k, nodes[k]);
    return first;
  }

  // Reverse differentiation, which passes through a long sum at no cost.
  std::map<int, NodeId> gradient(NodeId flux, std::size_t& terms) {
    std::map<int, NodeId> partials;
    std::map<NodeId, Value> adjoints{{flux, value(g_.constant(1))}};
    for (; !adjoints.empty(); ++terms) {
      const auto [id, adjoint] = *adjoints.rbegin();
      adjoints.erase(id);
      const Node node = g_[id];
      if (node.op == Op::load && variables_.contains(node.b)) partials[variables_[node.b]] = adjoint.id;
      for (int i = 0; i < arity(node.op); ++i) {
        if (!(g_[operands(node)[i]].uses & (uses::marking | uses::time))) continue;
        const Value part = node.op == Op::select && i > 0
                               ? (i == 1 ? select(value(node.a), adjoint, 0.0) : select(value(node.a), 0.0, adjoint))
                               : adjoint * value(add_partial(g_, id, i));
        if (g_.value_of(part.id) == 0.0) continue;
        if (const auto [entry, added] = adjoints.try_emplace(operands(node)[i], part); !added)
          entry->second = entry->second + part;
      }
    }
    return partials;
  }

  void plan_partials() {
    std::vector<int> offsets{0}, reads;
    std::vector<NodeId> partials;
    std::size_t terms = 0;
    for (const NodeId flux : fluxes_) {
      for (const auto& [read, partial] : gradient(flux, terms)) {
        reads.push_back(read);
        partials.push_back(partial);
      }
      offsets.push_back(static_cast<int>(reads.size()));
      if (terms > most_jacobian_terms) return;
    }
    plan_.partials = output_all(partials);
    plan_.find_partials = g_.program();
    plan_.shape.offsets = std::move(offsets);
    plan_.shape.reads = std::move(reads);
    plan_.shape.partials_cost = static_cast<double>(plan_.find_partials.size());
  }

  void plan_trigger() {
    Value any = value(g_.instance_or(0, net_.stop, 0));
    for (std::size_t k = 0; k < plan_.instant.immediates.size(); ++k)
      if (!plan_.instant.fluid[k]) any = either(any, value(is_ready(net_, g_, plan_.instant.immediates[k])));
    plan_.has_triggers = g_[any.id].uses & uses::marking;
    plan_.trigger = g_.output(any.id);
    plan_.find_trigger = g_.program();
  }

  const Net& net_;
  OdePlan& plan_;
  LaneGraph g_;
  FlowNet flows_;
  std::unordered_map<Row, int> variables_;
  std::vector<NodeId> fluxes_;
};

}  // namespace

OdePlan::OdePlan(const Net& net) : SteppedPlan(net) { OdePlanner(net, *this).build(); }

}  // namespace clockrace
