#include <clockrace/runtime/planned_net.hpp>

#include <clockrace/runtime/drivers/flows/hidden_stages.hpp>
#include <clockrace/runtime/drivers/flows/stepped_driver.hpp>
#include <clockrace/runtime/drivers/lanes/eligibility.hpp>
#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>
#include <clockrace/runtime/drivers/leaping/leap_driver.hpp>
#include <clockrace/runtime/drivers/ode/ode_driver.hpp>
#include <clockrace/runtime/drivers/sparse/planning.hpp>
#include <clockrace/runtime/drivers/sparse/sparse_driver.hpp>

namespace clockrace {
namespace {

// Each stage costs a step while counts are small, and on lanes a few steps cost less than one clock elsewhere.
std::optional<StagedNet> staged_for_lanes(const Net& net) {
  constexpr double few_moves = 8, most_moves = 200;
  constexpr double many_tokens = 2000, very_many_tokens = 1e5;
  if (!net.shortcuts.has(Shortcut::hidden_stages) || net.limits_hazard() || has_too_many_instances(net))
    return std::nullopt;
  const bool starts_large = std::ranges::any_of(net.blocks, [&](const Block& block) {
    const auto initial = std::span(net.initial).subspan(block.first, block.size);
    return block.kind == Block::Kind::place && !initial.empty() && std::ranges::max(initial) >= very_many_tokens;
  });
  return with_hidden_stages(net, [&](std::uint32_t family, double moves) {
    if (!(moves <= most_moves)) return false;
    if (net.method == Method::exact_leap) return true;
    return net.families[family].rows > 0 && most_clocks(net, {family, 0}) >= many_tokens &&
           (moves <= few_moves || starts_large);
  });
}

}  // namespace

PlannedNet::PlannedNet(Net lowered, const ModelDescription& description, std::shared_ptr<SparsePlan> sparse)
    : net(std::move(lowered)) {
  if (net.layout.approximate) {
    net.layout.method = method_name(net.method);
    require_feasible(net, description.run.method.source);
    driver = net.method == Method::ode ? plan_ode_driver(net) : plan_leap_driver(net);
    return;
  }
  std::string why_not = "the method asks for it";
  const bool falls_back = net.method == Method::automatic || net.method == Method::exact_leap;
  // Stages say nothing of ages, which whoever steps a model may need.
  if (falls_back && !description.settable) staged = staged_for_lanes(net);
  if (std::string ignored; staged && (driver = plan_lane_driver(staged->net, ignored))) {
    net.layout.method = staged->net.layout.method;
    driver->explanation += "; delays become hidden stages";
    return;
  }
  staged.reset();
  if (falls_back || net.method == Method::direct) driver = plan_lane_driver(net, why_not);
  if (driver) return;
  const Method method = falls_back ? Method::rssa : net.method;
  net.layout.method = method_name(method);
  *sparse = plan_sparse(net, method, std::move(*sparse));
  driver = plan_sparse_driver(net, std::move(sparse));
  driver->explanation = "one replicate at a time, as " + why_not;
}

}  // namespace clockrace
