// A filter's replicates at one pause. Most are only a row of numbers, and resampling copies none of them.
#pragma once

#include <clockrace/components/replicate_state.hpp>

#include <memory>
#include <span>

namespace clockrace {

class Particles {
 public:
  // Each has the net's slots, and `own` further numbers for the filter.
  void resize(std::size_t count, std::size_t slots, std::size_t own) {
    slots_ = slots;
    width_ = slots + 1 + own;
    numbers_.resize(count * width_);
    forms_.resize(count);
    if (whole_.size() < count) whole_.resize(count);
  }

  double* own(std::size_t particle) { return &numbers_[particle * width_ + slots_ + 1]; }
  const double* own(std::size_t particle) const { return &numbers_[particle * width_ + slots_ + 1]; }

  // It may exchange the replicate for another.
  void store(std::size_t particle, ReplicateState& replicate, bool has_stopped) {
    forms_[particle] = has_stopped ? Form::stopped : replicate.is_plain() ? Form::plain : Form::whole;
    if (forms_[particle] == Form::whole) {
      if (!whole_[particle]) whole_[particle] = std::make_unique<ReplicateState>();
      std::swap(*whole_[particle], replicate);
      return;
    }
    double* numbers = &numbers_[particle * width_];
    std::copy_n(replicate.slots.data(), slots_, numbers);
    numbers[slots_] = replicate.events;
  }

  std::size_t stride() const { return width_; }
  bool is_plain(std::size_t particle) const { return forms_[particle] == Form::plain; }
  // Of a plain one: its slots, and then its events.
  const double* row(std::size_t particle) const { return &numbers_[particle * width_]; }
  // Makes these plain, and returns the first row, for the caller to fill.
  double* make_plain(std::size_t first, std::size_t count) {
    std::fill_n(&forms_[first], count, Form::plain);
    return &numbers_[first * width_];
  }
  double* slots(std::size_t particle) {
    return forms_[particle] == Form::whole ? whole_[particle]->slots.data() : &numbers_[particle * width_];
  }

  double events(std::size_t particle) const {
    return forms_[particle] == Form::whole ? whole_[particle]->events : numbers_[particle * width_ + slots_];
  }
  bool has_stopped(std::size_t particle) const { return forms_[particle] == Form::stopped; }

  // `plain` has room for the slots and holds nothing else. The result is either that, or lasts until the next store.
  const ReplicateState& load(std::size_t particle, ReplicateState& plain) const {
    if (forms_[particle] == Form::whole) return *whole_[particle];
    const double* numbers = &numbers_[particle * width_];
    std::copy_n(numbers, slots_, plain.slots.data());
    plain.events = numbers[slots_];
    return plain;
  }

 private:
  enum class Form : std::uint8_t { plain, whole, stopped };

  std::size_t slots_ = 0, width_ = 0;
  std::vector<double> numbers_;
  std::vector<Form> forms_;
  std::vector<std::unique_ptr<ReplicateState>> whole_;
};

}  // namespace clockrace
