// The kinds of law in this folder.
#pragma once

#include <clockrace/systems/laws/kinds/beta.hpp>
#include <clockrace/systems/laws/kinds/empirical.hpp>
#include <clockrace/systems/laws/kinds/exponential.hpp>
#include <clockrace/systems/laws/kinds/fixed.hpp>
#include <clockrace/systems/laws/kinds/frechet.hpp>
#include <clockrace/systems/laws/kinds/gamma.hpp>
#include <clockrace/systems/laws/kinds/gompertz.hpp>
#include <clockrace/systems/laws/kinds/inverse_gaussian.hpp>
#include <clockrace/systems/laws/kinds/loglogistic.hpp>
#include <clockrace/systems/laws/kinds/lognormal.hpp>
#include <clockrace/systems/laws/kinds/loguniform.hpp>
#include <clockrace/systems/laws/kinds/never.hpp>
#include <clockrace/systems/laws/kinds/normal.hpp>
#include <clockrace/systems/laws/kinds/pareto.hpp>
#include <clockrace/systems/laws/kinds/piecewise.hpp>
#include <clockrace/systems/laws/kinds/rayleigh.hpp>
#include <clockrace/systems/laws/kinds/triangular.hpp>
#include <clockrace/systems/laws/kinds/uniform.hpp>
#include <clockrace/systems/laws/kinds/weibull.hpp>

namespace clockrace::kinds {

template <class... F>
struct List {};

// These and then `More`. Never comes first, as the default Law.
template <class... More>
using All = List<Never<double>, Fixed<double>, Exponential<double>, Gamma<double>, Erlang<double>, Weibull<double>,
                 Lognormal<double>, Normal<double>, Uniform<double>, Loguniform<double>, Triangular<double>,
                 Beta<double>, Pareto<double>, Loglogistic<double>, Gompertz<double>, InverseGaussian<double>,
                 Frechet<double>, Rayleigh<double>, Empirical, Piecewise, More...>;

}  // namespace clockrace::kinds
