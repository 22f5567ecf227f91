#include <clockrace/io/cluster/round_messenger.hpp>

#include <clockrace/io/cluster/ranks.hpp>
#include <clockrace/io/result/archive.hpp>

#include <thread>

namespace clockrace {

void RoundMessenger::announce(std::uint64_t replicates) {
  if (!is_between_rounds_) return;
  ++round_;
  is_between_rounds_ = false;
  for (int other = 1; other < size(); ++other) send(other, to_bytes(replicates));
  if (replicates == 0) inner_.finish();
}

std::uint64_t RoundMessenger::await_round() {
  ++round_;
  std::optional<Message> message;
  while (!(message = receive())) std::this_thread::sleep_for(message_period);
  const auto replicates = from_bytes<std::uint64_t>(message->bytes);
  if (replicates == 0) inner_.finish();
  return replicates;
}

void RoundMessenger::send(int to, std::vector<std::uint8_t> bytes) {
  bytes.push_back(round_);
  inner_.send(to, std::move(bytes));
}

std::optional<Messenger::Message> RoundMessenger::receive() {
  while (std::optional<Message> message = inner_.receive()) {
    if (message->bytes.back() != round_) continue;
    message->bytes.pop_back();
    return message;
  }
  return std::nullopt;
}

}  // namespace clockrace
