#include "core/reduction.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {
namespace {

/// A message is the number of its sums, the number of its maxima, and then those. It is one item of
/// a type of its own, so that MPI does not cut it into segments.
void combine(void* from, void* into, int* /*items*/, MPI_Datatype* /*type*/) {
  const auto* theirs = static_cast<const double*>(from);
  auto* ours = static_cast<double*>(into);
  const std::size_t first_maximum = 2 + static_cast<std::size_t>(ours[0]);
  const std::size_t end = first_maximum + static_cast<std::size_t>(ours[1]);
  for (std::size_t k = 2; k < first_maximum; ++k) ours[k] += theirs[k];
  for (std::size_t k = first_maximum; k < end; ++k) ours[k] = std::max(ours[k], theirs[k]);
}

}  // namespace

void Reduction::run(const Communicator& ranks) {
  std::vector<double> message(2);
  for (const std::span<double> part : sums_)
    message.insert(message.end(), part.begin(), part.end());
  message[0] = static_cast<double>(message.size() - 2);
  for (const std::span<double> part : maxima_) {
    for (const double value : part) message.push_back(std::isnan(value) ? HUGE_VAL : value);
  }
  message[1] = static_cast<double>(message.size() - 2) - message[0];

  ++ranks.traffic().reductions;
  ranks.traffic().reduced_bytes += static_cast<long>(sizeof(double) * message.size());
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op operation = MPI_OP_NULL;
  MPI_Type_contiguous(static_cast<int>(message.size()), MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  MPI_Op_create(combine, 1, &operation);
  MPI_Allreduce(MPI_IN_PLACE, message.data(), 1, type, operation, ranks.handle());
  MPI_Op_free(&operation);
  MPI_Type_free(&type);

  const double* next = message.data() + 2;
  for (const auto* parts : {&sums_, &maxima_}) {
    for (const std::span<double> part : *parts) {
      std::copy_n(next, part.size(), part.begin());
      next += part.size();
    }
  }
}

std::size_t Poll::add(std::function<bool()> question) {
  questions_.push_back(std::move(question));
  answers_.push_back(0);
  return questions_.size() - 1;
}

void Poll::join(Reduction& reduction) {
  for (std::size_t k = 0; k < questions_.size(); ++k) answers_[k] = questions_[k]() ? 1 : 0;
  reduction.max(answers_);
  joined_ = true;
}

void Poll::settle(const Communicator& ranks) {
  if (!joined_) {
    Reduction reduction;
    join(reduction);
    reduction.run(ranks);
  }
  joined_ = false;
}

}  // namespace mirrorflow
