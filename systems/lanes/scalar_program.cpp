#include <clockrace/systems/lanes/scalar_program.hpp>

#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/lanes/kernels.hpp>

namespace clockrace {

ScalarProgram::ScalarProgram(const LaneProgram& program, bool as_lanes) {
  for (const LaneInstruction& x : program) {
    const bool is_sum = !x.terms.empty();
    const Run* last = runs_.empty() ? nullptr : &runs_.back();
    if (!last || last->node.op != x.op || last->node.series != x.series || last->of_sums != is_sum) {
      runs_.push_back({{x.op}, is_sum, 0});
      runs_.back().node.series = x.series;
    }
    if (as_lanes && has_vector_form(x.op)) {
      runs_.back().for_kernels.push_back(x);
      continue;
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
    if (!run.for_kernels.empty()) {
      lane_kernels(1).run(run.for_kernels, rows);
      continue;
    }
    if (run.of_sums) {
      each([&](const Operands& x) {
        double sum = rows[x.a];
        for (Row k = x.b; k < x.c; ++k) sum += terms_[k].second * rows[terms_[k].first];
        return sum;
      });
      continue;
    }
    const auto each_of = [&]<Op op>() {
      each([&](const Operands& x) { return operate({op}, rows[x.a], rows[x.b], rows[x.c]); });
    };
    switch (run.node.op) {
      case Op::load: each([&](const Operands& x) { return rows[x.a]; }); break;
      case Op::sqrt: each_of.operator()<Op::sqrt>(); break;
      case Op::add: each_of.operator()<Op::add>(); break;
      case Op::subtract: each_of.operator()<Op::subtract>(); break;
      case Op::multiply: each_of.operator()<Op::multiply>(); break;
      case Op::divide: each_of.operator()<Op::divide>(); break;
      case Op::min: each_of.operator()<Op::min>(); break;
      case Op::max: each_of.operator()<Op::max>(); break;
      case Op::less: each_of.operator()<Op::less>(); break;
      case Op::select: each_of.operator()<Op::select>(); break;
      default: each([&](const Operands& x) { return operate(run.node, rows[x.a], rows[x.b], rows[x.c]); });
    }
  }
}

}  // namespace clockrace
