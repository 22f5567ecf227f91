// What the tests of laws share.
#pragma once

#include <clockrace/components/error.hpp>
#include <clockrace/components/infinity.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <algorithm>
#include <cmath>

#include "catch.hpp"

namespace law_tests {

using namespace clockrace;

inline Approx within(double expected, double relative) { return Approx(expected).epsilon(relative).scale(0); }

// sqrt(n) times the largest gap between the sample's CDF and the law's, on either side of each value.
inline double kolmogorov(const Law& law, std::vector<double> sample) {
  std::sort(sample.begin(), sample.end());
  const auto n = static_cast<double>(sample.size());
  double largest = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double after = 1 - survival(law, sample[i]), before = 1 - survival(law, std::nextafter(sample[i], -infinity));
    largest = std::max({largest, (i + 1) / n - after, before - i / n});
  }
  return largest * std::sqrt(n);
}

// A true sample exceeds this once in 100,000 times.
inline constexpr double kolmogorov_limit = 2.47;

inline std::vector<double> drawn_singly(const Law& law, std::size_t count, Variates& variates) {
  std::vector<double> sample(count);
  for (double& x : sample) x = draw(law, variates);
  return sample;
}

inline std::vector<double> drawn_in_bulk(const Law& law, std::size_t count, Variates& variates) {
  std::vector<double> sample(count);
  draw_many(law, variates, sample);
  return sample;
}

// A call and its values, built together.
struct Call {
  LawCall call;
  std::vector<double> values;

  explicit Call(std::string name, const std::vector<std::pair<std::string, double>>& numbers = {})
      : call{std::move(name), {}} {
    for (const auto& [key, value] : numbers) add({key, 0, 0, {}}, {value});
  }
  Call& add(LawCall::Argument argument, const std::vector<double>& numbers) {
    call.arguments.push_back(std::move(argument));
    values.insert(values.end(), numbers.begin(), numbers.end());
    return *this;
  }
  Call& number(const std::string& name, double value) { return add({name, 0, 0, {}}, {value}); }
  Call& vector(const std::string& name, const std::vector<double>& v) { return add({name, 0, v.size(), {}}, v); }
  Call& matrix(const std::string& name, std::size_t rows, const std::vector<double>& entries) {
    return add({name, rows, entries.size() / rows, {}}, entries);
  }
  Call& laws(const std::vector<Call>& parts) {
    LawCall::Argument list{"laws", 0, 0, {}};
    for (const Call& part : parts) {
      list.laws.push_back(part.call);
      values.insert(values.end(), part.values.begin(), part.values.end());
    }
    return add(list, {});
  }
  Law make(LawUse use = LawUse::delay) const { return LawForm(call, use).make(values); }
};

}  // namespace law_tests
