// How kernels see a table whose rows are K vectors wide.
#if defined(CLOCKRACE_LANES_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLOCKRACE_LANES_ROWS_INL
#undef CLOCKRACE_LANES_ROWS_INL
#else
#define CLOCKRACE_LANES_ROWS_INL
#endif

#include <clockrace/systems/lanes/kernels.hpp>
#include <clockrace/systems/simd/random-inl.hpp>

// A loop over the K vectors of a row, unrolled so that what it carries stays in registers.
#define CLOCKRACE_VECTORS _Pragma("GCC unroll 8") for (std::size_t k = 0; k < K; ++k)

// Brings the names of Rows into a class template that derives from it.
#define CLOCKRACE_USING_ROWS \
  using V = hn::Vec<D>;      \
  using Base = Rows<D, K>;   \
  using Base::lanes, Base::width, Base::d, Base::get, Base::put, Base::from_bits, Base::bits

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

template <class D>
HWY_INLINE LaneMask mask_bits(D d, hn::Mask<D> mask) {
  std::uint8_t bytes[8]{};
  hn::StoreMaskBits(d, mask, bytes);
  return bytes[0];
}

template <class D, std::size_t K>
struct Rows {
  static constexpr std::size_t lanes = hn::MaxLanes(D()), width = K * lanes;
  static constexpr D d{};

  static HWY_INLINE hn::Vec<D> get(const double* rows, std::size_t row, std::size_t k) {
    return hn::Load(d, rows + row * width + k * lanes);
  }
  static HWY_INLINE void put(hn::Vec<D> value, double* rows, std::size_t row, std::size_t k) {
    hn::Store(value, d, rows + row * width + k * lanes);
  }
  static HWY_INLINE hn::Vec<D> from_bits(std::uint64_t bits) {
    return hn::BitCast(d, hn::Set(hn::RebindToUnsigned<D>(), bits));
  }
  static HWY_INLINE LaneMask bits(hn::Mask<D> mask, std::size_t k) { return mask_bits(d, mask) << k * lanes; }
};

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
