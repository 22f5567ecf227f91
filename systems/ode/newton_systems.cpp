#include <clockrace/systems/ode/newton_systems.hpp>

#include <sunlinsol/sunlinsol_klu.h>
#include <sunlinsol/sunlinsol_spgmr.h>
#include <Eigen/IterativeLinearSolvers>

#include <utility>

namespace clockrace::ode {
namespace {

// A net's Jacobian has a strong diagonal and a nearly symmetric pattern, which suits AMD better than the default.
constexpr int amd_ordering = 0;
constexpr int krylov_dimension = 20;

struct Factoring {
  double operations = 0, entries = 0;
};

Factoring estimate_factoring(const SparseRows& pattern) {
  std::vector<int> offsets = pattern.offsets, columns = pattern.columns;
  klu_common settings;
  klu_defaults(&settings);
  settings.ordering = amd_ordering;
  const auto analysis = own(klu_analyze(pattern.size(), offsets.data(), columns.data(), &settings),
                            [&](klu_symbolic* old) { klu_free_symbolic(&old, &settings); });
  return {analysis->est_flops, analysis->lnz + analysis->unz + analysis->nzoff};
}

}  // namespace

struct NewtonSystems::Preconditioner {
  std::vector<double> entries;
  Eigen::IncompleteLUT<double> factors;
  bool ordered = false;
};

NewtonSystems::NewtonSystems(Equations& equations, N_Vector like, SUNContext context) : equations_(equations) {
  constexpr double most_slopes_for_a_factoring = 60;
  if (equations.has_jacobian()) {
    const SparseRows& pattern = equations.jacobian();
    const Factoring factoring = estimate_factoring(pattern);
    const auto entries = static_cast<sunindextype>(pattern.columns.size());
    if (factoring.operations < most_slopes_for_a_factoring * equations.slopes_cost()) {
      matrix_ = own(SUNSparseMatrix(pattern.size(), pattern.size(), entries, CSR_MAT, context), SUNMatDestroy);
      solver_ = own(SUNLinSol_KLU(like, matrix(), context), SUNLinSolFree);
      SUNLinSol_KLUSetOrdering(solver(), amd_ordering);
      factoring_cost_ = factoring.operations / 2 + 5 * factoring.entries;
      solving_cost_ = 1.5 * factoring.entries;
      return;
    }
    preconditioner_ = std::make_unique<Preconditioner>();
    preconditioner_->entries.resize(entries);
    preconditioner_->factors.setDroptol(1e-2);
    preconditioner_->factors.setFillfactor(2);
    factoring_cost_ = 50.0 * static_cast<double>(entries);
    solving_cost_ = 2.0 * static_cast<double>(entries);
  }
  const int side = preconditioner_ ? SUN_PREC_LEFT : SUN_PREC_NONE;
  solver_ = own(SUNLinSol_SPGMR(like, side, krylov_dimension, context), SUNLinSolFree);
}

NewtonSystems::~NewtonSystems() = default;

void NewtonSystems::write_entries(double gamma, double* entries) {
  const SparseRows& jacobian = equations_.jacobian();
  std::ranges::transform(jacobian.values, entries, [=](double entry) { return -gamma * entry; });
  for (const int place : jacobian.diagonal) entries[place] += 1;
}

bool NewtonSystems::set_up(double gamma, SUNMatrix matrix) {
  equations_.cost += factoring_cost_;
  const SparseRows& pattern = equations_.jacobian();
  if (matrix) {
    std::ranges::copy(pattern.offsets, SUNSparseMatrix_IndexPointers(matrix));
    std::ranges::copy(pattern.columns, SUNSparseMatrix_IndexValues(matrix));
    write_entries(gamma, SUNSparseMatrix_Data(matrix));
    return true;
  }
  auto& [entries, factors, ordered] = *preconditioner_;
  write_entries(gamma, entries.data());
  const Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>> whole(
      pattern.size(), pattern.size(), static_cast<Eigen::Index>(entries.size()), pattern.offsets.data(),
      pattern.columns.data(), entries.data());
  if (!std::exchange(ordered, true)) factors.analyzePattern(whole);
  factors.factorize(whole);
  return factors.info() == Eigen::Success;
}

void NewtonSystems::precondition(N_Vector b, N_Vector x) {
  equations_.cost += solving_cost_;
  const auto mapped = [](N_Vector vector) {
    return Eigen::Map<Eigen::VectorXd>(NV_DATA_S(vector), NV_LENGTH_S(vector));
  };
  mapped(x) = preconditioner_->factors.solve(mapped(b));
}

}  // namespace clockrace::ode
