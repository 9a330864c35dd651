#include "core/communicator.hpp"

#include <cmath>
#include <limits>

#include "core/events.hpp"
#include "core/failure.hpp"

namespace mirrorflow {

Communicator::Communicator(MPI_Comm handle) : handle_(handle) {
  MPI_Comm_rank(handle_, &rank_);
  MPI_Comm_size(handle_, &size_);
}

void Communicator::reduce(std::span<double> values, MPI_Op operation) const {
  ++traffic_->reductions;
  traffic_->reduced_bytes += static_cast<long>(values.size_bytes());
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, operation,
                handle_);
}

void Communicator::sum(std::span<double> values) const { reduce(values, MPI_SUM); }

double Communicator::sum(double value) const {
  sum({&value, 1});
  return value;
}

void Communicator::max(std::span<double> values) const {
  for (double& value : values) {
    if (std::isnan(value)) value = std::numeric_limits<double>::infinity();
  }
  reduce(values, MPI_MAX);
}

double Communicator::max(double value) const {
  max({&value, 1});
  return value;
}

namespace {

/// The ranks that share this one's memory.
struct Node {
  explicit Node(const Communicator& ranks) {
    MPI_Comm_split_type(ranks.handle(), MPI_COMM_TYPE_SHARED, ranks.rank(), MPI_INFO_NULL, &handle);
  }
  ~Node() { MPI_Comm_free(&handle); }
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  MPI_Comm handle = MPI_COMM_NULL;
};

}  // namespace

double Communicator::sum_on_node(double value) const {
  const Node node(*this);
  return Communicator(node.handle).sum(value);
}

std::pair<int, int> Communicator::place_on_node() const {
  const Node node(*this);
  const Communicator neighbours(node.handle);
  return {neighbours.rank(), neighbours.size()};
}

void Communicator::broadcast_bytes(void* bytes, std::size_t count, int from) const {
  MPI_Bcast(bytes, static_cast<int>(count), MPI_BYTE, from, handle_);
}

std::string Communicator::text_of_highest(double score, std::string text) const {
  struct {
    double score;
    int rank;
  } best{score, rank_};
  MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, handle_);
  broadcast(text, best.rank);
  return text;
}

void Communicator::agree(const std::function<void()>& work) const {
  constexpr double failed = 1;
  constexpr double bad_input = 2;
  double outcome = 0;
  std::string cause;  // in CBOR, which unlike JSON's text takes any bytes in a file's name
  try {
    work();
  } catch (const std::exception& error) {
    outcome = dynamic_cast<const InputError*>(&error) != nullptr ? bad_input : failed;
    Json::to_cbor(json_of(cause_of(error)), cause);
  }
  const double worst = max(outcome);
  if (worst == 0) return;
  const Diagnostic agreed = diagnostic_from(Json::from_cbor(text_of_highest(outcome, cause)));
  if (worst == bad_input) throw Refusal(agreed);
  throw Failure(agreed);
}

void Communicator::on_root(const std::function<void()>& work) const {
  agree([&] {
    if (is_root()) work();
  });
}

}  // namespace mirrorflow
