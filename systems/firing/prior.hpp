// The parameters' draws as functions of standard normal values, one for each. A sampler then has one prior for all
// models, with no edges, whatever the laws are and however they depend on each other.
#pragma once

#include <clockrace/components/net.hpp>

#include <span>

namespace clockrace {

class Prior {
 public:
  explicit Prior(const Net& net);

  // How many normal values it takes.
  std::size_t size() const { return size_; }
  bool covers(std::size_t setup) const { return first_[setup] != none; }
  // The first setup that draws a count, or a value with atoms; or null.
  const Setup* discrete() const;
  // For each normal value, whether it can matter only at time 0.
  std::vector<bool> initial_only() const;

  // Runs a setup that it covers, with the quantiles in place of the draws. Both throw PathFailure.
  void run(std::size_t setup, std::span<const double> normals, State state) const;
  // Gives a replicate that is under way the parameters of these values, but for those that `do` assigns.
  void change(std::span<const double> normals, State state) const;

 private:
  bool is_assigned(std::size_t setup) const;

  const Net& net_;
  std::vector<std::uint32_t> first_;  // by setup: its first normal value, or none
  std::vector<std::uint32_t> followers_;
  std::size_t size_ = 0;
};

}  // namespace clockrace
