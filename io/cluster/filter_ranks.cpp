#include <clockrace/io/cluster/filter_ranks.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/io/result/archive.hpp>

#include <fmt/format.h>

#include <thread>

namespace clockrace {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// With no requests it is a dismissal.
struct Batch {
  std::uint64_t study = 0;
  std::vector<FilterRequest> requests;
};

// With neither results nor an error, the rank was cancelled.
struct Reply {
  std::vector<FilterResult> results;
  std::string error;
};

void fields(auto& io, Batch& x) { io(x.study, x.requests); }
void fields(auto& io, Reply& x) { io(x.results, x.error); }

// A batch may take less than a millisecond, so the sleeps start short.
Messenger::Message await(Messenger& messenger, bool may_interrupt) {
  for (const Clock::time_point start = Clock::now();;) {
    if (std::optional<Messenger::Message> message = messenger.receive()) return std::move(*message);
    if (may_interrupt) poll_interrupt();
    std::this_thread::sleep_for(std::min<Clock::duration>((Clock::now() - start) / 16, 2ms));
  }
}

}  // namespace

std::vector<FilterResult> FilterLeader::run(const std::vector<FilterRequest>& requests) {
  const std::size_t ranks = messenger_ ? std::min<std::size_t>(messenger_->size(), requests.size()) : 1;
  if (ranks <= 1) return filter_.run(requests);
  std::vector<Batch> batches(ranks, {study_});
  for (std::size_t k = 0; k < requests.size(); ++k) batches[k % ranks].requests.push_back(requests[k]);
  for (std::size_t rank = 1; rank < ranks; ++rank) {
    messenger_->send(static_cast<int>(rank), to_bytes(batches[rank]));
    ++awaited_;
  }
  std::vector<std::vector<FilterResult>> shares(ranks);
  shares[0] = filter_.run(batches[0].requests);
  while (awaited_ > 0) {
    const Messenger::Message message = await(*messenger_, true);
    --awaited_;
    auto reply = from_bytes<Reply>(message.bytes);
    if (!reply.error.empty()) throw RunError(fmt::format("rank {}: {}", message.from, reply.error));
    if (reply.results.empty()) throw Interrupted();
    shares[message.from] = std::move(reply.results);
  }
  std::vector<FilterResult> results;
  for (std::size_t k = 0; k < requests.size(); ++k) results.push_back(std::move(shares[k % ranks][k / ranks]));
  return results;
}

void FilterLeader::dismiss() {
  if (!messenger_) return;
  for (int rank = 1; rank < messenger_->size(); ++rank) messenger_->send(rank, to_bytes(Batch()));
  for (; awaited_ > 0; --awaited_) await(*messenger_, false);
  std::exchange(messenger_, nullptr)->finish();
}

void serve_filters(const ParticleFilter& filter, Messenger& messenger, std::uint64_t study, const Watch& watch) {
  for (bool is_dismissed = false; !is_dismissed;) {
    const auto batch = from_bytes<Batch>(await(messenger, false).bytes);
    if (batch.requests.empty()) break;
    Reply reply;
    Clock::time_point next_look = Clock::now() + 100ms;
    // Only a dismissal can come during a batch.
    const InterruptScope scope([&] {
      if (!is_dismissed && Clock::now() > next_look) {
        is_dismissed = messenger.receive().has_value();
        next_look = Clock::now() + 100ms;
      }
      return is_dismissed || watch.cancelled();
    });
    try {
      if (batch.study != study)
        throw RunError("its model or settings are not rank 0's; if each rank has its own job, pass --no-mpi");
      if (!watch.cancelled()) reply.results = filter.run(batch.requests);
    } catch (const Interrupted&) {
      reply = {};
    } catch (const std::exception& error) {
      reply.error = error.what();
    }
    messenger.send(0, to_bytes(reply));
  }
  messenger.finish();
}

}  // namespace clockrace
