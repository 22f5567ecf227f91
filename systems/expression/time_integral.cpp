#include <clockrace/systems/expression/time_integral.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/components/net.hpp>
#include <clockrace/systems/expression/time_survey.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

// The rules of Kronrod and Gauss at the survey's points, for a piece of width 1.
constexpr std::array kronrod_weights{0.052328113013233635, 0.13424404493416672, 0.20069870738798111,
                                     0.22545826932923707,  0.20069870738798111, 0.13424404493416672,
                                     0.052328113013233635};
constexpr std::array gauss_weights{0.0, 5.0 / 18, 0.0, 8.0 / 18, 0.0, 5.0 / 18, 0.0};

constexpr double accuracy = 1e-10;

struct Piece {
  double from, to;
  double area = 0;
  double size = 0;    // the area under the magnitude
  double error = 0;   // of the Gauss rule; that of the Kronrod rule, which gives the area, is far less
  double hidden = 0;  // the most area that the samples may have missed

  bool narrower_than(double share_of_time) const { return to - from < share_of_time * to; }
};

Piece quadrature(double from, double to, const Samples& samples) {
  // Heights are taken from the middle one, so that a constant has an exact area.
  const double width = to - from, base = samples.at[samples.at.size() / 2];
  double kronrod = 0, gauss = 0, magnitude = 0;
  for (std::size_t k = 0; k < samples.at.size(); ++k) {
    kronrod += kronrod_weights[k] * (samples.at[k] - base);
    gauss += gauss_weights[k] * (samples.at[k] - base);
    magnitude += kronrod_weights[k] * std::abs(samples.at[k]);
  }
  return {
      from, to, (base + kronrod) * width, magnitude * width, std::abs(kronrod - gauss) * width, samples.doubt * width};
}

// One integral, by bisection.
class Bisection {
 public:
  Bisection(const TimeSurvey& survey, double from, double to, State state, std::size_t row)
      : survey_(survey), from_(from), to_(to), state_(state), row_(row) {}

  double area() { return refined(measure(from_, to_), 0, 0); }

 private:
  Piece measure(double from, double to) {
    poll_interrupt(pieces_++);
    Samples samples = survey_.over(from, to, state_, row_);
    const auto is_fault = [](double value) { return !std::isfinite(value); };
    if (const auto faults = std::count_if(samples.at.begin(), samples.at.end(), is_fault); faults > 0) {
      // A single point, such as a pole or 0 / 0, has no area. Several samples fall on one only in a tiny piece.
      if (faults > 1 && !Piece{from, to}.narrower_than(1e-14)) {
        Piece piece{from, to};
        for (const double value : samples.at) piece.area += value;
        return piece;
      }
      std::replace_if(samples.at.begin(), samples.at.end(), is_fault, 0.0);
      samples.doubt = infinity;
    }
    const Piece piece = quadrature(from, to, samples);
    tolerance_ = std::max(tolerance_, accuracy * (piece.size - piece.hidden));
    return piece;
  }

  // Next to a pole there is no bound, and the search ends where the area seen has become negligible.
  bool hides_area(const Piece& piece, int depth) const {
    constexpr int pole_depth = 50;
    if (piece.hidden == infinity && depth >= pole_depth) return piece.size >= tolerance_;
    return piece.hidden > tolerance_;
  }

  // What a pole adds: 0 if its area is finite. It is infinite if an octave of distances close to the pole holds as much
  // as one further off. Halving alone would not show that, since the time runs out of digits.
  double divergence(double pole) {
    constexpr double close = 1e-11, further = 1e-8, margin = 0.98;
    double total = 0;
    for (const double side : {-pole, pole}) {
      const auto octave = [&](double distance) {
        const double inner = pole + side * distance, outer = pole + 2 * side * distance;
        return measure(std::min(inner, outer), std::max(inner, outer)).area;
      };
      if (const double reach = pole + 2 * side * further; reach < from_ || reach > to_) continue;
      const double near = octave(close);
      if (std::abs(near) > std::max(margin * std::abs(octave(further)), tolerance_)) total += near * infinity;
    }
    return total;
  }

  // A real step is cornered between wide pieces. Where rounding alone decides a condition, as in 0.1 * t * 3 > 0.3 * t,
  // the search finds only tiny ones, without end.
  bool chases_rounding(int depth) const {
    constexpr int most_tiny_pieces = 256, shallow_depth = 10;
    return tiny_pieces_ > most_tiny_pieces && depth >= shallow_depth;
  }

  // `smooth_depth` counts the halvings since a piece last hid area. Each gains 12 bits, so what a few leave is noise.
  double refined(const Piece& piece, int depth, int smooth_depth) {
    constexpr int deepest_smooth = 5;
    if (piece.hidden == infinity && piece.narrower_than(1e-14))
      if (const double pole = divergence(piece.to); pole != 0) return pole;
    const double middle = piece.from + (piece.to - piece.from) / 2;
    const bool hides = hides_area(piece, depth);
    const bool rough = piece.error > 100 * tolerance_ && smooth_depth < deepest_smooth;
    const bool splits = hides ? !chases_rounding(depth) : rough;
    if (!splits || middle <= piece.from || middle >= piece.to) {
      if (piece.narrower_than(1e-11)) {
        ++tiny_pieces_;
      } else if (!hides) {
        tiny_pieces_ = 0;
      }
      return piece.area;
    }
    // The half that may hold more goes first, since the area found there loosens the tolerance for the other.
    Piece first = measure(piece.from, middle), second = measure(middle, piece.to);
    if (second.size + second.hidden > first.size + first.hidden) std::swap(first, second);
    const int next_smooth_depth = hides ? 0 : smooth_depth + 1;
    const double area = refined(first, depth + 1, next_smooth_depth);
    return std::isfinite(area) ? area + refined(second, depth + 1, next_smooth_depth) : area;
  }

  const TimeSurvey& survey_;
  double from_, to_;
  State state_;
  std::size_t row_;
  double tolerance_ = 0;  // the error allowed to each piece; it grows with the largest sure area
  std::size_t pieces_ = 0;
  int tiny_pieces_ = 0;  // in a row
};

}  // namespace

TimeIntegral::TimeIntegral(const Formula& integrand) : survey_(std::make_shared<const TimeSurvey>(integrand)) {}

double TimeIntegral::over(double from, double to, State state, std::size_t row) const {
  return from < to ? Bisection(*survey_, from, to, state, row).area() : 0;
}

}  // namespace clockrace
