#include <clockrace/io/result/byte_planes.hpp>

#include <clockrace/systems/simd/targets.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/io/result/byte_planes.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void convert_counts(const double* values, std::size_t count, std::int64_t* out) {
  const hn::ScalableTag<double> d;
  const hn::RebindToSigned<decltype(d)> whole;
  // AVX2 has no conversion to 64 bits, but a count that is added to 2^52 lies in the low bits of the sum.
  const auto shift = hn::Set(d, 0x1p52);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto x = hn::LoadU(d, values + i);
    if (HWY_LIKELY(hn::AllTrue(d, hn::And(hn::Ge(x, hn::Zero(d)), hn::Lt(x, shift))))) {
      hn::StoreU(hn::BitCast(whole, hn::Xor(hn::Add(x, shift), shift)), whole, out + i);
    } else {
      for (std::size_t k = i; k < i + hn::Lanes(d); ++k) out[k] = stored_count(values[k]);
    }
  }
  for (; i < count; ++i) out[i] = stored_count(values[i]);
}

template <class Word>
HWY_INLINE Word word_at(const Word* words, std::size_t i) {
  Word word;
  std::memcpy(&word, words + i, sizeof word);  // it may be a double
  return word;
}

template <class Word>
HWY_INLINE Word union_of_bits(const Word* words, std::size_t count) {
  const hn::ScalableTag<Word> d;
  auto seen = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) seen = hn::Or(seen, hn::LoadU(d, words + i));
  HWY_ALIGN Word lanes[hn::MaxLanes(d)];
  hn::Store(seen, d, lanes);
  Word bits = 0;
  for (std::size_t lane = 0; lane < hn::Lanes(d); ++lane) bits |= lanes[lane];
  for (; i < count; ++i) bits |= word_at(words, i);
  return bits;
}

template <class Word>
HWY_INLINE void store_plane(const Word* words, std::size_t count, int shift, std::uint8_t* plane) {
  const hn::ScalableTag<Word> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    hn::StoreU(hn::TruncateTo(bytes, hn::ShiftRightSame(hn::LoadU(d, words + i), shift)), bytes, plane + i);
  for (; i < count; ++i) plane[i] = static_cast<std::uint8_t>(word_at(words, i) >> shift);
}

// Shuffles the values from `first`, of `count` in all, and adds to the planes that are in use.
template <class Word>
HWY_INLINE void shuffle_batch(const Word* words, std::size_t first, std::size_t size, std::size_t count,
                              std::uint8_t* planes, unsigned& used) {
  const Word bits = union_of_bits(words, size);
  for (int k = 0; k < static_cast<int>(sizeof(Word)); ++k) {
    if (!(used >> k & 1)) {
      if ((bits >> 8 * k & 0xFF) == 0) continue;
      std::memset(planes + k * count, 0, first);
      used |= 1U << k;
    }
    store_plane(words, size, 8 * k, planes + k * count + first);
  }
}

unsigned shuffle_batches(const void* values, std::size_t count, std::size_t width, bool to_counts,
                         std::uint8_t* planes) {
  constexpr std::size_t batch = 1024;  // stays in the first-level cache while each plane is taken from it
  HWY_ALIGN std::int64_t counts[batch];
  unsigned used = 0;
  for (std::size_t first = 0; first < count; first += batch) {
    const std::size_t size = std::min(batch, count - first);
    const void* words = static_cast<const std::uint8_t*>(values) + first * width;
    if (to_counts) convert_counts(static_cast<const double*>(std::exchange(words, counts)), size, counts);
    if (width == 8)
      shuffle_batch(static_cast<const std::uint64_t*>(words), first, size, count, planes, used);
    else
      shuffle_batch(static_cast<const std::uint32_t*>(words), first, size, count, planes, used);
  }
  return used;
}

