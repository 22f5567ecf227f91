// Weighs a replicate by the data, and draws its observations.
//
// An observation's change(x) runs from the last row of its own file, where an observable's runs from the last sample.
// So the values that it runs from, its origins, are kept apart from the slots. The state is a copy: its derived values
// are overwritten.
#pragma once

#include <clockrace/systems/observations/timeline.hpp>
#include <clockrace/systems/variates.hpp>

namespace clockrace {

// One datum of a row.
struct DatumId {
  std::uint32_t observation = 0, element = 0;

  auto operator<=>(const DatumId&) const = default;
};

// One for each worker.
class Observer {
 public:
  explicit Observer(const Net& net);

  std::size_t origins() const { return origins_; }

  // From the state at time 0.
  void begin(State state, double* origins) const;
  // Moves the origins of the files that have a row at this visit.
  void pass(const Visit& visit, State state, double* origins) const;
  // The same, and it returns the log-likelihood of those rows. Throws PathFailure.
  double weigh(const Visit& visit, State state, double* origins);
  // The first datum that was impossible, if the last weight was 0.
  DatumId impossible() const { return impossible_; }

  // A draw is NaN where the law's numbers are out of range.
  void draw(const Observation& observation, State state, const double* origins, Variates& variates, double* elements);

  struct File {
    std::vector<std::uint32_t> needs;  // the derived values that its observations read
    std::vector<std::uint32_t> observations;
    std::size_t first_origin = 0;
  };
  const std::vector<File>& files() const { return files_; }

  // Rows of the values of a law that has up to three. The last is repeated if it has fewer.
  using ValueRows = std::array<const double*, 3>;
  // The log density of one datum under each column of those. Throws PathFailure.
  void densities(const Observation& observation, double datum, ValueRows values, std::span<double> out);

 private:
  // Particles share ancestors and counts are whole, so a few densities serve a whole filter.
  struct CachedDensity {
    std::array<double, 3> values{};
    double datum = NAN, log_density = 0;
    const Observation* observation = nullptr;
  };

  void derive(const File& file, State state, const double* origins, double* next_origins) const;
  double weigh_row(std::uint32_t id, std::uint32_t row, State state);
  double density(const Observation& observation, std::uint32_t element, double datum, State state);

  const Net& net_;
  std::vector<File> files_;
  std::size_t origins_ = 0;
  std::vector<double> values_;
  std::vector<CachedDensity> cache_;
  DatumId impossible_;
};

// "'cases[young]' = 12 at time 3".
std::string describe_datum(const Net& net, const Visit& visit, DatumId datum);

}  // namespace clockrace
