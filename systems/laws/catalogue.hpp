// How a Law's data is read as one of the kinds.
#pragma once

#include <clockrace/systems/laws/custom.hpp>
#include <clockrace/systems/laws/kinds/all.hpp>
#include <clockrace/systems/laws/matrix/kinds.hpp>
#include <clockrace/systems/laws/mixture.hpp>

#include <cstring>
#include <type_traits>

namespace clockrace::kinds {

// Law::kind is a position in this list.
using Catalogue =
    All<Mixture, Custom, Renewal<true>, Renewal<false>, Arrivals<true>, Arrivals<false>, ShortGap, LongGap>;

template <class F, class... Each>
constexpr std::uint8_t position(List<Each...>) {
  std::uint8_t before = 0;
  static_cast<void>(((!std::is_same_v<F, Each> && ++before) && ...));
  return before;
}

template <class F>
inline constexpr std::uint8_t kind_of = position<F>(Catalogue());

template <class... F>
bool is(const Law& law) {
  return ((law.kind == kind_of<F>) || ...);
}

// The same kind over Dual. Only plain kinds have one.
template <template <class> class F>
F<Dual> over_duals(const F<double>&);
template <class F>
concept Plain = requires(const F& f) {
  over_duals(f);
}
&&!std::is_base_of_v<LawTable, F>;
template <Plain F>
using OverDuals = decltype(over_duals(std::declval<F>()));

// Plain kinds and arrays of their parameters have the same bytes.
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

// visitor(kind, arguments...) for a visitor that captures nothing. It compiles to one jump through a table.
template <class Visitor, class First, class... Rest, class... Arguments>
auto visit_in(List<First, Rest...>, const Law& law, Arguments... arguments) {
  using Result = decltype(Visitor()(view<First>(law), arguments...));
  static constexpr Result (*cases[])(const Law&, Arguments...) = {
      [](const Law& of, Arguments... with) -> Result { return Visitor()(view<First>(of), with...); },
      [](const Law& of, Arguments... with) -> Result { return Visitor()(view<Rest>(of), with...); }...};
  return cases[law.kind](law, arguments...);
}

template <class Visitor, class... Arguments>
auto visit(const Law& law, Visitor, Arguments... arguments) {
  return visit_in<Visitor>(Catalogue(), law, arguments...);
}

// A plain kind from the arguments of one of its signatures.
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
  return {.kind = kind_of<F>, .truncated = cut, .parameters = parameters, .lower = cut ? 0 : -infinity};
}

template <class F>
Law with_table(std::shared_ptr<const LawTable> table) {
  return {.kind = kind_of<F>, .table = std::move(table)};
}

// As laws::shifted, but a value may be shifted below 0.
Law shifted(Law law, double shift, LawUse use);

}  // namespace clockrace::kinds
