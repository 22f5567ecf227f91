#include <clockrace/systems/lanes/scalar_program.hpp>

#include <clockrace/systems/expression/evaluate.hpp>

namespace clockrace {

ScalarProgram::ScalarProgram(const LaneProgram& program) {
  for (const LaneInstruction& x : program) {
    const bool is_sum = !x.terms.empty();
    const Run* last = runs_.empty() ? nullptr : &runs_.back();
    if (!last || last->node.op != x.op || last->node.series != x.series || last->of_sums != is_sum) {
      runs_.push_back({{x.op}, is_sum, 0});
      runs_.back().node.series = x.series;
    }
    ++runs_.back().count;
    const auto first_term = static_cast<Row>(terms_.size());
    terms_.insert(terms_.end(), x.terms.begin(), x.terms.end());
    operands_.push_back(is_sum ? Operands{x.out, x.a, first_term, static_cast<Row>(terms_.size())}
                               : Operands{x.out, x.a, x.b, x.c});
  }
}

void ScalarProgram::run(double* rows) const {
  const Operands* next = operands_.data();
  for (const Run& run : runs_) {
    const auto each = [&](auto value) {
      for (const Operands* end = next + run.count; next != end; ++next) rows[next->out] = value(*next);
    };
    if (run.of_sums) {
      each([&](const Operands& x) {
        double sum = rows[x.a];
        for (Row k = x.b; k < x.c; ++k) sum += terms_[k].second * rows[terms_[k].first];
        return sum;
      });
      continue;
    }
    switch (run.node.op) {
      case Op::load: each([&](const Operands& x) { return rows[x.a]; }); break;
      case Op::add: each([&](const Operands& x) { return rows[x.a] + rows[x.b]; }); break;
      case Op::subtract: each([&](const Operands& x) { return rows[x.a] - rows[x.b]; }); break;
      case Op::multiply: each([&](const Operands& x) { return rows[x.a] * rows[x.b]; }); break;
      case Op::divide: each([&](const Operands& x) { return rows[x.a] / rows[x.b]; }); break;
      default: each([&](const Operands& x) { return operate(run.node, rows[x.a], rows[x.b], rows[x.c]); });
    }
  }
}

}  // namespace clockrace
