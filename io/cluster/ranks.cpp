#include <clockrace/io/cluster/ranks.hpp>

#include <clockrace/io/result/archive.hpp>

#include <fmt/format.h>

#include <thread>

namespace clockrace {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto report_period = 1s;

struct Note {
  enum class Kind : std::uint8_t { plan, dismissal, request, lease, report, ending };

  Kind kind = Kind::report;
  std::uint64_t limit = PathSource::no_limit;  // the sender's
  std::uint64_t count = 0;                     // paths requested, or reported as ended
  Range lease;
  Plan plan;
  Ending ending;
};

void fields(auto& io, Note& x) {
  Identity& identity = x.plan.identity;
  io(x.kind, x.limit, x.count, x.lease.first, x.lease.end, x.plan.output, x.plan.token, x.plan.kept);
  io(identity.fingerprint, identity.seed, identity.shard.index, identity.shard.count);
  io(x.ending.saved, x.ending.failure, x.ending.error);
}

void add(Ending& all, const Ending& one) {
  all.saved += one.saved;
  if (one.failure) keep_first(all.failure, *one.failure);
  if (all.error.empty()) all.error = one.error;
}

}  // namespace

ListeningClock::Seconds ListeningClock::read(Seconds patience) {
  const Clock::time_point now = Clock::now();
  listened_ += std::min<Seconds>(now - last_, patience / 100);
  last_ = now;
  return listened_;
}

Leader::Leader(Messenger* messenger)
    : messenger_(messenger), followers_(messenger ? messenger->size() - 1 : 0), working_(followers_.size()) {}

void Leader::start(const Plan& plan) {
  for (int rank = 1; rank < ranks(); ++rank)
    messenger_->send(rank, to_bytes(Note{.kind = Note::Kind::plan, .plan = plan}));
}

void Leader::dismiss() {
  for (int rank = 1; rank < ranks(); ++rank) messenger_->send(rank, to_bytes(Note{Note::Kind::dismissal}));
  if (messenger_) messenger_->finish();
}

void Leader::answer(const Messenger::Message& message, PathQueue& queue) {
  Note note = from_bytes<Note>(message.bytes);
  Follower& follower = followers_[message.from - 1];
  if (follower.done) return;
  follower.heard = listened_;
  queue.stop_at(note.limit);
  if (note.kind == Note::Kind::request) {
    const Range lease = queue.take_share(note.count, ranks());
    messenger_->send(message.from, to_bytes(Note{Note::Kind::lease, queue.limit(), 0, lease}));
  } else if (note.kind == Note::Kind::report) {
    ended_ += note.count - std::exchange(follower.ended, note.count);
    messenger_->send(message.from, to_bytes(Note{Note::Kind::report, queue.limit()}));
  } else {
    if (!note.ending.error.empty()) note.ending.error = fmt::format("rank {}: {}", message.from, note.ending.error);
    add(ending_, note.ending);
    follower.done = true;
    --working_;
  }
}

void Leader::check_silence(PathQueue& queue) {
  const Clock::time_point now = Clock::now();
  if (now < checked_ + report_period) return;
  checked_ = now;
  const std::chrono::duration<double> patience = messenger_->patience();
  for (int rank = 1; rank < ranks(); ++rank) {
    Follower& follower = followers_[rank - 1];
    if (follower.done || listened_ < follower.heard + patience) continue;
    add(ending_, {.error = fmt::format("rank {} has not answered for {:g} s", rank, patience.count())});
    follower.done = lost_rank_ = true;
    --working_;
    queue.stop_at(0);
  }
}

std::uint64_t Leader::serve(PathQueue& queue) {
  if (!messenger_) return 0;
  listened_ = clock_.read(messenger_->patience());
  while (const std::optional<Messenger::Message> message = messenger_->receive()) answer(*message, queue);
  check_silence(queue);
  if (queue.limit() < told_limit_) {
    told_limit_ = queue.limit();
    for (int rank = 1; rank < ranks(); ++rank)
      if (!followers_[rank - 1].done) messenger_->send(rank, to_bytes(Note{Note::Kind::report, told_limit_}));
  }
  return ended_;
}

void Leader::finish(PathQueue& queue, Ending& ending, const std::function<void()>& tick) {
  for (serve(queue); working_ > 0; serve(queue)) {
    tick();
    std::this_thread::sleep_for(message_period);
  }
  add(ending, ending_);
  if (messenger_ && !lost_rank_) messenger_->finish();
}

std::optional<Plan> Follower::await_plan() {
  std::optional<Messenger::Message> message;
  while (!(message = messenger_.receive())) std::this_thread::sleep_for(message_period);
  started_ = Clock::now();
  const Note note = from_bytes<Note>(message->bytes);
  if (note.kind == Note::Kind::plan) return note.plan;
  messenger_.finish();
  return std::nullopt;
}

Range Follower::take(std::uint64_t wanted) {
  std::unique_lock lock(mutex_);
  if (lease_.empty() && !exhausted_) {
    // Each lease costs the join a visit to a file, so leases grow with the run: to a second, then an eighth of its age.
    const Clock::time_point now = Clock::now();
    const bool brief = now - leased_ < std::max<Clock::duration>(1s, (now - started_) / 8);
    to_ask_ = std::max(wanted, brief ? 2 * lease_size_ : lease_size_ / 2);
    // The wait is timed because a stop does not notify.
    while (lease_.empty() && !exhausted_ && limit() > 0) answered_.wait_for(lock, 50ms);
  }
  if (lease_.empty() || lease_.first >= limit()) return {};
  return cut_block(lease_, std::min(wanted, std::max(lanes_, divide_up(lease_size_, threads_))), tiles_);
}

void Follower::exchange(std::uint64_t ended) {
  const Clock::time_point now = Clock::now();
  const ListeningClock::Seconds listened = clock_.read(messenger_.patience());
  const std::lock_guard lock(mutex_);
  while (const std::optional<Messenger::Message> message = messenger_.receive()) {
    const Note note = from_bytes<Note>(message->bytes);
    heard_ = listened;
    stop_at(note.limit);
    if (note.kind != Note::Kind::lease) continue;
    lease_ = note.lease;
    lease_size_ = lease_.size();
    leased_ = now;
    exhausted_ = lease_.empty();
    answered_.notify_one();
  }
  if (listened > heard_ + messenger_.patience()) {
    lost_leader_ = true;
    stop_at(0);
  }
  if (to_ask_ > 0) messenger_.send(0, to_bytes(Note{Note::Kind::request, limit(), std::exchange(to_ask_, 0)}));
  if (limit() < told_limit_ || now > reported_ + report_period) {
    told_limit_ = limit();
    reported_ = now;
    messenger_.send(0, to_bytes(Note{Note::Kind::report, told_limit_, ended}));
  }
}

void Follower::finish(const Ending& ending) {
  if (lost_leader_) throw RunError(fmt::format("rank 0 has not answered for {:g} s", messenger_.patience().count()));
  messenger_.send(0, to_bytes(Note{.kind = Note::Kind::ending, .limit = limit(), .ending = ending}));
  messenger_.finish();
}

}  // namespace clockrace
