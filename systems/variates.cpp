#include <clockrace/systems/variates.hpp>

#include <clockrace/systems/simd/targets.hpp>

#include <cassert>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/systems/variates.cpp"
#include <hwy/foreach_target.h>

#include <clockrace/systems/simd/math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

using Tag = hn::CappedTag<double, WideStream::width>;

// Generator g supplies the values g, g + 8, g + 16, ... whatever the vector width.
void fill_variates(WideStream& stream, Variates::Kind kind, double* out, std::size_t count) {
  constexpr std::size_t width = WideStream::width;
  const Tag d;
  for (std::size_t first = 0; first < width; first += hn::Lanes(d)) {
    Generator<Tag> generator(stream.words[0].data() + first, width);
    for (std::size_t i = first; i < count; i += 2 * width) {
      auto a = generator.uniform(), b = generator.uniform();
      if (kind == Variates::Kind::normal) {
        normal_pair(d, a, b, a, b);
      } else if (kind != Variates::Kind::uniform) {
        a = minus_log(d, a);
        b = minus_log(d, b);
        if (kind == Variates::Kind::log_exponential) {
          a = hn::Neg(minus_log(d, a));
          b = hn::Neg(minus_log(d, b));
        }
      }
      hn::StoreU(a, d, out + i);
      hn::StoreU(b, d, out + i + width);
    }
    generator.store(stream.words[0].data() + first, width);
  }
}

void exp_values(double* x, std::size_t count, double factor, double offset) {
  const Tag d;
  for (std::size_t i = 0; i < count; i += hn::Lanes(d))
    hn::StoreU(exp(d, hn::MulAdd(hn::LoadU(d, x + i), hn::Set(d, factor), hn::Set(d, offset))), d, x + i);
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace {

HWY_EXPORT(fill_variates);
HWY_EXPORT(exp_values);

namespace {

// Spreads each word of the seed over the eight generators with SplitMix64 (Steele, Lea and Flood 2014).
void spread(const Stream& seed, WideStream& wide) {
  for (std::size_t word = 0; word < seed.size(); ++word) {
    std::uint64_t counter = seed[word];
    for (std::uint64_t& out : wide.words[word]) {
      std::uint64_t z = counter += 0x9E3779B97F4A7C15;
      z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
      z = (z ^ z >> 27) * 0x94D049BB133111EB;
      out = z ^ z >> 31;
    }
  }
}

}  // namespace

void Variates::fill(Kind kind, std::span<double> out) {
  assert(out.size() % batch == 0);
  if (!started_) spread(seed_, wide_);
  started_ = true;
  HWY_DYNAMIC_DISPATCH(fill_variates)(wide_, kind, out.data(), out.size());
}

void exp_in_place(std::span<double> x, double factor, double offset) {
  assert(x.size() % Variates::batch == 0);
  HWY_DYNAMIC_DISPATCH(exp_values)(x.data(), x.size(), factor, offset);
}

}  // namespace clockrace
#endif
