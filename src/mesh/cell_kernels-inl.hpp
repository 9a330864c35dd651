// Included once for each target.
#include "mesh/cell_kernels.hpp"
#include "mesh/point_masses-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

template <int count>
void combine_some(const Block& cells, View<double> out, const ScaledView* given) {
  std::array<ScaledView, count> terms{};
  std::copy_n(given, count, terms.begin());
  for_each_real(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left) {
    Real sum = all(0);
    for (int k = 0; k < count; ++k)
      sum = hn::MulAdd(all(terms[k].factor), load(terms[k].values, cell), sum);
    store(out, cell, left, sum);
  });
}

void combine(const Block& cells, View<double> out, const std::vector<ScaledView>& terms) {
  constexpr std::array by_count{combine_some<1>, combine_some<2>, combine_some<3>,
                                combine_some<4>, combine_some<5>, combine_some<6>};
  constexpr std::size_t most = by_count.size();
  by_count.at(std::min(terms.size(), most) - 1)(cells, out, terms.data());
  if (terms.size() <= most) return;
  std::vector<ScaledView> rest(terms.begin() + most - 1, terms.end());
  rest[0] = {1, out};
  combine(cells, out, rest);
}

void fill(const Block& cells, View<double> out, double value) {
  for_each_cell(cells, [=] MIRRORFLOW_BODY(const Index& cell) { out[cell] = value; });
}

void divide(const Block& cells, View<double> out, ConstView above, ConstView below) {
  for_each_real(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left) {
    store(out, cell, left, load(above, cell) / load(below, cell));
  });
}

std::array<double, 2> totals(const Block& cells, ConstView a) {
  return sum_over<2>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<2>& sums) {
    const Real value = within(left, load(a, cell));
    sums.add(0, value);
    sums.add(1, positive_part(hn::Neg(value)));
  });
}

std::array<double, 3> sizes(const Block& cells, ConstView a, ConstView b) {
  return sum_over<3>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<3>& sums) {
    const Real x = within(left, load(a, cell));
    const Real y = within(left, load(b, cell));
    sums.add(0, hn::Abs(x - y));
    sums.add(1, hn::Abs(x));
    sums.add(2, hn::Abs(y));
  });
}

double dot(const Block& cells, ConstView a, ConstView b) {
  return sum_over<1>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<1>& sums) {
    if (lanes > 1) prefetch(a.at(cell + along(1, 2)));
    sums.add(0, within(left, load(a, cell) * load(b, cell)));
  })[0];
}

std::array<double, 3> squares(const Block& cells, ConstView a, ConstView b) {
  return sum_over<3>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<3>& sums) {
    const Real x = within(left, load(a, cell));
    const Real y = within(left, load(b, cell));
    sums.add(0, (x - y) * (x - y));
    sums.add(1, x * x);
    sums.add(2, y * y);
  });
}

std::array<double, 9> power_sums(const Block& cells, ConstView masses, std::array<ConstView, 3> x) {
  return sum_over<9>(cells, [=] MIRRORFLOW_BODY(const Index& cell, int left, Sums<9>& sums) {
    unrolled<3>([&](auto d) MIRRORFLOW_INLINED {
      const Real first = within(left, load(masses, cell)) * load(x[d], cell);
      sums.add(d, first);
      for (int other = d; other < 3; ++other)
        sums.add(other == d ? 3 + d : 5 + d + other, first * load(x[other], cell));
    });
  });
}

void clear_outside(const Block& cells, Block inside, Index step, View<double> values) {
  for_each_cell(cells, [=] MIRRORFLOW_BODY(const Index& cell) {
    if (!inside.contains(cell) || !inside.contains(cell + step)) values[cell] = 0;
  });
}

void copy(const Stretch* list, int count, const double* from, double* to) {
  for_each_cell(Block::cube(1, count), [=] MIRRORFLOW_BODY(const Index& item) {
    const Stretch each = list[item[0]];
    for (std::size_t k = 0; k < each.count; ++k) to[each.to + k] = from[each.from + k];
  });
}

const CellKernels& cell_table() {
  static constexpr CellKernels table{combine,
                                     fill,
                                     divide,
                                     totals,
                                     sizes,
                                     dot,
                                     squares,
                                     power_sums,
                                     clear_outside,
                                     copy,
                                     add_curvature,
                                     correct_at_walls,
                                     correct_at_seams,
                                     borrow_from_neighbours,
                                     cut_off};
  return table;
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
