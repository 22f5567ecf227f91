// From a user's keys to the dense indices of the clock columns.
#pragma once

#include <clockrace/systems/random.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace clockrace {

namespace detail {

template <class Key>
concept TupleKey = requires {
  std::tuple_size<Key>::value;
};

}  // namespace detail

// An integer or enumerator is its own hash. Pairs, tuples and arrays combine their parts, and the rest use std::hash.
struct KeyHash {
  template <class Key>
  std::uint64_t operator()(const Key& key) const {
    if constexpr (std::is_integral_v<Key> || std::is_enum_v<Key>) {
      return static_cast<std::uint64_t>(key);
    } else if constexpr (detail::TupleKey<Key>) {
      std::uint64_t hash = 1;
      std::apply([&](const auto&... parts) { ((hash = detail::SplitMix::mix(hash) + (*this)(parts)), ...); }, key);
      return hash;
    } else {
      return std::hash<Key>{}(key);
    }
  }
};

namespace detail {

// A key as messages show it. A type of the user's own is shown by to_string(key), if it has one.
template <class Key>
std::string key_name(const Key& key) {
  using std::to_string;
  if constexpr (requires { to_string(key); }) {
    return to_string(key);
  } else if constexpr (std::is_enum_v<Key>) {
    return to_string(static_cast<std::int64_t>(key));
  } else if constexpr (std::is_convertible_v<Key, std::string_view>) {
    return '\'' + std::string(key) + '\'';
  } else if constexpr (TupleKey<Key>) {
    std::string text;
    std::apply([&](const auto&... parts) { ((text += (text.empty() ? "" : ", ") + key_name(parts)), ...); }, key);
    return '(' + text + ')';
  } else {
    return "(unnamed)";
  }
}

// A chained table in which a hash below the table's size is its own position, so small integer keys index it directly.
// Indices are reused, newest first, so memory follows the most keys held at once and not the keys ever seen.
template <class Key, class Hash>
class KeyTable {
 public:
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  const Key& key(std::uint32_t index) const { return entries_[index].key; }
  std::size_t capacity() const { return entries_.size(); }

  std::uint32_t find(const Key& key) const {
    std::uint32_t index = heads_[position(key)];
    while (index != none && !(entries_[index].key == key)) index = entries_[index].next;
    return index;
  }

  // The key must be absent.
  std::uint32_t insert(const Key& key) {
    if (free_ == none) [[unlikely]]
      return append(key);
    const std::uint32_t index = free_;
    entries_[index].key = key;
    free_ = entries_[index].next;
    link(index, key);
    return index;
  }

  void erase(std::uint32_t index) {
    std::uint32_t* from = &heads_[position(entries_[index].key)];
    while (*from != index) from = &entries_[*from].next;
    *from = entries_[index].next;
    entries_[index].next = free_;
    free_ = index;
  }

  void clear() {
    entries_.clear();
    free_ = none;
    bits_ = least_bits;
    heads_.assign(std::size_t{1} << bits_, none);
  }

 private:
  static constexpr int least_bits = 6;
  struct Entry {
    Key key;
    std::uint32_t next;  // in its chain, or among the free entries
  };

  std::size_t position(const Key& key) const {
    const std::uint64_t hash = Hash{}(key);
    if (hash < heads_.size()) [[likely]]
      return hash;
    return (hash + SplitMix::mix(hash >> bits_)) & (heads_.size() - 1);
  }

  void link(std::uint32_t index, const Key& key) {
    std::uint32_t& head = heads_[position(key)];
    entries_[index].next = head;
    head = index;
  }

  [[gnu::noinline]] std::uint32_t append(const Key& key) {
    const auto index = static_cast<std::uint32_t>(entries_.size());
    entries_.push_back({key, none});
    if (2 * entries_.size() > heads_.size()) {
      ++bits_;
      heads_.assign(std::size_t{1} << bits_, none);
      for (std::uint32_t i = 0; i < index; ++i) link(i, entries_[i].key);
    }
    link(index, entries_[index].key);
    return index;
  }

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> heads_ = std::vector<std::uint32_t>(std::size_t{1} << least_bits, none);
  std::uint32_t free_ = none;
  int bits_ = least_bits;
};

}  // namespace detail
}  // namespace clockrace
