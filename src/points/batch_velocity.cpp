#include "points/batch_velocity.hpp"

#include <algorithm>

#include "model/learning_rate.hpp"
#include "model/units.hpp"

namespace mirrorflow {

BatchVelocity::BatchVelocity(const Case& problem, const Training& training,
                             const Communicator& ranks)
    : problem_(problem),
      training_(training),
      ranks_(ranks),
      random_(training.seed, training.width),
      velocity_(problem, {.points = training.width,
                          .ranks = ranks,
                          .step = training.time_step() / training.batch}),
      schedule_(problem, training.time_step()),
      uniforms_(problem.model().data ? problem.model().data->uniforms() : 0) {}

void BatchVelocity::add(long update, double scale, const Points& thetas, Points& sums,
                        const std::function<void(const Samples&)>& observe) {
  add_sampled(update, scale, thetas, sums, observe);
  for (const auto& [time, share] : schedule_(update)) add_given(time, share * scale, thetas, sums);
}

void BatchVelocity::add_sampled(long update, double scale, const Points& thetas, Points& sums,
                                const std::function<void(const Samples&)>& observe) {
  const Model& model = problem_.model();
  const std::size_t width = training_.width;
  // Matrix products pay from a few examples on. An interaction has a partner for each example.
  const std::optional<UnitForm> form = model.data ? form_of(*model.unit) : std::nullopt;
  const bool together =
      form && !form->width && !model.energy.interaction && training_.batch * form->outputs >= 8;
  const int most = together ? 256 : 1;
  for (int first = 0; first < training_.batch; first += most) {
    const int count = std::min(most, training_.batch - first);
    if (model.data) draw_examples(update, first, count);
    if (model.energy.interaction) {
      const auto partner =
          static_cast<std::size_t>(random_(Stream::partner, update, first)[0] * width);
      draw_.partner = unit_of_all(thetas, std::min(partner, width - 1), width, ranks_);
    }
    velocity_.add_estimate(draw_, scale * count / training_.batch, thetas, sums);
    if (observe) observe(draw_.examples);
  }
}

void BatchVelocity::draw_examples(long update, int first, int count) {
  const DataSource& data = *problem_.model().data;
  const std::size_t inputs = data.inputs();
  const std::size_t outputs = data.outputs().size();
  Samples& examples = draw_.examples;
  std::vector<double>& xs = examples.coordinates.edit();
  examples.inputs = inputs;
  xs.resize(count * inputs);
  examples.labels.resize(count * outputs);
  examples.weights.assign(count, 1.0 / count);
  for (int k = 0; k < count; ++k) {
    random_.fill(Stream::example, update, first + k, uniforms_);
    data.draw(uniforms_, {&xs[k * inputs], inputs}, {&examples.labels[k * outputs], outputs});
  }
}

double BatchVelocity::learning_rate(long update) const {
  const auto& rate = problem_.times().learning_rate;
  if (!rate) return 1;
  const double step = training_.time_step();
  return std::max(rate->flow_time((update + 1) * step) - rate->flow_time(update * step), 0.0) /
         step;
}

double BatchVelocity::temperature(long update) {
  const Energy& energy = problem_.model().energy;
  if (!energy.temperature_schedule) return energy.temperature;
  double mean = 0;
  for (const auto& [time, share] : schedule_(update)) mean += share * energy.at(time).temperature;
  return mean;
}

std::vector<double> unit_of_all(const Points& thetas, std::size_t number, std::size_t width,
                                const Communicator& ranks) {
  const auto [first, last] = ranks.share(width);
  std::vector<double> theta(thetas.dimension());
  if (number >= first && number < last) thetas.load(number - first, theta);
  ranks.sum(theta);
  return theta;
}

}  // namespace mirrorflow
