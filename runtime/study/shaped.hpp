// xtensor's view of values that are kept flat, such as the columns of a result block. It is slow to compile, so only
// source files include it.
#pragma once

#if __has_include(<xtensor/containers/xadapt.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/core/xnoalias.hpp>
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xnoalias.hpp>
#include <xtensor/xview.hpp>
#endif

namespace clockrace {

// The values, in row-major order and in place, as an array of these lengths.
template <class Values, class... Lengths>
auto shaped(Values& values, Lengths... lengths) {
  const std::array<std::size_t, sizeof...(Lengths)> shape{static_cast<std::size_t>(lengths)...};
  return xt::adapt(values.data(), (static_cast<std::size_t>(lengths) * ...), xt::no_ownership(), shape);
}

}  // namespace clockrace
