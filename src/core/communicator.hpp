#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace mirrorflow {

/// What one rank has received through a communicator and its copies.
struct Traffic {
  long reductions = 0;
  long reduced_bytes = 0;
  long messages = 0;
  long message_bytes = 0;
};

/// A group of ranks. Every function but the accessors must be called by all of them.
class Communicator {
 public:
  static Communicator world() { return Communicator(MPI_COMM_WORLD); }
  static Communicator self() { return Communicator(MPI_COMM_SELF); }

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  MPI_Comm handle() const { return handle_; }
  Traffic& traffic() const { return *traffic_; }

  void sum(std::span<double> values) const;
  double sum(double value) const;
  /// A NaN on any rank gives +∞.
  void max(std::span<double> values) const;
  double max(double value) const;
  bool any(bool flag) const { return max(flag ? 1.0 : 0.0) > 0; }
  /// The sum over the ranks that share this one's memory.
  double sum_on_node(double value) const;
  /// This rank's number among those, and their count.
  std::pair<int, int> place_on_node() const;

  /// Gives every rank the vector or string that rank `from` holds.
  template <class Container>
  void broadcast(Container& items, int from = 0) const {
    static_assert(std::is_trivially_copyable_v<typename Container::value_type>);
    std::size_t count = items.size();
    broadcast_bytes(&count, sizeof count, from);
    items.resize(count);
    broadcast_bytes(items.data(), count * sizeof(typename Container::value_type), from);
  }

  /// The text of the rank with the highest score, the lowest such rank winning a tie.
  std::string text_of_highest(double score, std::string text) const;

  /// Runs work that does not communicate. If it throws on any rank, all throw that error.
  void agree(const std::function<void()>& work) const;
  /// The same for work that the root does alone.
  void on_root(const std::function<void()>& work) const;

  /// This rank's part [first, last) of `count` items.
  std::pair<std::size_t, std::size_t> share(std::size_t count) const {
    return {count * rank_ / size_, count * (rank_ + 1) / size_};
  }

 private:
  explicit Communicator(MPI_Comm handle);
  void reduce(std::span<double> values, MPI_Op operation) const;
  void broadcast_bytes(void* bytes, std::size_t count, int from) const;

  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 1;
  std::shared_ptr<Traffic> traffic_ = std::make_shared<Traffic>();
};

}  // namespace mirrorflow
