// Replicates of a model that a program of your own advances, reads, changes and resamples.
#pragma once

#include <clockrace/runtime/model/description.hpp>

#include <memory>
#include <span>

namespace clockrace {

// It has the model's replicates in each of its scenarios, numbered scenario * replicates + replicate. Its results
// depend on the seed and on the calls made, but not on the threads. A call that throws has changed nothing.
class Stepper {
 public:
  // The replicates are at time 0, before anything has fired. Throws InputError, or RunError if one cannot be set up.
  Stepper(ModelDescription model, std::uint64_t seed, unsigned threads = 0);
  Stepper(Stepper&&) noexcept;
  ~Stepper();

  std::size_t size() const;
  double time() const;
  // Whether `stop` has held for each. Such a replicate stays as it was then.
  std::vector<bool> stopped() const;

  // Fires all that happens up to a time, which may be from the present to the model's `until`. Throws InputError, or
  // RunError for the first replicate that fails.
  void advance(double time);

  // The lengths of a name's indices. It is a place, a parameter or a recorded observable, or else InputError is thrown.
  std::vector<std::size_t> shape(const std::string& name) const;
  // [replicate, element].
  std::vector<double> get(const std::string& name) const;
  // Of a place or a parameter. Throws InputError.
  void set(const std::string& name, std::span<const double> values);

  // Replicate k becomes a copy of replicate parents[k], so their number may change. Throws InputError.
  void resample(std::span<const std::size_t> parents);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace clockrace
