// Lets several runs use one messenger in turn. Rank 0 announces each, and none hears what is left of an earlier one.
#pragma once

#include <clockrace/io/cluster/messenger.hpp>

namespace clockrace {

class RoundMessenger final : public Messenger {
 public:
  explicit RoundMessenger(Messenger& inner) : inner_(inner) {}

  // For rank 0. A round of no replicates ends the study, and may then not wait for a rank that was lost.
  void announce(std::uint64_t replicates);
  // For the others.
  std::uint64_t await_round();

  int rank() const override { return inner_.rank(); }
  int size() const override { return inner_.size(); }
  void send(int to, std::vector<std::uint8_t> bytes) override;
  std::optional<Message> receive() override;
  std::chrono::duration<double> patience() const override { return inner_.patience(); }
  void finish() override { is_between_rounds_ = true; }

 private:
  Messenger& inner_;
  std::uint8_t round_ = 0;  // the last byte of each message
  bool is_between_rounds_ = true;
};

}  // namespace clockrace