void gather_planes(const std::uint8_t* planes, std::size_t stride, std::size_t count, std::size_t width,
                   std::uint8_t* values) {
  const hn::ScalableTag<std::uint64_t> d;
  const hn::Rebind<std::uint32_t, decltype(d)> halves;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  std::size_t i = 0;
  for (; width == 8 && i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    auto word = hn::Zero(d);
    for (std::size_t k = 8; k-- > 0;) {
      const auto byte = hn::PromoteTo(d, hn::PromoteTo(halves, hn::LoadU(bytes, planes + k * stride + i)));
      word = hn::Or(hn::ShiftLeft<8>(word), byte);
    }
    hn::StoreU(word, d, reinterpret_cast<std::uint64_t*>(values) + i);
  }
  for (std::size_t k = 0; k < width; ++k)
    for (std::size_t rest = i; rest < count; ++rest) values[rest * width + k] = planes[k * stride + rest];
}

// Adds `rounds` vectors of little-endian 16-bit words to Fletcher's two sums. Each lane keeps sums of its own, in which
// a word weighs the rounds left. Its true weight is lanes * (rounds left) - lane.
HWY_INLINE void add_words(const std::uint8_t* bytes, std::size_t rounds, std::uint64_t& sum, std::uint64_t& total) {
  const hn::ScalableTag<std::uint32_t> d;
  const hn::Rebind<std::uint16_t, decltype(d)> halves;
  const std::size_t lanes = hn::Lanes(d);
  auto sums = hn::Zero(d), totals = hn::Zero(d);
  for (std::size_t round = 0; round < rounds; ++round) {
    const auto* words = reinterpret_cast<const std::uint16_t*>(bytes) + round * lanes;
    sums = hn::Add(sums, hn::PromoteTo(d, hn::LoadU(halves, words)));
    totals = hn::Add(totals, sums);
  }
  HWY_ALIGN std::uint32_t lane_sums[hn::MaxLanes(d)], lane_totals[hn::MaxLanes(d)];
  hn::Store(sums, d, lane_sums);
  hn::Store(totals, d, lane_totals);
  total += sum * rounds * lanes;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    sum += lane_sums[lane];
    total += lanes * lane_totals[lane] - lane * lane_sums[lane];
  }
}

std::uint32_t fletcher_sums(const std::uint8_t* bytes, std::size_t count) {
  constexpr std::uint64_t modulus = 65535;
  constexpr std::size_t most_rounds = 256;  // so that no lane overflows
  const std::size_t width = 2 * hn::Lanes(hn::ScalableTag<std::uint32_t>());
  std::uint64_t sum = 0, total = 0;
  std::size_t i = 0;
  while (const std::size_t rounds = std::min(most_rounds, (count - i) / width)) {
    add_words(bytes + i, rounds, sum, total);
    sum %= modulus;
    total %= modulus;
    i += rounds * width;
  }
  for (; i < count; i += 2) {
    sum += bytes[i] + (i + 1 < count ? bytes[i + 1] << 8 : 0);
    total += sum;
  }
  // HDF5 reads big-endian words, which modulo 65535 is a factor of 256, and writes a multiple of 65535 as 65535.
  const auto reduced = [](std::uint64_t x) {
    return static_cast<std::uint32_t>((x * 256 + modulus - 1) % modulus + 1);
  };
  return reduced(total) << 16 | reduced(sum);
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace {

static_assert(std::endian::native == std::endian::little);

HWY_EXPORT(convert_counts);
HWY_EXPORT(shuffle_batches);
HWY_EXPORT(gather_planes);
HWY_EXPORT(fletcher_sums);

void store_counts(const double* values, std::size_t count, std::int64_t* out) {
  HWY_DYNAMIC_DISPATCH(convert_counts)(values, count, out);
}

unsigned shuffle_values(const void* values, std::size_t count, std::size_t width, bool to_counts,
                        std::uint8_t* planes) {
  if (width > 1) return HWY_DYNAMIC_DISPATCH(shuffle_batches)(values, count, width, to_counts, planes);
  std::copy_n(static_cast<const std::uint8_t*>(values), count, planes);
  return 1;
}

void unshuffle_planes(const std::uint8_t* planes, std::size_t stride, std::size_t count, std::size_t width,
                      std::uint8_t* values) {
  HWY_DYNAMIC_DISPATCH(gather_planes)(planes, stride, count, width, values);
}

std::uint32_t fletcher32(const std::uint8_t* bytes, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(fletcher_sums)(bytes, count);
}

}  // namespace clockrace
#endif
