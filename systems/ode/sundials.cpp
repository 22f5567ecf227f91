#include <clockrace/systems/ode/sundials.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace::ode {
namespace {

// The result may be one of the operands.
template <class Operation>
void fill(N_Vector result, Operation operation) {
  const std::span<double> z = values_of(result);
  for (std::size_t k = 0; k < z.size(); ++k) z[k] = operation(k);
}

void linear_sum(double a, N_Vector x, double b, N_Vector y, N_Vector z) {
  fill(z, [=, x = NV_DATA_S(x), y = NV_DATA_S(y)](std::size_t k) { return a * x[k] + b * y[k]; });
}

void scale(double c, N_Vector x, N_Vector z) {
  fill(z, [=, x = NV_DATA_S(x)](std::size_t k) { return c * x[k]; });
}

void constant(double c, N_Vector z) { std::ranges::fill(values_of(z), c); }

void product(N_Vector x, N_Vector y, N_Vector z) {
  fill(z, [x = NV_DATA_S(x), y = NV_DATA_S(y)](std::size_t k) { return x[k] * y[k]; });
}

void quotient(N_Vector x, N_Vector y, N_Vector z) {
  fill(z, [x = NV_DATA_S(x), y = NV_DATA_S(y)](std::size_t k) { return x[k] / y[k]; });
}

double dot_product(N_Vector x, N_Vector y) {
  const std::span<const double> a = values_of(x), b = values_of(y);
  double sum = 0;
  for (std::size_t k = 0; k < a.size(); ++k) sum += a[k] * b[k];
  return sum;
}

double weighted_maximum(N_Vector x, N_Vector weights) {
  const std::span<const double> a = values_of(x), w = values_of(weights);
  double most = 0, sum = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const double size = std::abs(a[k] * w[k]);
    most = std::max(most, size);
    sum += size;
  }
  return std::isnan(sum) ? HUGE_VAL : most;
}

}  // namespace

Owned<SUNContext> make_context() {
  SUNContext context = nullptr;
  SUNContext_Create({}, &context);
  return own(context, [](SUNContext old) { SUNContext_Free(&old); });
}

Owned<N_Vector> make_vector(int size, SUNContext context) {
  Owned<N_Vector> vector = own(N_VNew_Serial(size, context), N_VDestroy);
  vector->ops->nvlinearsum = linear_sum;
  vector->ops->nvscale = scale;
  vector->ops->nvconst = constant;
  vector->ops->nvprod = product;
  vector->ops->nvdiv = quotient;
  vector->ops->nvdotprod = dot_product;
  vector->ops->nvwrmsnorm = weighted_maximum;
  return vector;
}

}  // namespace clockrace::ode
