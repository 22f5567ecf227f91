#include <clockrace/runtime/compile.hpp>

#include <clockrace/runtime/approximate.hpp>
#include <clockrace/runtime/compiler/explain.hpp>
#include <clockrace/runtime/compiler/lower.hpp>
#include <clockrace/runtime/compiler/study_keys.hpp>
#include <clockrace/runtime/drivers/lanes/lane_worker.hpp>
#include <clockrace/runtime/drivers/sparse/sparse_worker.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

// A net and the plan of the one driver that runs it. The model and the method alone choose the driver.
class PlannedNet final : public CompiledModel {
 public:
  explicit PlannedNet(Net net) : net_(std::move(net)) {
    std::string why_not = "the method asks for it";
    if (net_.method == Method::automatic || net_.method == Method::direct) lanes_ = plan_lanes(net_, why_not);
    const Method method = net_.method != Method::automatic ? net_.method : lanes_ ? Method::direct : Method::rssa;
    if (!lanes_) sparse_ = std::make_unique<SparsePlan>(plan_sparse(net_, method));
    net_.layout.method = method_name(method);
    driver_ = lanes_ ? "on SIMD lanes" : "one replicate at a time, as " + why_not;
  }

  const ResultLayout& layout() const override { return net_.layout; }
  std::size_t lanes() const override { return lanes_ ? lane_kernels(lanes_->lanes).width : 1; }
  std::unique_ptr<Worker> make_worker() const override {
    return lanes_ ? make_lane_worker(net_, *lanes_) : make_sparse_worker(net_, *sparse_);
  }
  std::string explain() const override {
    return clockrace::explain(net_) + fmt::format("  method {}, {}\n", net_.layout.method, driver_);
  }

 private:
  Net net_;
  std::unique_ptr<LanePlan> lanes_;
  std::unique_ptr<SparsePlan> sparse_;
  std::string driver_;
};

}  // namespace

std::unique_ptr<CompiledModel> compile(const ModelDescription& description) {
  auto [net, warnings] = lower(description);
  std::unique_ptr<CompiledModel> model = net.layout.approximate ? compile_approximate(description, std::move(net))
                                                                : std::make_unique<PlannedNet>(std::move(net));
  model->warnings = std::move(warnings);
  return model;
}

}  // namespace clockrace
