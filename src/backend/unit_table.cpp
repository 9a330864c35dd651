#include "backend/unit_table.hpp"

#include <algorithm>
#include <array>

namespace mirrorflow {
namespace {

constexpr int block_inputs = 64;
constexpr int block_thetas = 240;

}  // namespace

UnitTable::UnitTable(const Unit& unit, std::span<const double> inputs, Points thetas, Kind kind,
                     std::size_t budget_bytes)
    : unit_(unit),
      inputs_(inputs),
      thetas_(std::move(thetas)),
      kind_(kind),
      components_(kind == values ? 1 : thetas_.dimension()),
      lines_(BrokenLineSums::serve(unit) ? std::make_optional<BrokenLineSums>(unit, inputs, thetas_)
                                         : std::nullopt),
      stored_(lines_ ? 0 : std::min(entries(), budget_bytes / sizeof(double))),
      scratch_(block_inputs * block_thetas * components_) {}

template <class Visit>
void UnitTable::for_each_block(Visit visit) {
  std::vector<double> thetas(thetas_.dimension() * block_thetas);
  std::array<double, block_thetas> unwanted{};
  const std::size_t size = unit_.inputs();
  const std::size_t outputs = unit_.outputs();
  std::size_t offset = 0;
  for (std::size_t first = 0; first < thetas_.size(); first += block_thetas) {
    const std::size_t n = std::min<std::size_t>(block_thetas, thetas_.size() - first);
    for (int d = 0; d < thetas_.dimension(); ++d)
      std::copy_n(thetas_.axis(d) + first, n, &thetas[d * n]);
    const std::size_t width = n * components_;
    for (std::size_t input = 0; input < input_count(); input += block_inputs) {
      const std::size_t m = std::min<std::size_t>(block_inputs, input_count() - input);
      const bool kept = offset + m * width <= stored_.size();
      const Rows<double> rows{kept ? stored_.data() + offset : scratch_.data(),
                              static_cast<std::ptrdiff_t>(width)};
      offset += m * width;
      for (std::size_t k = 0; k < m && !(kept && filled_); ++k) {
        const Vector row{rows[k], width};
        unit_.output((input + k) % outputs)
            .evaluate_many(inputs_.subspan((input + k) / outputs * size, size), n,
                           {thetas.data(), thetas_.dimension() * n},
                           kind_ == values ? row : Vector{unwanted.data(), n},
                           kind_ == values ? Vector{} : row);
      }
      visit(input, static_cast<int>(m), first, static_cast<int>(n), rows);
    }
  }
  filled_ = true;
}

std::vector<double> UnitTable::integrate(std::span<const double> weights) {
  const std::size_t sets = weights.size() / thetas_.size();
  std::vector<double> sums(sets * input_count());
  if (lines_) {
    for (std::size_t set = 0; set < sets; ++set)
      lines_->integrate(thetas_, &weights[set * thetas_.size()], sums.data() + set * input_count());
    return sums;
  }
  for_each_block([&](std::size_t input, int m, std::size_t first, int n, ConstRows rows) {
    for (std::size_t set = 0; set < sets; ++set) {
      add_product(m, n, rows, &weights[set * thetas_.size() + first],
                  &sums[set * input_count() + input]);
    }
  });
  return sums;
}

void UnitTable::mix(std::span<const double> matrix,
                    const std::function<void(ConstRows, int, std::size_t)>& take) {
  const auto inputs = static_cast<std::ptrdiff_t>(input_count());
  const int features = static_cast<int>(matrix.size() / inputs);
  DeviceArray storage(components_ * features * block_thetas);
  for_each_block([&](std::size_t input, int m, std::size_t first, int n, ConstRows rows) {
    for (int d = 0; d < components_; ++d) {
      const Rows<double> sums{storage.data() + d * features * block_thetas, block_thetas};
      constexpr int strip = 48;  // of the block, which stays in the first-level cache
      for (int i = 0; i < n; i += strip) {
        multiply(features, std::min(strip, n - i), m, {&matrix[input], inputs},
                 rows.from(0, d * n + i), sums.from(0, i),
                 input == 0 ? Write::replace : Write::add);
      }
      if (input + m == inputs) take(sums, n, d * thetas_.size() + first);
    }
  });
}

void UnitTable::copy_to(Rows<double> matrix) {
  for_each_block([&](std::size_t input, int m, std::size_t first, int n, ConstRows rows) {
    for (int k = 0; k < m; ++k) {
      for (int d = 0; d < components_; ++d)
        std::copy_n(rows[k] + d * n, n,
                    matrix[static_cast<std::ptrdiff_t>(input) + k] + d * thetas_.size() + first);
    }
  });
}

std::vector<double> UnitTable::combine(std::span<const double> coefficients, std::size_t sets) {
  std::vector<double> sums(sets * components_ * thetas_.size());
  if (lines_) {
    for (std::size_t set = 0; set < sets; ++set) {
      const double* amounts = coefficients.data() + set * input_count();
      double* out = sums.data() + set * components_ * thetas_.size();
      if (kind_ == values) lines_->combine_values(thetas_, amounts, out);
      if (kind_ == slopes) lines_->combine_slopes(thetas_, amounts, out);
    }
    return sums;
  }
  for_each_block([&](std::size_t input, int m, std::size_t first, int n, ConstRows rows) {
    for (std::size_t set = 0; set < sets; ++set) {
      for (int d = 0; d < components_; ++d) {
        add_transposed_product(m, n, rows.from(0, d * n),
                               &coefficients[set * input_count() + input],
                               &sums[(set * components_ + d) * thetas_.size() + first]);
      }
    }
  });
  return sums;
}

}  // namespace mirrorflow
