#include "core/array_sums.hpp"

#include <algorithm>

#include "core/array_passes.hpp"

namespace mirrorflow {
namespace {

template <int n>
void combine(std::span<const ScaledArray> terms, std::span<double> sums, Device device) {
  passes::Combination<n> all{};
  std::ranges::transform(terms, all.factors, &ScaledArray::factor);
  std::ranges::transform(terms, all.entries, &ScaledArray::entries);
  for_all<passes::combine<n>>({device, sums.size()}, all, sums);
}

}  // namespace

void combine_arrays(std::span<const ScaledArray> terms, std::span<double> sums, Device device) {
  static constexpr std::array by_count{combine<1>, combine<2>, combine<3>, combine<4>,
                                       combine<5>, combine<6>, combine<7>};
  by_count.at(terms.size() - 1)(terms, sums, device);
}

void add_multiple(double factor, const Points& points, Points& sums) {
  combine<2>({{{1, sums.coordinates.data()}, {factor, points.coordinates.data()}}},
             {sums.coordinates.data(), points.coordinates.size()}, sums.device());
}

void fill_array(double value, DeviceArray& array) {
  for_all<passes::fill>(entries_of(array), value, array);
}

double dot_product(const DeviceArray& first, const DeviceArray& second) {
  return for_all<passes::product>(entries_of(first), first, second)[0];
}

DeviceArray dot_products(const Points& first, const Points& second) {
  DeviceArray sums(first.size(), first.device());
  for_all<passes::add_dots>(axes_in_turn(first), 1, first,
                            passes::Coefficients{second.coordinates.data(), false}, sums);
  return sums;
}

double largest_size(const DeviceArray& array) {
  return std::max(for_all<passes::size_of>(entries_of(array), array)[0], 0.0);
}

bool all_finite(const DeviceArray& array) {
  return for_all<passes::powers>(entries_of(array), array, array, 0)[0] == 0;
}

std::vector<double> weighted_powers(std::span<const double> masses, const Points& points) {
  return for_all<passes::powers>(axes_of(points), masses, points, 1);
}

}  // namespace mirrorflow
