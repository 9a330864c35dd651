// Where the time loop runs. The CUDA code is a library of its own, made of the folders named cuda.
// It is loaded on request, so that a run on the CPU needs none of NVIDIA's libraries.
#pragma once

#include <memory_resource>
#include <span>
#include <string>

namespace mirrorflow {

class Communicator;

enum class Device : int { cpu, cuda };

/// What the CUDA library does with the card as a whole.
struct Card {
  static constexpr const char* symbol = "mirrorflow_card";
  /// Takes the card for one of the ranks of a node. Throws InputError if there is none.
  void (*open)(int place, int ranks);
  /// What is free on it, divided among the ranks that share it.
  double (*bytes_for_rank)();
  /// Managed memory, whose pages move to the side that touches them. The host may touch them only
  /// after `wait`.
  std::pmr::memory_resource* memory;
  /// The host's own memory, which kernels can reach.
  std::pmr::memory_resource* pinned;
  /// Returns when all the kernels have ended. Throws RunError if one has failed.
  void (*wait)();
  // These two wait too. Either side of a copy may be the host's.
  void (*copy)(std::span<const double> from, double* to);
  void (*set_to_zero)(std::span<double> numbers);
};

/// Throws InputError if the CUDA library cannot be loaded.
const void* cuda_symbol(const char* name);

/// A table of functions, such as `Card`, that the CUDA library defines under the name `symbol`.
template <class Table>
const Table& cuda_part() {
  static const auto* const table = static_cast<const Table*>(cuda_symbol(Table::symbol));
  return *table;
}

/// Readies "cpu" or "cuda". All ranks call it, and all throw InputError if any has no such device.
Device open_device(const std::string& name, const Communicator& ranks);

/// Throws InputError, on all ranks, unless the `mine` bytes that each needs for a `setting` fit on
/// its card.
void require_card_memory(double mine, const std::string& setting, const Communicator& ranks);

/// For arrays that both the host and the device use.
inline std::pmr::memory_resource* memory_of(Device device) {
  return device == Device::cuda ? cuda_part<Card>().memory : std::pmr::new_delete_resource();
}

/// Comes before the host reads or writes what the device may be working on.
inline void wait_for(Device device) {
  if (device == Device::cuda) cuda_part<Card>().wait();
}

}  // namespace mirrorflow
