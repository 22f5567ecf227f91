// The ways in which a path may have gone, where its events do not say which token a firing took at random.
#pragma once

#include <cstddef>
#include <vector>

namespace clockrace {

// Walks the tree of choices depth first. The caller follows the path from its start once for each leaf.
class TokenChoices {
 public:
  void clear() {
    choices_.clear();
    restart();
  }

  // Which of the options the present way takes, at its next choice.
  std::size_t choose(std::size_t options) {
    if (options == 1) return 0;
    if (made_ == choices_.size()) choices_.push_back({0, options});
    breadth_ *= static_cast<double>(options);
    return choices_[made_++].taken;
  }

  // The product of the numbers of options so far. There are no more ways than the greatest that this comes to.
  double breadth() const { return breadth_; }

  // False once every way has been followed.
  bool next_way() {
    while (!choices_.empty() && ++choices_.back().taken == choices_.back().options) choices_.pop_back();
    restart();
    return !choices_.empty();
  }

 private:
  struct Choice {
    std::size_t taken, options;
  };

  void restart() {
    made_ = 0;
    breadth_ = 1;
  }

  std::vector<Choice> choices_;
  std::size_t made_ = 0;
  double breadth_ = 1;
};

}  // namespace clockrace
