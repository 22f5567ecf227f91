// The list of families, and how a Law's data is read as one of them.
#pragma once

#include <clockrace/systems/laws/families/beta.hpp>
#include <clockrace/systems/laws/families/custom.hpp>
#include <clockrace/systems/laws/families/empirical.hpp>
#include <clockrace/systems/laws/families/exponential.hpp>
#include <clockrace/systems/laws/families/fixed.hpp>
#include <clockrace/systems/laws/families/frechet.hpp>
#include <clockrace/systems/laws/families/gamma.hpp>
#include <clockrace/systems/laws/families/gompertz.hpp>
#include <clockrace/systems/laws/families/inverse_gaussian.hpp>
#include <clockrace/systems/laws/families/loglogistic.hpp>
#include <clockrace/systems/laws/families/lognormal.hpp>
#include <clockrace/systems/laws/families/loguniform.hpp>
#include <clockrace/systems/laws/families/matrix.hpp>
#include <clockrace/systems/laws/families/mixture.hpp>
#include <clockrace/systems/laws/families/never.hpp>
#include <clockrace/systems/laws/families/normal.hpp>
#include <clockrace/systems/laws/families/pareto.hpp>
#include <clockrace/systems/laws/families/piecewise.hpp>
#include <clockrace/systems/laws/families/rayleigh.hpp>
#include <clockrace/systems/laws/families/triangular.hpp>
#include <clockrace/systems/laws/families/uniform.hpp>
#include <clockrace/systems/laws/families/weibull.hpp>

#include <cstring>
#include <type_traits>

namespace clockrace::families {

template <class... F>
struct List {};

// Law::family is a position in this list. Never comes first, as the default Law.
using Catalogue = List<Never<double>, Fixed<double>, Exponential<double>, Gamma<double>, Erlang<double>,
                       Weibull<double>, Lognormal<double>, Normal<double>, Uniform<double>, Loguniform<double>,
                       Triangular<double>, Beta<double>, Pareto<double>, Loglogistic<double>, Gompertz<double>,
                       InverseGaussian<double>, Frechet<double>, Rayleigh<double>, Empirical, Piecewise, Mixture,
                       Custom, Renewal<true>, Renewal<false>, Arrivals<true>, Arrivals<false>, ShortGap, LongGap>;

template <class F, class... All>
constexpr std::uint8_t position(List<All...>) {
  std::uint8_t before = 0;
  static_cast<void>(((!std::is_same_v<F, All> && ++before) && ...));
  return before;
}

template <class F>
inline constexpr std::uint8_t family_of = position<F>(Catalogue());

template <class... F>
bool is(const Law& law) {
  return ((law.family == family_of<F>) || ...);
}

// The same family over Dual. Only plain families have one.
template <template <class> class F>
F<Dual> over_duals(const F<double>&);
template <class F>
concept Plain = requires(const F& f) {
  over_duals(f);
}
&&!std::is_base_of_v<LawTable, F>;
template <Plain F>
using OverDuals = decltype(over_duals(std::declval<F>()));

// Plain families and arrays of their parameters have the same bytes.
template <class F, class T>
F from_parameters(const T* parameters) {
  F f;
  if constexpr (!std::is_empty_v<F>) std::memcpy(static_cast<void*>(&f), parameters, sizeof f);
  return f;
}

template <class F, class T>
std::array<T, 3> to_parameters(const F& f) {
  static_assert(sizeof f <= sizeof(std::array<T, 3>));
  std::array<T, 3> parameters{};
  if constexpr (!std::is_empty_v<F>) std::memcpy(static_cast<void*>(parameters.data()), &f, sizeof f);
  return parameters;
}

template <class F>
decltype(auto) view(const Law& law) {
  if constexpr (Plain<F>)
    return from_parameters<F>(law.parameters.data());
  else if constexpr (std::is_base_of_v<LawTable, F>)
    return static_cast<const F&>(*law.table);
  else
    return F(law);
}

// visitor(family, arguments...) for a visitor that captures nothing. It compiles to one jump through a table.
template <class Visitor, class First, class... Rest, class... Arguments>
auto visit_in(List<First, Rest...>, const Law& law, Arguments... arguments) {
  using Result = decltype(Visitor()(view<First>(law), arguments...));
  static constexpr Result (*cases[])(const Law&, Arguments...) = {
      [](const Law& of, Arguments... with) -> Result { return Visitor()(view<First>(of), with...); },
      [](const Law& of, Arguments... with) -> Result { return Visitor()(view<Rest>(of), with...); }...};
  return cases[law.family](law, arguments...);
}

template <class Visitor, class... Arguments>
auto visit(const Law& law, Visitor, Arguments... arguments) {
  return visit_in<Visitor>(Catalogue(), law, arguments...);
}

// A plain family from the arguments of one of its signatures.
template <class F, class T>
F from_signature(std::size_t signature, const T* given) {
  if constexpr (requires { F::from(signature, given); })
    if (signature > 0) return F::from(signature, given);
  return from_parameters<F>(given);
}

// Unrolled, so that a constant signature leaves only the comparisons.
[[gnu::always_inline]] inline void check_ranges(std::string_view law, const Signature& signature,
                                                const std::array<double, 3>& values, LawUse use) {
  if (signature.size() > 0) check_range(law, signature.parameters[0], values[0], use);
  if (signature.size() > 1) check_range(law, signature.parameters[1], values[1], use);
  if (signature.size() > 2) check_range(law, signature.parameters[2], values[2], use);
}

template <Plain F>
inline Law make_plain(std::size_t signature, const std::array<double, 3>& given, LawUse use) {
  if constexpr (std::size(F::signatures) > 1)
    if (signature > 0) check_ranges(F::name, F::signatures[signature], given, use);
  const F f = from_signature<F>(signature, given.data());
  const auto parameters = to_parameters<F, double>(f);
  check_ranges(F::name, F::signatures[0], parameters, use);
  if constexpr (requires { f.check(); }) f.check();
  const bool cut = use == LawUse::delay && first_age(f) < 0;
  return {.family = family_of<F>, .truncated = cut, .parameters = parameters, .lower = cut ? 0 : -infinity};
}

template <class F>
Law with_table(std::shared_ptr<const LawTable> table) {
  return {.family = family_of<F>, .table = std::move(table)};
}

// As laws::shifted, but a value may be shifted below 0.
Law shifted(Law law, double shift, LawUse use);

}  // namespace clockrace::families
