// Indices of different things have different types, and a column takes only its own.
#pragma once

#include <clockrace/components/large_column.hpp>

#include <cassert>
#include <compare>
#include <cstdint>
#include <limits>

namespace clockrace {

constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

// By default it is the index of nothing, and false.
template <class Tag>
class Id {
 public:
  Id() = default;
  constexpr explicit Id(std::size_t index) : index_(static_cast<std::uint32_t>(index)) {}

  std::uint32_t index() const { return index_; }
  explicit operator bool() const { return index_ != none; }
  auto operator<=>(const Id&) const = default;

  Id operator+(std::uint32_t offset) const { return Id(index_ + offset); }
  std::uint32_t operator-(Id earlier) const { return index_ - earlier.index_; }
  Id& operator++() { return *this = *this + 1; }
  Id operator*() const { return *this; }  // so that it is its own iterator

 private:
  std::uint32_t index_ = none;
};

template <class Index>
struct IdRange {
  Index first, last;  // `last` is not in it

  Index begin() const { return first; }
  Index end() const { return last; }
  std::uint32_t size() const { return last - first; }
};

template <class Index, class T>
class ColumnBy : public LargeColumn<T> {
 public:
  using LargeColumn<T>::LargeColumn;

  T& operator[](Index id) { return LargeColumn<T>::operator[](checked(id)); }
  const T& operator[](Index id) const { return LargeColumn<T>::operator[](checked(id)); }
  IdRange<Index> ids() const { return {Index(0), Index(this->size())}; }

  // For a column that only some entities use.
  T& grown_to(Index id) {
    if (id.index() >= this->size()) this->resize(2 * std::size_t{id.index()} + 1);
    return (*this)[id];
  }

 private:
  std::size_t checked(Index id) const {
    assert(id.index() < this->size());
    return id.index();
  }
};

using PoolId = Id<struct PoolTag>;        // the tokens of one place, or the lasting one of a delay without inputs
using TokenId = Id<struct TokenTag>;      // a token that is told apart from the others of its pool
using DelayId = Id<struct DelayTag>;      // an instance of a transition with clocks
using ClockId = Id<struct ClockTag>;      // one token's clock for one delay
using UntimedId = Id<struct UntimedTag>;  // an instance that is immediate, or has `at` times

}  // namespace clockrace
