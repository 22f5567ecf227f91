#pragma once

#include <clockrace/runtime/data_model.hpp>
#include <clockrace/runtime/fit/fit_summary.hpp>
#include <clockrace/runtime/study/simulator.hpp>

#include <functional>

namespace clockrace {

struct FilterRequest;
struct FilterResult;

// A model whose replicates are drawn given its data, and then go on as forecasts. fit_study() fits and runs one.
class FittedModel final : public Simulator {
 public:
  using RunFilters = std::function<std::vector<FilterResult>(const std::vector<FilterRequest>&)>;

  // The model must outlive it. Throws InputError.
  FittedModel(const DataModel& model, const FitOptions& options);
  ~FittedModel() override;

  // It comes before any worker is made, and adds the arrays under /fit to the layout. With the same seed and results it
  // makes the same requests. Throws RunError if nothing fits the data.
  void fit(std::uint64_t seed, const RunFilters& run, const std::function<void(const std::string&)>& show_activity);

  // Scenarios that differ only after the last observation share a fit.
  const std::vector<FitSummary>& summaries() const;
  const std::vector<std::uint32_t>& fit_of_scenarios() const;
  // What a user must hear of them: a fit that has not converged, and particles that failed.
  std::vector<std::string> cautions() const;

  const ParticleFilter& filter() const { return model_.filter(); }

  const ResultLayout& layout() const override { return layout_; }
  std::size_t lanes() const override;
  std::unique_ptr<Worker> make_worker() const override;

 private:
  struct Parts;

  const DataModel& model_;
  FitOptions options_;
  ResultLayout layout_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace clockrace
