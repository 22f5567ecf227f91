#pragma once

#include <clockrace/components/result_layout.hpp>
#include <clockrace/runtime/filter/likelihood_estimate.hpp>
#include <clockrace/runtime/model/description.hpp>

namespace clockrace {

class ParticleFilter;
struct Lowered;
struct PlannedNet;
struct SparsePlan;

struct FilterOptions {
  std::uint64_t seed = 0;
  std::uint64_t particles = 0;  // in all; by default enough for a standard error of 0.05
  std::uint64_t filters = 16;   // independent ones, which share the particles
  unsigned threads = 0;         // by default one for each processor
  bool keep_going = false;      // a particle that fails weighs nothing, and is no error
};

// What a user must hear of the scenarios' estimates: why one is -inf, particles that failed, and a wide error.
std::vector<std::string> cautions_of(const std::vector<LikelihoodEstimate>& estimates, const FilterOptions& options);

// A model with [data], compiled for particle filters. Any thread may use it.
class DataModel {
 public:
  // Throws InputError.
  explicit DataModel(const ModelDescription& description);
  // The last step of that, as in plan_model().
  DataModel(const ModelDescription& description, Lowered lowered, std::shared_ptr<SparsePlan> sparse);
  DataModel(DataModel&&) noexcept;
  ~DataModel();

  const ResultLayout& layout() const;

  // Of the data, in each scenario. It does not depend on the threads. Throws RunError if a particle fails.
  std::vector<LikelihoodEstimate> log_likelihood(const FilterOptions& options) const;

  const PlannedNet& planned() const { return *planned_; }
  const ParticleFilter& filter() const { return *filter_; }

  // As those of a CompiledModel.
  std::vector<std::string> warnings;

 private:
  std::unique_ptr<const PlannedNet> planned_;
  std::unique_ptr<const ParticleFilter> filter_;
};

}  // namespace clockrace
