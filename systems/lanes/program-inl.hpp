// The interpreter of lane programs. Each instruction works on K vectors, which pays for decoding it.
#if defined(CLOCKRACE_LANES_PROGRAM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLOCKRACE_LANES_PROGRAM_INL
#undef CLOCKRACE_LANES_PROGRAM_INL
#else
#define CLOCKRACE_LANES_PROGRAM_INL
#endif

#include <clockrace/components/lane_columns.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/simd/math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

// Where an instruction's rows are.
struct Operands {
  double* out;
  const double *a, *b, *c;
};

HWY_NOINLINE inline void operate_lane_by_lane(const LaneInstruction& instruction, Operands at, std::size_t width) {
  Node node{instruction.op};
  node.series = instruction.series;
  for (std::size_t i = 0; i < width; ++i) at.out[i] = operate(node, at.a[i], at.b[i], at.c[i]);
}

template <class D>
HWY_NOINLINE void operate_elementary(const LaneInstruction& instruction, Operands at, std::size_t width) {
  const D d;
  const auto each = [&](auto function) HWY_ATTR {
    for (std::size_t i = 0; i < width; i += hn::Lanes(d))
      hn::Store(function(hn::Load(d, at.a + i), hn::Load(d, at.b + i)), d, at.out + i);
  };
  switch (instruction.exact ? Op::constant : instruction.op) {
    case Op::exp: return each([&](auto a, auto) HWY_ATTR { return exp(d, a); });
    case Op::log: return each([&](auto a, auto) HWY_ATTR { return log(d, a); });
    case Op::sin: return each([&](auto a, auto) HWY_ATTR { return sin(d, a); });
    case Op::cos: return each([&](auto a, auto) HWY_ATTR { return cos(d, a); });
    case Op::power: return each([&](auto a, auto b) HWY_ATTR { return pow(d, a, b); });
    default: operate_lane_by_lane(instruction, at, width);
  }
}

// A long weighted sum stays in registers.
template <class D, std::size_t K>
HWY_INLINE void add_terms(const LaneInstruction& instruction, double* rows) {
  constexpr std::size_t lanes = hn::MaxLanes(D()), width = K * lanes;
  const D d;
  hn::Vec<D> sums[K];
#pragma GCC unroll 8
  for (std::size_t k = 0; k < K; ++k) sums[k] = hn::Load(d, rows + instruction.a * width + k * lanes);
  for (const auto& [row, weight] : instruction.terms) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < K; ++k)
      sums[k] = hn::Add(sums[k], hn::Mul(hn::Set(d, weight), hn::Load(d, rows + row * width + k * lanes)));
  }
#pragma GCC unroll 8
  for (std::size_t k = 0; k < K; ++k) hn::Store(sums[k], d, rows + instruction.out * width + k * lanes);
}

// The same meanings as operate().
template <class D, std::size_t K>
void run_program(const LaneProgram& program, double* rows) {
  constexpr std::size_t lanes = hn::MaxLanes(D()), width = K * lanes;
  const D d;
  const auto zero = hn::Zero(d), one = hn::Set(d, 1.0);
  for (const LaneInstruction& x : program) {
    const Operands at{rows + x.out * width, rows + x.a * width, rows + x.b * width, rows + x.c * width};
#define CLOCKRACE_EACH(expression)                                                                               \
  _Pragma("GCC unroll 8") for (std::size_t i = 0; i < width; i += lanes) {                                       \
    [[maybe_unused]] const auto a = hn::Load(d, at.a + i), b = hn::Load(d, at.b + i), c = hn::Load(d, at.c + i); \
    hn::Store(expression, d, at.out + i);                                                                        \
  }                                                                                                              \
  break
    switch (x.op) {
      case Op::load: CLOCKRACE_EACH(a);
      case Op::negate: CLOCKRACE_EACH(hn::Neg(a));
      case Op::abs: CLOCKRACE_EACH(hn::Abs(a));
      case Op::sqrt: CLOCKRACE_EACH(hn::Sqrt(a));
      // The portable target's own lose the sign of a zero.
      case Op::floor: CLOCKRACE_EACH(hn::CopySign(hn::Floor(a), a));
      case Op::ceil: CLOCKRACE_EACH(hn::CopySign(hn::Ceil(a), a));
      case Op::checked: CLOCKRACE_EACH(hn::IfThenElse(hn::Lt(a, zero), hn::Set(d, NAN), a));
      case Op::add:
        if (!x.terms.empty()) {
          add_terms<D, K>(x, rows);
          break;
        }
        CLOCKRACE_EACH(hn::Add(a, b));
      case Op::subtract: CLOCKRACE_EACH(hn::Sub(a, b));
      case Op::shortfall:
        CLOCKRACE_EACH(hn::IfThenZeroElse(
            hn::Lt(hn::Abs(hn::Sub(a, b)), hn::Mul(hn::Set(d, rounding_share), hn::Abs(a))), hn::Sub(a, b)));
      case Op::multiply: CLOCKRACE_EACH(hn::Mul(a, b));
      case Op::divide: CLOCKRACE_EACH(hn::Div(a, b));
      case Op::min: CLOCKRACE_EACH(hn::IfThenElse(hn::Or(hn::Lt(b, a), hn::IsNaN(b)), b, a));
      case Op::max: CLOCKRACE_EACH(hn::IfThenElse(hn::Or(hn::Gt(b, a), hn::IsNaN(b)), b, a));
      case Op::less: CLOCKRACE_EACH(hn::IfThenElseZero(hn::Lt(a, b), one));
      case Op::less_equal: CLOCKRACE_EACH(hn::IfThenElseZero(hn::Le(a, b), one));
      case Op::equal: CLOCKRACE_EACH(hn::IfThenElseZero(hn::Eq(a, b), one));
      case Op::not_equal: CLOCKRACE_EACH(hn::IfThenZeroElse(hn::Eq(a, b), one));
      case Op::both: CLOCKRACE_EACH(hn::IfThenZeroElse(hn::Or(hn::Eq(a, zero), hn::Eq(b, zero)), one));
      case Op::either: CLOCKRACE_EACH(hn::IfThenZeroElse(hn::And(hn::Eq(a, zero), hn::Eq(b, zero)), one));
      case Op::select: CLOCKRACE_EACH(hn::IfThenElse(hn::Eq(a, zero), c, b));
      default: operate_elementary<D>(x, at, width);
    }
#undef CLOCKRACE_EACH
  }
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
