#include <clockrace/runtime/drivers/lanes/lone_choice.hpp>

#include <utility>

namespace clockrace {

void LoneChoice::review() {
  const double yield =
      static_cast<double>(std::exchange(steps_, 0)) / static_cast<double>(std::exchange(evaluations_, 0));
  if (!forecasts_) {
    // A cache yields more as it fills, so it gets the benefit of the doubt.
    forecasts_ = plan_.lone.forecasts && yield < std::max(1.5, forecast_yield_ / 2);
    if (forecasts_) patience_ *= 2;
    reviews_to_wait_ = patience_;
    return;
  }
  forecast_yield_ = yield / (1 + rehearsals_);
  const double share = yield / static_cast<double>(lanes_);
  if (share > 0.85 && rehearsals_ > 0) {
    rehearsals_ = 0;
  } else if (share > 0.7 && rehearsals_ == 0 && lanes_ < plan_.lanes) {
    lanes_ *= 2;
  } else if (share < 0.4 && lanes_ > 8) {
    lanes_ /= 2;
  } else if (share < 0.4) {
    rehearsals_ = 1;
  }
  if (reviews_to_wait_ > 0) --reviews_to_wait_;
  forecasts_ = !plan_.lone.recalls || reviews_to_wait_ > 0 || forecast_yield_ > 6;
}

}  // namespace clockrace
