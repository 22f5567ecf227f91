#include <clockrace/runtime/planned_net.hpp>

#include <clockrace/runtime/drivers/flows/stepped_driver.hpp>
#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>
#include <clockrace/runtime/drivers/leaping/leap_driver.hpp>
#include <clockrace/runtime/drivers/ode/ode_driver.hpp>
#include <clockrace/runtime/drivers/sparse/planning.hpp>
#include <clockrace/runtime/drivers/sparse/sparse_driver.hpp>

namespace clockrace {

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
  if (falls_back || net.method == Method::direct) driver = plan_lane_driver(net, why_not);
  if (driver) return;
  const Method method = falls_back ? Method::rssa : net.method;
  net.layout.method = method_name(method);
  *sparse = plan_sparse(net, method, std::move(*sparse));
  driver = plan_sparse_driver(net, std::move(sparse));
  driver->explanation = "one replicate at a time, as " + why_not;
}

}  // namespace clockrace
