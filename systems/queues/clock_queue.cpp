#include <clockrace/systems/queues/clock_queue.hpp>

#include <clockrace/systems/queues/ranks.hpp>

#include <algorithm>
#include <cstring>

namespace clockrace {

namespace {

constexpr auto later = [](const ClockQueue::Entry& a, const ClockQueue::Entry& b) { return a.time > b.time; };

}  // namespace

void ClockQueue::extend(Bucket& bucket) {
  std::uint32_t fresh = free_;
  if (fresh != 0) {
    free_ = older_[fresh];
  } else {
    fresh = static_cast<std::uint32_t>(older_.size());
    older_.push_back(0);
    pool_.resize(pool_.size() + chunk);
  }
  older_[fresh] = bucket.end / chunk - 1;
  bucket.end = fresh * chunk;
}

// Empties a bucket through visit(first slot, count), a chunk at a time. The visitor may place entries in other buckets.
template <class Visit>
void ClockQueue::drain(std::uint32_t level, std::uint32_t digit, Visit visit) {
  Bucket& bucket = buckets_[level * fan + digit];
  std::uint32_t current = bucket.end / chunk;
  visit(current * chunk, bucket.end % chunk);
  for (std::uint32_t full = bucket.size / chunk; full > 0; --full) {
    const std::uint32_t below = older_[current];
    older_[current] = free_;
    free_ = current;
    current = below;
    visit(current * chunk, chunk);
  }
  bucket = {current * chunk, 0};
  occupied_[level] &= ~(std::uint64_t{1} << digit);
}

void ClockQueue::clear() {
  for (std::uint32_t level = 0; wheel_size_ > 0; ++level)
    while (occupied_[level] != 0)
      drain(level, std::countr_zero(occupied_[level]), [&](std::uint32_t, std::uint32_t n) { wheel_size_ -= n; });
  heap_.clear();
  run_size_ = 0;
  heap_pushes_ = 0;
  base_ = no_wheel;
}

void ClockQueue::push_crowded(Entry entry) {
  const auto to_heap = [&](const Entry& surplus) {
    heap_.push_back(surplus);
    std::push_heap(heap_.begin(), heap_.end(), later);
  };
  if (entry.time >= run_[0].time) {
    to_heap(entry);
  } else if (run_size_ < run_capacity) {
    return insert_in_run(entry);
  } else {
    to_heap(run_[0]);
    std::copy(run_.begin() + 1, run_.end(), run_.begin());
    --run_size_;
    insert_in_run(entry);
  }
  // Moving 16 entries costs about as much as one passage through the heap.
  if (++heap_pushes_ > size() / 16) {
    take_all();
    rebuild();
  }
}

void ClockQueue::refill() {
  if (!heap_.empty()) {
    run_size_ = static_cast<std::uint32_t>(std::min<std::size_t>(heap_.size(), chunk));
    for (std::uint32_t i = run_size_; i-- > 0; heap_.pop_back()) {
      run_[i] = heap_.front();
      std::pop_heap(heap_.begin(), heap_.end(), later);
    }
  } else if (wheel_size_ > 0) {
    refill_from_wheel();
    wheel_size_ -= run_size_;
  }
  if (wheel_size_ == 0) base_ = no_wheel;
}

// Splits the first bucket until it is small, then sorts it into the run with as many of its neighbours as fit.
void ClockQueue::refill_from_wheel() {
  std::uint32_t level = 0, digit = 0;
  for (;; cascade(level, digit)) {
    for (level = 0; occupied_[level] == 0;) ++level;
    digit = std::countr_zero(occupied_[level]);
    Bucket& first = buckets_[level * fan + digit];
    if (first.size <= batch) break;
    if (level == 0) return take_ties(first);
  }
  Entry taken[batch + chunk];
  std::uint32_t count = 0;
  do {
    drain(level, digit, [&](std::uint32_t slot, std::uint32_t n) {
      // Copies of a fixed length spare the branch that the true length would mispredict.
      constexpr std::uint32_t half = chunk / 2;
      std::memcpy(taken + count, &pool_[slot], half * sizeof(Entry));
      if (n > half) std::memcpy(taken + count + half, &pool_[slot + half], half * sizeof(Entry));
      count += n;
    });
    if (occupied_[level] == 0) break;
    digit = std::countr_zero(occupied_[level]);
  } while (count + buckets_[level * fan + digit].size <= batch);
  sort_into_run(taken, count);
  base_ = key_of(run_[0].time);
}

// Moves the base up to a bucket, whose entries then fall to lower levels.
void ClockQueue::cascade(std::uint32_t level, std::uint32_t digit) {
  const Bucket& bucket = buckets_[level * fan + digit];
  const std::uint32_t full = older_[bucket.end / chunk];
  const double sample = pool_[full * chunk].time;
  base_ = key_of(sample) >> level * digit_bits << level * digit_bits;
  if (sample == pool_[full * chunk + 1].time) {
    // Ties would fall one level at a time, but those equal to the base go straight to the bottom.
    base_ = no_wheel;
    std::uint32_t current = bucket.end / chunk, n = bucket.end % chunk;
    for (std::uint32_t left = bucket.size; left > 0; left -= n, n = chunk, current = older_[current])
      for (std::uint32_t i = 0; i < n; ++i) base_ = std::min(base_, key_of(pool_[current * chunk + i].time));
  }
  drain(level, digit, [this, base = base_](std::uint32_t slot, std::uint32_t n) {
    for (std::uint32_t i = slot; i < slot + n; ++i) place(pool_[i].time, pool_[i].id, pool_[i].stamp, base);
  });
}

// A bucket of the lowest level holds one time, so any of its entries may go first. This takes the newest 16 to 31.
void ClockQueue::take_ties(Bucket& bucket) {
  const std::uint32_t newest = bucket.end / chunk, full = older_[newest], partial = bucket.end % chunk;
  std::copy_n(&pool_[full * chunk], chunk, run_.begin());
  std::copy_n(&pool_[newest * chunk], partial, run_.begin() + chunk);
  run_size_ = chunk + partial;
  bucket = {full * chunk, bucket.size - run_size_};
  older_[newest] = free_;
  free_ = newest;
  base_ = key_of(run_[0].time);
}

// An entry's place is the number of later ones. Counting them is quadratic, but has no branch to mispredict.
void ClockQueue::sort_into_run(const Entry* entries, std::uint32_t count) {
  static_assert(batch == most_ranked);
  double times[batch];
  std::uint8_t ranks[batch];
  std::fill_n(times, batch, -HUGE_VAL);
  for (std::uint32_t i = 0; i < count; ++i) times[i] = entries[i].time;
  count_later(times, count, ranks);
  std::uint8_t tied[batch] = {};
  for (std::uint32_t i = 0; i < count; ++i) run_[ranks[i] + tied[ranks[i]]++] = entries[i];
  run_size_ = count;
}

void ClockQueue::take_all() {
  loose_.assign(run_.begin(), run_.begin() + run_size_);
  loose_.insert(loose_.end(), heap_.begin(), heap_.end());
  for (std::uint32_t level = 0; level < levels; ++level)
    while (occupied_[level] != 0)
      drain(level, std::countr_zero(occupied_[level]), [&](std::uint32_t slot, std::uint32_t n) {
        loose_.insert(loose_.end(), pool_.begin() + slot, pool_.begin() + slot + n);
      });
  wheel_size_ = 0;
  clear();
}

// Queues the loose entries, about a base that is their earliest.
void ClockQueue::rebuild() {
  if (loose_.size() <= batch) {
    sort_into_run(loose_.data(), static_cast<std::uint32_t>(loose_.size()));
  } else {
    if (buckets_.empty()) {
      buckets_.resize(std::size_t{levels} * fan);
      for (std::uint32_t i = 0; i < buckets_.size(); ++i) buckets_[i].end = (i + 1) * chunk;
      older_.resize(buckets_.size() + 1);
      pool_.resize(older_.size() * chunk);
    }
    for (const Entry& entry : loose_) base_ = std::min(base_, key_of(entry.time));
    for (const Entry& entry : loose_) place(entry.time, entry.id, entry.stamp, base_);
    wheel_size_ = loose_.size();
    refill();
  }
  loose_.clear();
}

}  // namespace clockrace
