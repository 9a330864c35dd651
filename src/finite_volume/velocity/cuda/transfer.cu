#include "finite_volume/velocity/cuda/transfer.cuh"

#include <climits>
#include <utility>

#include "mesh/cuda/lanes.cuh"

namespace mirrorflow::cuda {
namespace {

/// The targets along the directions below d, and the nodes along the others.
Block targets_below(const NodeGrid& grid, int d) {
  Block block;
  for (int a = 0; a < most_mesh_dimensions; ++a) {
    const NodeAxis& axis = grid.axes[a];
    const int first = axis.pieces.front().first;
    block = a < d
                ? block.with(a, first, axis.pieces.back().first + axis.pieces.back().count - first)
                : block.with(a, 0, static_cast<int>(axis.nodes.size()));
  }
  return block;
}

void multiply(int d, const Block& threads, const Pass::Group* groups, const double* weights,
              ConstView in, View<double> out) {
  const std::ptrdiff_t in_step = in.stride(d);
  const std::ptrdiff_t out_step = out.stride(d);
  cells::for_each_cell(threads, [=] __device__(const Index& thread) {
    const int number = d == 0 ? thread[0] : d == 1 ? thread[1] : thread[2];
    const Pass::Group group = groups[number];
    const double* from = in.at(thread) + (group.first_in - number) * in_step;
    const double* weight = weights + group.first_weight;
    double sums[nodes_per_piece]{};
#pragma unroll 4
    for (int k = 0; k < group.inputs; ++k, from += in_step, weight += nodes_per_piece) {
      for (int a = 0; a < nodes_per_piece; ++a) sums[a] = fma(weight[a], *from, sums[a]);
    }
    double* to = out.at(thread) + (group.first_out - number) * out_step;
    for (int a = 0; a < nodes_per_piece; ++a) {
      if (a < group.outputs) to[a * out_step] = sums[a];
    }
  });
}

template <class Kind, class Made>
std::unique_ptr<Kind> make(const NodeGrid& grid) {
  return std::make_unique<Made>(grid);
}

}  // namespace

void Pass::add(int first_in, int inputs, int first_out, int outputs,
               const std::function<double(int, int)>& weight) {
  for (int first = 0; first < outputs; first += nodes_per_piece) {
    const int end = std::min(first + nodes_per_piece, outputs);
    groups_.push_back({first_in, inputs, first_out + first, end - first, weights_.size()});
    for (int k = 0; k < inputs; ++k) {
      for (int a = first; a < first + nodes_per_piece; ++a)
        weights_.push_back(a < end ? weight(k, a) : 0);
    }
  }
}

void Pass::apply(int d, const Block& others, ConstView in, View<double> out) {
  if (groups_on_card_.empty()) {
    groups_on_card_.assign(groups_.begin(), groups_.end());
    weights_on_card_.assign(weights_.begin(), weights_.end());
  }
  multiply(d, others.with(d, 0, static_cast<int>(groups_.size())), groups_on_card_.data(),
           weights_on_card_.data(), in, out);
}

GridValues::GridValues(const Block& indices)
    : block(indices),
      storage(block.size() + std::size_t{nodes_per_piece} * block.count[0], Device::cuda),
      view(View<double>{storage.data(), block.count[0],
                        std::ptrdiff_t{block.count[0]} * block.count[1]}
               .from(Index{} - block.first)) {}

CardInterpolator::CardInterpolator(const NodeGrid& grid) : grid_(grid) {
  for (int d = 0; d < grid.dimension; ++d) {
    inputs_.emplace_back(targets_below(grid, d));
    for (const NodeAxis::Piece& piece : grid.axes[d].pieces) {
      passes_[d].add(
          piece.first_node, piece.nodes, piece.first, piece.count,
          [&](int node, int target) { return piece.by_target[target * piece.nodes + node]; });
    }
  }
}

ConstView CardInterpolator::bands() {
  if (unsent_ != nullptr) {
    check(cudaMemcpy(inputs_[0].storage.data(), std::exchange(unsent_, nullptr),
                     grid_.size() * sizeof(double), cudaMemcpyDefault));
    for (int d = 0; d + 1 < grid_.dimension; ++d)
      passes_[d].apply(d, inputs_[d].block, inputs_[d].view, inputs_[d + 1].view);
  }
  return inputs_.back().view;
}

View<double> CardInterpolator::at(const Block& /*tile*/, int /*before*/, int /*after*/) {
  if (out_.empty()) out_ = CellArray(grid_.cells, Device::cuda);
  const int last = grid_.dimension - 1;
  passes_[last].apply(last, inputs_[last].block, bands(), out_);
  return out_;
}

CardSpreader::CardSpreader(const NodeGrid& grid)
    : grid_(grid), masses_(grid.size(), pinned_memory()) {
  const int last = grid.dimension - 1;
  // A small plane needs many chunks to keep the card busy, and a solid needs none.
  const int height = grid.dimension < 3 ? std::clamp(grid.cells[last] / 64, 16, 128) : INT_MAX;
  int lines = 0;
  for (int d = 0; d <= last; ++d) {
    outputs_.emplace_back(targets_below(grid, d));
    for (const NodeAxis::Piece& piece : grid.axes[d].pieces) {
      const auto add = [&](Pass& pass, int first, int end, int first_out) {
        pass.add(first, end - first, first_out, piece.nodes, [&](int k, int node) {
          return piece.by_target[(first - piece.first + k) * piece.nodes + node];
        });
      };
      if (d < last) {
        add(passes_[d], piece.first, piece.first + piece.count, piece.first_node);
        continue;
      }
      const int count = (piece.count - 1) / height + 1;
      passes_[d].add(lines, count * piece.nodes, piece.first_node, piece.nodes,
                     [&](int line, int node) { return line % piece.nodes == node ? 1 : 0; });
      const auto cell = [&](long k) {
        return piece.first + static_cast<int>(k * piece.count / count);
      };
      for (int k = 0; k < count; ++k, lines += piece.nodes) {
        chunks_.push_back({cell(k), cell(k + 1), lines});
        add(passes_[d + 1], cell(k), cell(k + 1), lines);
      }
    }
  }
  outputs_.emplace_back(targets_below(grid, last).with(last, 0, lines));
}

void CardSpreader::add(const Block& /*tile*/, ConstView masses) {
  passes_[grid_.dimension].apply(grid_.dimension - 1, outputs_.back().block, masses, lines());
  add_lines();
}

void CardSpreader::add_lines() {
  for (int d = grid_.dimension - 1; d >= 0; --d)
    passes_[d].apply(d, outputs_[d].block, outputs_[d + 1].view, outputs_[d].view);
  check(cudaMemcpyAsync(masses_.data(), outputs_[0].view.first, masses_.size() * sizeof(double),
                        cudaMemcpyDefault));
}

std::span<const double> CardSpreader::finish() {
  wait();
  return masses_;
}

extern "C" const CardTransfer mirrorflow_transfer{make<Interpolator, CardInterpolator>,
                                                  make<Spreader, CardSpreader>};

}  // namespace mirrorflow::cuda
