#include "backend/node_table.hpp"

#include <algorithm>
#include <cstring>

#include "core/dense.hpp"

namespace mirrorflow {

NodeTable::NodeTable(const UnitForm& form)
    : form_(form),
      weights_(static_cast<int>(form.inputs) + (form.bias ? 1 : 0)),
      activation_(unit_of({.inputs = 1, .activation = form.activation, .formula = form.formula})) {}

/// A row holds f for every example, and then f′.
void NodeTable::fill(const Node& node, std::byte* row) {
  std::array<double, Lattice::most_dimensions> weights{};
  for (int d = 0; d < weights_; ++d) weights[d] = node[d] * layout_.spacing[d];
  const std::span<double> z = std::span(scratch_).first(width_);
  const std::span<double> entries = std::span(scratch_).subspan(width_);
  multiply(1, width_, weights_, {weights.data(), 0}, {inputs_.data(), width_}, {z.data(), 0},
           Write::replace);
  const std::array one{1.0};
  activation_->evaluate_many(one, width_, z, entries.first(width_), entries.last(width_));
  if (layout_.single) {
    std::ranges::transform(entries, reinterpret_cast<float*>(row),
                           [](double entry) { return static_cast<float>(entry); });
  } else {
    std::memcpy(row, entries.data(), entries.size_bytes());
  }
}

void NodeTable::select(const Samples& examples, const Layout& layout, std::span<const Node> nodes) {
  if (storage_.size() == 0) storage_ = Buffer(most_bytes / sizeof(double));
  if (layout != layout_) {
    layout_ = layout;
    kept_.clear();
    width_ = padded(static_cast<int>(layout.count));
    scratch_.resize(3 * width_);
    inputs_.assign(weights_ * width_, 1);
    for (std::size_t q = 0; q < layout.count; ++q) {
      for (std::size_t d = 0; d < form_.inputs; ++d)
        inputs_[d * width_ + q] = examples.x(layout.first + q)[d];
    }
  }
  const std::size_t bytes = layout.row_bytes();
  if ((kept_.size() + nodes.size()) * bytes > most_bytes) kept_.clear();
  rows_.clear();
  for (const Node& node : nodes) {
    std::int64_t key = 0;
    for (const int index : node) key = key * 2 * farthest_node + index;
    std::byte* next = reinterpret_cast<std::byte*>(storage_.data()) + kept_.size() * bytes;
    const auto [place, is_new] = kept_.try_emplace(key, next);
    if (is_new) fill(node, next);
    rows_.push_back(place->second);
  }
}

std::vector<double> NodeTable::integrate(std::span<const double> masses) const {
  std::vector<double> sums(width_);
  add_node_rows({rows_, layout_.single, 0, width_}, masses.data(), sums.data());
  sums.resize(layout_.count);
  return sums;
}

std::vector<double> NodeTable::combine(std::span<const double> coefficients) const {
  std::vector<double> factors((weights_ + 1) * width_);
  for (int d = 0; d <= weights_; ++d) {
    for (std::size_t q = 0; q < coefficients.size(); ++q)
      factors[d * width_ + q] = coefficients[q] * (d < weights_ ? inputs_[d * width_ + q] : 1);
  }
  std::vector<double> sums(form_.parameters() * rows_.size());
  dot_node_rows({rows_, layout_.single, width_, width_}, weights_, factors.data(), sums.data());
  if (form_.amplitude) {
    dot_node_rows({rows_, layout_.single, 0, width_}, 1, &factors[weights_ * width_],
                  sums.data() + weights_ * rows_.size());
  }
  return sums;
}

}  // namespace mirrorflow
