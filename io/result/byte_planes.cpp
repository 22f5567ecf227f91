#include <clockrace/io/result/byte_planes.hpp>

#include <clockrace/systems/simd/targets.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/io/result/byte_planes.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Copies or converts values to `words`, and returns the union of their bits.
HWY_INLINE std::uint64_t load_words(const double* values, std::size_t count, bool to_counts, std::uint64_t* words) {
  const hn::ScalableTag<double> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  auto seen = hn::Zero(du);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto x = hn::LoadU(d, values + i);
    auto word = hn::BitCast(du, x);
    if (to_counts) {
      const auto number = hn::IfThenElse(hn::Eq(x, x), x, hn::Set(d, -1));
      word = hn::BitCast(du, hn::ConvertTo(hn::RebindToSigned<decltype(d)>(), number));
    }
    seen = hn::Or(seen, word);
    hn::Store(word, du, words + i);
  }
  HWY_ALIGN std::uint64_t lanes[hn::MaxLanes(du)];
  hn::Store(seen, du, lanes);
  std::uint64_t bits = 0;
  for (std::size_t lane = 0; lane < hn::Lanes(du); ++lane) bits |= lanes[lane];
  for (; i < count; ++i) {
    if (to_counts)
      words[i] = stored_count(values[i]);
    else
      std::memcpy(words + i, values + i, sizeof(double));
    bits |= words[i];
  }
  return bits;
}

HWY_INLINE void store_plane(const std::uint64_t* words, std::size_t count, int shift, std::uint8_t* plane) {
  const hn::ScalableTag<std::uint64_t> d;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    hn::StoreU(hn::TruncateTo(bytes, hn::ShiftRightSame(hn::Load(d, words + i), shift)), bytes, plane + i);
  for (; i < count; ++i) plane[i] = static_cast<std::uint8_t>(words[i] >> shift);
}

unsigned shuffle_batches(const double* values, std::size_t count, bool to_counts, std::uint8_t* planes,
                         std::size_t stride) {
  constexpr std::size_t batch = 1024;  // stays in the first-level cache while each plane is taken from it
  HWY_ALIGN std::uint64_t words[batch];
  unsigned used = 0;
  for (std::size_t first = 0; first < count; first += batch) {
    const std::size_t size = std::min(batch, count - first);
    const std::uint64_t bits = load_words(values + first, size, to_counts, words);
    for (int k = 0; k < 8; ++k) {
      if (!(used >> k & 1)) {
        if ((bits >> 8 * k & 0xFF) == 0) continue;
        std::memset(planes + k * stride, 0, first);
        used |= 1U << k;
      }
      store_plane(words, size, 8 * k, planes + k * stride + first);
    }
  }
  return used;
}

void gather_planes(const std::uint8_t* planes, std::size_t count, std::size_t width, std::uint8_t* values) {
  const hn::ScalableTag<std::uint64_t> d;
  const hn::Rebind<std::uint32_t, decltype(d)> halves;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  std::size_t i = 0;
  for (; width == 8 && i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    auto word = hn::Zero(d);
    for (std::size_t k = 8; k-- > 0;) {
      const auto byte = hn::PromoteTo(d, hn::PromoteTo(halves, hn::LoadU(bytes, planes + k * count + i)));
      word = hn::Or(hn::ShiftLeft<8>(word), byte);
    }
    hn::StoreU(word, d, reinterpret_cast<std::uint64_t*>(values) + i);
  }
  for (std::size_t k = 0; k < width; ++k)
    for (std::size_t rest = i; rest < count; ++rest) values[rest * width + k] = planes[k * count + rest];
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

HWY_EXPORT(shuffle_batches);
HWY_EXPORT(gather_planes);
HWY_EXPORT(fletcher_sums);

unsigned shuffle_words(const void* values, std::size_t count, bool to_counts, std::uint8_t* planes,
                       std::size_t stride) {
  return HWY_DYNAMIC_DISPATCH(shuffle_batches)(static_cast<const double*>(values), count, to_counts, planes, stride);
}

void unshuffle_planes(const std::uint8_t* planes, std::size_t count, std::size_t width, std::uint8_t* values) {
  HWY_DYNAMIC_DISPATCH(gather_planes)(planes, count, width, values);
}

std::uint32_t fletcher32(const std::uint8_t* bytes, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(fletcher_sums)(bytes, count);
}

}  // namespace clockrace
#endif
