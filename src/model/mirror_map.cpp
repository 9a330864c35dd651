#include "model/mirror_map.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/array_passes.hpp"
#include "core/array_sums.hpp"
#include "model/potential_passes.hpp"

namespace mirrorflow {
namespace {

/// From θ to ω, or `back`.
void map_on_card(const Potential& potential, bool back, const Points& from, Points& to) {
  for (const auto& [first, size, psi] : parts_of(potential, from.dimension())) {
    const PotentialForm form = form_of(*psi).value();
    const passes::Range all{Device::cuda, from.size(), size};
    if (form.kind >= PotentialKind::square) {
      for_all_on_card<passes::map_entry>({Device::cuda, size * from.size()}, form, back,
                                         from.axis(first), to.axis(first));
    } else if (form.kind != PotentialKind::quadratic) {
      for_all_on_card<passes::map_point>(points_of(from), form, back, size, from.axis(first),
                                         to.axis(first));
    } else {
      const DeviceArray matrix(
          {back ? form.inverse : form.matrix, static_cast<std::size_t>(size) * size}, Device::cuda);
      for_all_on_card<passes::fill>(all, 0, to.axis(first));
      for_all_on_card<passes::add_matrix_product>(all, back ? 1 / form.scale : form.scale, matrix,
                                                  size, from.axis(first), to.axis(first));
    }
  }
}

/// Zero unless ψ is homogeneous.
double degree_of(const PotentialForm& form) {
  if (form.kind == PotentialKind::power) return form.parameter;
  return form.kind == PotentialKind::quadratic || form.kind == PotentialKind::norm_squared ? 2 : 0;
}

}  // namespace

bool Interval::contains(ConstVector point) const {
  return std::ranges::all_of(point, [&](double x) { return contains(x); });
}

std::string Interval::describe(std::string_view name, std::size_t size) const {
  if (std::isinf(lower) && std::isinf(upper)) return fmt::format("every {}", name);
  const auto bounds = [&](const auto& index) {
    if (std::isinf(upper)) return fmt::format("{}{} > {}", name, index, lower);
    if (std::isinf(lower)) return fmt::format("{}{} < {}", name, index, upper);
    return fmt::format("{} < {}{} < {}", lower, name, index, upper);
  };
  if (size > 2) return bounds("_i") + " for every i";
  return size == 1 ? bounds(1) : bounds(1) + " and " + bounds(2);
}

std::optional<PotentialForm> form_of(const Potential& potential) {
  const auto* formed = dynamic_cast<const FormedPotential*>(&potential);
  return formed != nullptr ? formed->form() : std::nullopt;
}

Points inverse_curvatures_on_card(const PotentialForm& form, const Points& thetas) {
  Points diagonal = thetas.blank();
  for_all_on_card<passes::invert_curvature>(entries_of(thetas), form, thetas, diagonal);
  return diagonal;
}

Points slopes_of_power(double exponent, const Points& thetas, const Points& omegas) {
  Points slopes = thetas.blank();
  for_all<passes::slope_of_power>(entries_of(thetas), exponent, thetas, omegas, slopes);
  return slopes;
}

void find_thetas(const Potential& potential, const Points& omegas, Points& thetas) {
  thetas.make_like(omegas);
  if (omegas.device() == Device::cuda) return map_on_card(potential, true, omegas, thetas);
  potential.inverse_gradient_many(omegas.size(), omegas.coordinates, thetas.coordinates);
}

Points thetas_at(const Potential& potential, const Points& omegas) {
  Points thetas;
  find_thetas(potential, omegas, thetas);
  return thetas;
}

Points omegas_at(const Potential& potential, const Points& thetas) {
  Points omegas = thetas.blank();
  if (thetas.device() == Device::cuda) {
    map_on_card(potential, false, thetas, omegas);
  } else {
    potential.gradient_many(thetas.size(), thetas.coordinates, omegas.coordinates);
  }
  return omegas;
}

void mark_outside(const Potential& potential, const Points& omegas, Points& thetas) {
  if (omegas.device() == Device::cuda) {
    for (const auto& [first, size, psi] : parts_of(potential, omegas.dimension())) {
      for_all_on_card<passes::mark_outside>(points_of(omegas), form_of(*psi).value(), size,
                                            omegas.axis(first), thetas);
    }
    return;
  }
  std::vector<double> omega(omegas.dimension());
  for (std::size_t k = 0, count = omegas.size(); k < count; ++k) {
    omegas.load(k, omega);
    if (!potential.contains_mirror(omega)) thetas.coordinates[k] = NAN;
  }
}

void reflect_into_domain(const PotentialPart& part, bool in_theta, const Points& inside,
                         Points& points) {
  if (points.device() == Device::cuda) {
    Points places = inside.axes(part.first, part.size);
    for_all_on_card<passes::reflect_point>(points_of(points), form_of(*part.potential).value(),
                                           in_theta, part.size, points.axis(part.first), places);
    return;
  }
  const auto contains = [&](ConstVector x) {
    return in_theta ? part.potential->contains(x) : part.potential->contains_mirror(x);
  };
  std::vector<double> target(points.dimension());
  std::vector<double> place(points.dimension());
  const auto own = [&](Vector point) { return point.subspan(part.first, part.size); };
  for (std::size_t k = 0, count = points.size(); k < count; ++k) {
    points.load(k, target);
    if (contains(own(target))) continue;
    inside.load(k, place);
    passes::reflect(own(target), own(place), contains);
    points.store(k, target);
  }
}

double mean_potential(const Potential& potential, const Points& thetas,
                      std::span<const double> masses) {
  double sum = 0;
  const std::optional<PotentialForm> form = form_of(potential);
  if (form && form->kind == PotentialKind::square) {
    const std::vector<double> powers = weighted_powers(masses, thetas);
    for (std::size_t j = 1; j < powers.size(); j += 2) sum += powers[j];
    return form->scale * form->parameter * sum / 2;
  }
  // Euler's theorem for a homogeneous function: θ·∇ψ is ψ times its degree.
  if (const double degree = form ? degree_of(*form) : 0; degree > 0) {
    const Points products{dot_products(thetas, omegas_at(potential, thetas)), 1};
    return weighted_powers(masses, products)[0] / degree;
  }
  if (const auto parts = parts_of(potential, thetas.dimension()); parts.size() > 1) {
    for (const auto& [first, size, psi] : parts)
      sum += mean_potential(*psi, thetas.axes(first, size), masses);
    return sum;
  }
  if (thetas.device() == Device::cuda)
    return for_all_on_card<passes::weighted_value>(points_of(thetas), form.value(),
                                                   thetas.dimension(), masses, thetas);
  std::vector<double> theta(thetas.dimension());
  for (std::size_t k = 0; k < masses.size(); ++k) {
    thetas.load(k, theta);
    sum += masses[k] * potential.value(theta);
  }
  return sum;
}

}  // namespace mirrorflow
