// Plain data as bytes and back. A type is described once, by a function `fields(archive, value)` that calls
// archive(member, ...), and serves for both directions.
#pragma once

#include <clockrace/components/error.hpp>

#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace clockrace {

template <class Self>
class Archive {
 public:
  template <class... Members>
  void operator()(Members&... members) {
    (item(const_cast<std::remove_const_t<Members>&>(members)), ...);
  }

 private:
  Self& self() { return static_cast<Self&>(*this); }

  template <class T>
  void item(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      self().bytes(&value, sizeof value);
    } else if constexpr (requires { value.resize(0); }) {
      sequence(value);
    } else {
      fields(self(), value);
    }
  }

  template <class A, class B>
  void item(std::pair<A, B>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <class T>
  void item(std::optional<T>& value) {
    if (length(value.has_value()) > 0) item(Self::reading ? value.emplace() : *value);
  }

  template <class Key, class Value>
  void item(std::map<Key, Value>& map) {
    std::uint64_t count = length(map.size());
    if constexpr (Self::reading) {
      for (std::pair<Key, Value> entry; count > 0; --count) {
        item(entry);
        map.insert(std::exchange(entry, {}));
      }
    } else {
      for (auto& entry : map) item(entry);
    }
  }

  template <class Sequence>
  void sequence(Sequence& values) {
    const std::uint64_t count = length(values.size());
    if constexpr (Self::reading) values.resize(count);
    if constexpr (std::is_arithmetic_v<typename Sequence::value_type>) {
      if (count > 0) self().bytes(values.data(), count * sizeof values[0]);
    } else {
      for (auto& value : values) item(value);
    }
  }

  std::uint64_t length(std::uint64_t count) {
    item(count);
    if constexpr (Self::reading) self().expect(count);
    return count;
  }
};

class ArchiveWriter : public Archive<ArchiveWriter> {
 public:
  using Sink = std::function<void(const std::uint8_t*, std::size_t)>;
  static constexpr bool reading = false;

  explicit ArchiveWriter(Sink sink) : sink_(std::move(sink)) {}
  static bool at_end() { return false; }
  void bytes(const void* data, std::size_t size) { sink_(static_cast<const std::uint8_t*>(data), size); }

 private:
  Sink sink_;
};

class ArchiveReader : public Archive<ArchiveReader> {
 public:
  static constexpr bool reading = true;

  explicit ArchiveReader(std::span<const std::uint8_t> left) : left_(left) {}
  bool at_end() const { return left_.empty(); }
  void expect(std::uint64_t size) const {
    if (size > left_.size()) throw RunError("a record ends early");
  }
  void bytes(void* data, std::size_t size) {
    expect(size);
    std::memcpy(data, left_.data(), size);
    left_ = left_.subspan(size);
  }

 private:
  std::span<const std::uint8_t> left_;
};

std::vector<std::uint8_t> to_bytes(const auto&... values) {
  std::vector<std::uint8_t> all;
  ArchiveWriter([&](const std::uint8_t* data, std::size_t size) { all.insert(all.end(), data, data + size); })(
      values...);
  return all;
}

template <class T>
T from_bytes(std::span<const std::uint8_t> bytes) {
  T value;
  ArchiveReader{bytes}(value);
  return value;
}

}  // namespace clockrace
