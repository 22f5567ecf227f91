// Selects a channel in proportion to its weight, for the context and for the drivers. A sampler's choice of data
// structure stands here and nowhere else.
//
// The caller thins: a pick has a uniform point within the channel's weight, or a little past it, and is accepted if the
// point is below the hazard. Under `rssa` the weights are bounds on the hazards, and otherwise the hazards themselves.
#pragma once

#include <clockrace/components/method.hpp>
#include <clockrace/systems/samplers/bound_tree.hpp>
#include <clockrace/systems/samplers/composition_rejection.hpp>

namespace clockrace {

class Selector {
 public:
  // Makes `size` weights, all 0.
  void reset(Method method, std::size_t size) {
    binned_ = method == Method::composition_rejection;
    binned_ ? bins_.reset(size) : tree_.reset(size);
  }
  // Adds weights of 0 until there are `size`.
  void grow(std::size_t size) { binned_ ? bins_.grow(size) : tree_.grow(size); }

  // The rate at which picks come.
  double total() const { return binned_ ? bins_.total() : tree_.total(); }
  double weight(std::uint32_t channel) const { return binned_ ? bins_.weight(channel) : tree_.weight(channel); }
  // The channel's part of total().
  double rounded_weight(std::uint32_t channel) const {
    return binned_ ? bins_.weight(channel) : tree_.rounded_weight(channel);
  }
  void prefetch(std::uint32_t channel) const {
    if (!binned_) tree_.prefetch(channel);
  }

  void set(std::uint32_t channel, double weight) { binned_ ? bins_.set(channel, weight) : tree_.set(channel, weight); }
  // After a round of set(), and before picking.
  void settle() { tree_.settle(); }
  // The same at time 0, where it also removes every trace of the previous replicate.
  void standardise() { tree_.standardise(); }

  // Up to BoundTree::most_picks. The total must be positive.
  template <class Uniforms>
  void pick(Uniforms& variates, std::span<SumTree::Found> picks) const {
    if (!binned_) return tree_.pick(variates, picks);
    for (SumTree::Found& found : picks) {
      found.index = bins_.pick(variates);
      found.remainder = variates.uniform() * bins_.weight(found.index);
    }
  }

 private:
  bool binned_ = false;
  BoundTree tree_;
  CompositionRejection bins_;
};

}  // namespace clockrace
