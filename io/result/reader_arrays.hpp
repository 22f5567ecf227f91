#pragma once

#include <clockrace/io/result/reader.hpp>

#if __has_include(<xtensor/containers/xarray.hpp>)
#include <xtensor/containers/xarray.hpp>
#else
#include <xtensor/xarray.hpp>
#endif

namespace clockrace {

// A slice of an array, with all of its axes. Number is double or std::int64_t.
template <class Number = double>
xt::xarray<Number> read_array(ResultReader& reader, const std::string& name, const Slice& slice = {}) {
  auto array = xt::xarray<Number>::from_shape(reader.lengths(name, slice));
  reader.read(name, reader.positions(name, slice), array.data());
  return array;
}

}  // namespace clockrace
