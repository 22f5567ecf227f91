// Draws a Markovian arrival process by walking its phases.
#pragma once

#include <clockrace/components/law.hpp>
#include <clockrace/systems/variates.hpp>

namespace clockrace::matrix {

// Each phase has an alias table (Walker 1977) over where its next jump leads, and with which mark.
class Walk {
 public:
  Walk() = default;
  // D holds D0, D1, ..., with no negative entry off the diagonal of D0.
  explicit Walk(const std::vector<Matrix>& D);

  struct Gap {
    double time = 0;
    int mark = 0;
    // The phase in which it ends, and the one in which the next begins.
    std::size_t last_phase = 0, next_phase = 0;
  };
  Gap gap(std::size_t phase, Variates& variates) const;

  // Returns the phase after the last gap. `marks` may be empty.
  std::size_t gaps(std::size_t phase, Variates& variates, std::span<double> gaps, std::span<int> marks) const;

 private:
  // The high half is the mark, or 0 for a hidden jump. The low half is the next phase's row: where its cells start,
  // in bytes, so that one addition leads from a jump to the next one's loads.
  using Outcome = std::uint64_t;
  struct Cell {
    // A uniform variate's 52 bits choose the cell by their top, and the first outcome if they are below this.
    std::uint64_t threshold = 0;
    Outcome first = 0, second = 0;
    double mean_stay = 0;
  };
  struct Jump {
    double rate;
    std::size_t phase, mark;
  };

  std::uint32_t row_of(std::size_t phase) const {
    return static_cast<std::uint32_t>(phase * sizeof(Cell) << cell_bits_);
  }
  std::size_t phase_of(Outcome outcome) const {
    return static_cast<std::uint32_t>(outcome) / sizeof(Cell) >> cell_bits_;
  }
  // Jumps from a row, and adds the stay there to `time`.
  Outcome jump(std::uint32_t row, double uniform, double exponential, double& time) const;

  void add_phase(const std::vector<Jump>& jumps);
  template <bool marked>
  std::size_t bulk(std::size_t phase, Variates& variates, std::span<double> gaps, int* marks) const;

  // Each phase has 2^cell_bits_ cells.
  int cell_bits_ = 0;
  std::vector<Cell> cells_;
};

}  // namespace clockrace::matrix
