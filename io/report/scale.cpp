#include <clockrace/io/report/scale.hpp>

#include <clockrace/runtime/model/dates.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

namespace clockrace {

void Extent::add(const std::vector<double>& values) {
  for (const double value : values) {
    if (!(std::abs(value) < 1e300)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
}

std::string tick_label(double value, int digits) {
  const double size = std::abs(value);
  if (size == 0) return "0";
  if (size >= 1e-3 && size < 1e6)
    return fmt::format("{:.{}g}", value, std::max(digits, static_cast<int>(std::log10(size)) + 1));
  std::string text = fmt::format("{:.{}e}", value, digits - 1);
  const std::size_t e = text.find('e');
  std::string mantissa = text.substr(0, e);
  while (mantissa.find('.') != std::string::npos && (mantissa.back() == '0' || mantissa.back() == '.'))
    mantissa.pop_back();
  return fmt::format("{}e{}", mantissa, std::stoi(text.substr(e + 1)));
}

Scale::Scale(Extent extent, double from, double to, bool logarithmic, bool round_ends)
    : from_(from), to_(to), logarithmic_(logarithmic) {
  if (extent.low > extent.high) extent = {logarithmic ? 1.0 : 0.0, 1};
  low_ = warped(extent.low);
  high_ = warped(extent.high);
  if (high_ - low_ <= 1e-9 * std::abs(high_) + 1e-290) {
    const double room = std::abs(high_) < 1e-280 ? 1 : std::abs(high_) / 10;
    low_ -= low_ == 0 ? 0 : room;
    high_ += room;
  }
  const double rough = (high_ - low_) / std::max(std::abs(to - from) / 36, 2.0),
               power = std::pow(10, std::floor(std::log10(rough)));
  step_ = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
  if (logarithmic) step_ = std::ceil(step_);
  if (!round_ends) return;
  low_ = std::floor(low_ / step_ + 1e-9) * step_;
  high_ = std::ceil(high_ / step_ - 1e-9) * step_;
}

Ticks Scale::ticks() const {
  const double largest = std::max(std::abs(low_), std::abs(high_));
  const int digits =
      logarithmic_ ? 1
                   : std::max(1, 1 + static_cast<int>(std::floor(std::log10(largest)) - std::floor(std::log10(step_))));
  Ticks all;
  for (auto i = std::llround(std::ceil(low_ / step_ - 1e-9)); static_cast<double>(i) <= high_ / step_ + 1e-9; ++i) {
    const double place = static_cast<double>(i) * step_, value = logarithmic_ ? std::pow(10, place) : place;
    all.emplace_back((*this)(value), tick_label(value, digits));
  }
  return all;
}

Ticks Scale::date_ticks(double start) const {
  namespace chrono = std::chrono;
  constexpr double label_pixels = 76, days_in_month = 30.4, longest_span = 3e5;
  const double first = start + low_, last = start + high_, gap = (last - first) * label_pixels / std::abs(to_ - from_);
  if (high_ > longest_span || gap < 1e-3) return ticks();
  Ticks all;
  for (const double step : {1.0 / 24, 0.125, 0.25, 0.5, 1.0, 2.0, 3.0, 7.0, 14.0}) {
    if (step < gap) continue;
    const double origin = std::floor(start);
    for (double k = std::ceil((first - origin) / step); origin + k * step <= last; ++k) {
      const std::string text = date_text(origin + k * step);
      const std::size_t space = text.find(' ');
      all.emplace_back((*this)(origin + k * step - start), space == text.npos ? text : text.substr(space + 1, 5));
    }
    return all;
  }
  int months = 12 * static_cast<int>(std::ceil(gap / days_in_month / 12));
  for (const int some : {6, 3, 2, 1})
    if (some * days_in_month * 1.25 >= gap) months = some;
  const chrono::year year = chrono::year_month_day(chrono::sys_days(chrono::days(std::lround(first)))).year();
  for (chrono::year_month month = year / 1;; month += chrono::months(months)) {
    const auto date = static_cast<double>(chrono::sys_days(month / 1).time_since_epoch().count());
    if (date > last) return all;
    if (date >= first) all.emplace_back((*this)(date - start), date_text(date).substr(0, months < 12 ? 7 : 4));
  }
}

}  // namespace clockrace
