#include <clockrace/systems/observations/observer.hpp>

#include <clockrace/systems/expression/reads.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/messages/naming.hpp>
#include <clockrace/systems/observations/observation_law.hpp>

#include <fmt/format.h>

#include <bit>

namespace clockrace {
namespace {

constexpr int cache_bits = 10;

}  // namespace

Observer::Observer(const Net& net)
    : net_(net), files_(net.data.size()), cache_(net.shortcuts.has(Shortcut::density_cache) ? 1 << cache_bits : 0) {
  for (std::uint32_t id = 0; id < net.observations.size(); ++id)
    files_[net.observations[id].rows].observations.push_back(id);
  for (File& file : files_) {
    Formulas read;
    for (const std::uint32_t id : file.observations) add_formulas(net.observations[id].law, read);
    file.needs =
        derived_needed(net, read, [&](std::uint32_t block) { return net.blocks[block].uses & uses::changing; });
    file.first_origin = origins_;
    for (const std::uint32_t id : file.needs)
      if (net.derived[id].kind == Derived::Kind::change) origins_ += net.derived[id].count;
  }
}

// Without origins, every change is 0.
inline void Observer::derive(const File& file, State state, const double* origins, double* next_origins) const {
  std::size_t origin = file.first_origin;
  for (const std::uint32_t id : file.needs) {
    const Derived& derived = net_.derived[id];
    if (derived.kind != Derived::Kind::change) {
      refresh(net_, {&id, 1}, state);
      continue;
    }
    for (std::uint32_t k = 0; k < derived.count; ++k, ++origin) {
      const double value = evaluate(derived.body, state, k);
      state[derived.first + k] = origins ? value - origins[origin] : 0;
      if (next_origins) next_origins[origin] = value;
    }
  }
}

void Observer::begin(State state, double* origins) const {
  for (const File& file : files_) derive(file, state, nullptr, origins);
}

void Observer::pass(const Visit& visit, State state, double* origins) const {
  for (std::size_t f = 0; f < visit.rows.size(); ++f)
    if (visit.rows[f] != none) derive(files_[f], state, origins, origins);
}

void Observer::densities(const Observation& observation, double datum, ValueRows values, std::span<double> out) {
  const auto computed = [&](const std::array<double, 3>& own) {
    return log_density(observation, std::span(own).first(observation.law.values.size()), datum, net_.whole_counts());
  };
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  CachedDensity* const cache = cache_.data();
  for (std::size_t k = 0; k < out.size(); ++k) {
    const double a = values[0][k], b = values[1][k], c = values[2][k];
    if (!cache) {
      out[k] = computed({a, b, c});
      continue;
    }
    const std::uint64_t key =
        std::rotr(bits(a), 32) + std::rotr(bits(b), 21) + std::rotr(bits(c), 43) + std::rotr(bits(datum), 38);
    CachedDensity& cached = cache[key * 0x9E3779B97F4A7C15 >> (64 - cache_bits)];
    const std::uint64_t difference = (bits(cached.values[0]) ^ bits(a)) | (bits(cached.values[1]) ^ bits(b)) |
                                     (bits(cached.values[2]) ^ bits(c)) | (bits(cached.datum) ^ bits(datum));
    if (difference != 0 || cached.observation != &observation) [[unlikely]]
      cached = {{a, b, c}, datum, computed({a, b, c}), &observation};
    out[k] = cached.log_density;
  }
}

inline double Observer::density(const Observation& observation, std::uint32_t element, double datum, State state) {
  evaluate_values(observation.law, state, element, values_);
  if (values_.empty() || values_.size() > 3) return log_density(observation, values_, datum, net_.whole_counts());
  double found = 0;
  densities(observation, datum, {values_.data(), &values_[values_.size() > 1], &values_.back()}, {&found, 1});
  return found;
}

inline double Observer::weigh_row(std::uint32_t id, std::uint32_t row, State state) {
  const Observation& observation = net_.observations[id];
  const std::size_t elements = observation.variable.elements;
  const double* data = &observation.data[row * elements];
  double total = 0;
  for (std::uint32_t k = 0; k < elements && total > -infinity; ++k) {
    if (std::isnan(data[k])) continue;
    impossible_ = {id, k};
    if (observation.count_law && is_joint(observation)) {
      evaluate_values(observation.law, state, 0, values_);
      return log_joint_mass(observation, values_, data, net_.whole_counts());
    }
    total += density(observation, k, data[k], state);
    if (!(total < infinity)) throw PathFailure(Status::bad_value, fmt::format("its density is {}", total));
  }
  return total;
}

double Observer::weigh(const Visit& visit, State state, double* origins) {
  double total = 0;
  try {
    for (std::size_t f = 0; f < files_.size(); ++f) {
      const std::uint32_t row = visit.rows[f];
      if (row == none) continue;
      derive(files_[f], state, origins, origins);
      if (row >= net_.data[f].observed) continue;
      for (const std::uint32_t id : files_[f].observations)
        if (total > -infinity) total += weigh_row(id, row, state);
    }
  } catch (const PathFailure& failure) {
    const Observation& observation = net_.observations[impossible_.observation];
    const std::string name = element_name(net_.layout, observation.variable, impossible_.element);
    throw PathFailure(failure.status,
                      InputError(observation.source, fmt::format("observation '{}': {}", name, failure.what())).what());
  }
  return total;
}

void Observer::draw(const Observation& observation, State state, const double* origins, Variates& variates,
                    double* elements) {
  derive(files_[observation.rows], state, origins, nullptr);
  std::fill_n(elements, observation.variable.elements, NAN);
  const bool joint = is_joint(observation);
  for (std::size_t k = 0; k < (joint ? 1 : observation.variable.elements); ++k) {
    evaluate_values(observation.law, state, k, values_);
    try {
      if (joint) draw_parts(observation, values_, variates, net_.whole_counts(), elements);
      if (!joint) elements[k] = clockrace::draw(observation, values_, variates, net_.whole_counts());
    } catch (const PathFailure&) {
      continue;  // as an observable of 0 / 0 does, it has no value
    }
  }
}

std::string describe_datum(const Net& net, const Visit& visit, DatumId datum) {
  const Observation& observation = net.observations[datum.observation];
  const std::uint32_t row = visit.rows[observation.rows];
  const DataRows& rows = net.data[observation.rows];
  return fmt::format("'{}' = {} at time {} ({}:{})", element_name(net.layout, observation.variable, datum.element),
                     observation.data[row * observation.variable.elements + datum.element], visit.time, rows.file,
                     rows.lines[row]);
}

}  // namespace clockrace
