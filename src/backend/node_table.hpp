#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "backend/lattice_kernels.hpp"
#include "core/buffer.hpp"
#include "model/data.hpp"
#include "model/units.hpp"

namespace mirrorflow {

/// f(w·x + b) and f′ for some examples, at nodes of a lattice of the weights. The nodes do not
/// move, so a row is computed when its node is first used, and kept while there is room. No result
/// depends on what was kept.
class NodeTable {
 public:
  using Node = std::array<int, Lattice::most_dimensions>;  ///< in spacings from the origin

  static constexpr std::size_t most_bytes = 128 << 20;
  static constexpr int farthest_node = 1 << 20;

  struct Layout {
    std::array<double, Lattice::most_dimensions> spacing{};
    std::size_t first = 0;  ///< of the examples
    std::size_t count = 0;
    bool single = false;  ///< whether single precision will do

    std::size_t row_bytes() const { return (single ? 8 : 16) * padded(static_cast<int>(count)); }
    bool operator==(const Layout&) const = default;
  };

  explicit NodeTable(const UnitForm& form);

  /// The nodes of the following products, whose rows must fit. The examples are always the same.
  void select(const Samples& examples, const Layout& layout, std::span<const Node> nodes);
  /// Σ mass · f over the nodes, for each example of the layout.
  std::vector<double> integrate(std::span<const double> masses) const;
  /// Σ c f′ x over those examples at each node, for each weight in turn, and then Σ c f if the unit
  /// has an amplitude.
  std::vector<double> combine(std::span<const double> coefficients) const;

 private:
  void fill(const Node& node, std::byte* row);

  UnitForm form_;
  int weights_;
  std::shared_ptr<const Unit> activation_;  // f(θ x), to be used at x = 1
  Layout layout_;
  int width_ = 0;
  std::vector<double> inputs_;  // weight by weight, with a 1 for the bias
  std::vector<double> scratch_;
  Buffer storage_;
  std::unordered_map<std::int64_t, const std::byte*> kept_;
  std::vector<const std::byte*> rows_;
};

}  // namespace mirrorflow
