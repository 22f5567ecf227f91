#include <clockrace/runtime/jobs/splitter.hpp>

namespace clockrace {

std::optional<Splitter::Estimate> Splitter::run(const Net& net, SparseReplicate& root, const StreamAddress& address,
                                                const Advance& advance) {
  net_ = &net;
  advance_ = &advance;
  cancelled_ = false;
  address_ = address;
  copies_made_ = 0;
  events_ = 0;
  copies_.resize(net.splitting.levels.size());
  hits_.assign(net.splitting.levels.size(), 0);
  const double reached = climb(root, 0);
  if (cancelled_) return std::nullopt;
  return Estimate{reached, events_, hits_};
}

// The chance, given the replicate so far, of reaching this level and all later ones. The replicate itself goes on as
// one of the copies.
double Splitter::climb(SparseReplicate& replicate, std::size_t level) {
  const Splitting& splitting = net_->splitting;
  replicate.aim_for(splitting.levels[level]);
  cancelled_ = cancelled_ || !(*advance_)(replicate, events_);
  if (cancelled_ || !replicate.reached_level()) return 0;
  ++hits_[level];
  if (level + 1 == splitting.levels.size()) return 1;
  double sum = 0;
  for (std::uint32_t k = 1; k < splitting.copies[level] && !cancelled_; ++k) {
    SparseReplicate& copy = *(copies_[level] = replicate);
    copy.branch(derive_stream(address_, Purpose::copy, copies_made_++));
    sum += climb(copy, level + 1);
    events_ += copy.events() - replicate.events();
  }
  return (sum + climb(replicate, level + 1)) / splitting.copies[level];
}

}  // namespace clockrace
