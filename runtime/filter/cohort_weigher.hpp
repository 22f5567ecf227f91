// A short cut for a net that is written out: particles are weighed side by side, by lane programs.
#pragma once

#include <clockrace/runtime/jobs/sample_batch.hpp>
#include <clockrace/systems/observations/observer.hpp>

namespace clockrace {

// Beside Net::data. Empty unless every observation's law has from one to three values for each element.
std::vector<BatchPlan> plan_weighing(const Net& net);

// One for each worker.
class CohortWeigher {
 public:
  CohortWeigher(const Net& net, const std::vector<BatchPlan>& plans, Observer& observer);

  std::size_t width() const { return tables_.empty() ? 0 : tables_[0].width(); }

  // Does what Observer::weigh would for each, whose origins are `stride` apart, and raises `impossible` to the last
  // datum that ruled one out. Returns false, having changed no origin, if a density fails.
  bool weigh(const Visit& visit, std::span<const double* const> slots, double* origins, std::size_t stride,
             double* log_weights, std::optional<DatumId>& impossible);

 private:
  void derive(std::size_t file, std::span<const double* const> slots, const double* origins, std::size_t stride);
  void add_row(std::size_t file, std::uint32_t row, std::span<double> log_weights, std::optional<DatumId>& impossible);

  const Net& net_;
  const std::vector<BatchPlan>& plans_;
  Observer& observer_;
  std::vector<LaneTable> tables_;
};

}  // namespace clockrace
