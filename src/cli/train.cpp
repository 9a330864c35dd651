
#include "cli/command.hpp"
#include "core/limits.hpp"

namespace mirrorflow::cli {
namespace {

Optimizer read_optimizer(const Invocation& call) {
  if (!call.has("optimizer")) return Optimizer::mirror;
  const std::string name = call.text("optimizer");
  for (std::size_t k = 0; k < optimizer_names.size(); ++k) {
    if (folded(name) == folded(optimizer_names[k])) return static_cast<Optimizer>(k);
  }
  throw Refusal(Code::bad_option, "`--optimizer` must be one of {}, not \"{}\"",
                listed(optimizer_names), excerpt(name));
}

void read_constants(const Invocation& call, Training& training) {
  const auto read = [&](const char* option, bool applies, const char* rule, bool (*holds)(double),
                        double& value) {
    if (!applies && call.has(option)) {
      throw Refusal(Code::option_conflict, "`--{}` does not apply to `--optimizer {}`", option,
                    optimizer_names[static_cast<std::size_t>(training.optimizer)]);
    }
    value = call.real(option, rule, holds).value_or(value);
  };
  const auto fraction = [](double x) { return x >= 0 && x < 1; };
  const auto positive = [](double x) { return x > 0; };
  const Optimizer optimizer = training.optimizer;
  if (optimizer == Optimizer::natural_gradient) training.damping = 0.01;
  read("momentum", has_momentum(optimizer), "at least 0 and below 1", fraction, training.momentum);
  read("decay", has_decay(optimizer), "at least 0 and below 1", fraction, training.decay);
  read("damping", has_damping(optimizer), "a positive number", positive, training.damping);
}

void describe(po::options_description_easy_init add) {
  describe_one_training(add);
  describe_run(add);
}

bool execute(const Invocation& call) {
  const Training training = training_of(call);
  return execute_run(call, &training);
}

}  // namespace

void describe_training(po::options_description_easy_init add) {
  add("seed", takes("S"), "the (first) seed (default 0)");
  add("step", takes("TAU"), "an update takes the time TAU / width (default 1)");
  add("batch", takes("B"), "samples in each update (default 1)");
}

Training read_training(const Invocation& call) {
  Training training;
  training.seed = call.whole("seed", 0, limits::seed).value_or(training.seed);
  training.step = call.positive("step").value_or(training.step);
  training.batch = call.whole("batch", 1, limits::batch).value_or(training.batch);
  return training;
}

void describe_one_training(po::options_description_easy_init add) {
  add("width", takes("N"), "the number of units (default 1000)");
  describe_training(add);
  add("rows", takes("N"), "rows of history.csv beside those at the output times (default 100)");
  add("optimizer", takes("NAME"),
      (listed(optimizer_names) + ". The PDE is the limit of the first only, the default").c_str());
  add("momentum", takes("BETA"), "for heavy-ball, nesterov and adam (default 0.9)");
  add("decay", takes("BETA"), "for rmsprop, adam and natural-gradient (default 0.999)");
  add("damping", takes("EPS"),
      "for adagrad, rmsprop and adam (default 1e-8) and natural-gradient (default 0.01)");
}

Training training_of(const Invocation& call) {
  Training training = read_training(call);
  training.width = call.whole("width", 1, limits::width).value_or(training.width);
  training.optimizer = read_optimizer(call);
  if (training.optimizer == Optimizer::lbfgs && call.has("batch"))
    throw Refusal(Code::option_conflict,
                  "`--batch` does not apply to `--optimizer lbfgs`, which takes the full batch");
  read_constants(call, training);
  training.rows = call.whole("rows", 1, limits::history_rows);
  return training;
}

Command train_command() {
  return {"train", "CASE",   "Train a finite ensemble by stochastic mirror descent",
          true,    describe, execute};
}

}  // namespace mirrorflow::cli
