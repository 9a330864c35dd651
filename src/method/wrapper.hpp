#pragma once

#include <memory>

#include "method/method.hpp"
#include "output/state.hpp"

namespace mirrorflow {

/// A method that hands every call on to another. A derived class changes some of them.
class MethodWrapper : public Method {
 public:
  explicit MethodWrapper(std::unique_ptr<Method> inner) : inner_(std::move(inner)) {}

  void describe(const Say& say, Warnings& warnings) const override {
    inner_->describe(say, warnings);
  }
  bool prepare(const Say& say, const std::function<bool()>& stop) override {
    return inner_->prepare(say, stop);
  }
  void advance() override { inner_->advance(); }
  void set_poll(Poll* poll) override { inner_->set_poll(poll); }
  void shorten_step(double time) override { inner_->shorten_step(time); }
  const Record& measure() const override { return inner_->measure(); }
  double work() const override { return inner_->work(); }
  bool steady() const override { return inner_->steady(); }
  void monitor(Warnings& warnings) override { inner_->monitor(warnings); }
  std::optional<ErrorBounds> estimate_errors(Warnings& warnings,
                                             const std::function<bool()>& stop) override {
    return inner_->estimate_errors(warnings, stop);
  }
  Json save(const std::filesystem::path& file) const override { return inner_->save(file); }
  bool restore(const std::filesystem::path& file, const Json& description) override {
    return inner_->restore(file, description);
  }
  std::vector<Series> series() const override { return inner_->series(); }
  void write_frame(const Series& series, OutputFolder& folder, const std::string& stem) override {
    inner_->write_frame(series, folder, stem);
  }
  State state() override { return inner_->state(); }
  std::vector<double> predict(std::span<const double> inputs) override {
    return inner_->predict(inputs);
  }
  Json details() override { return inner_->details(); }
  Phases& phases() override { return inner_->phases(); }

 private:
  std::unique_ptr<Method> inner_;
};

}  // namespace mirrorflow
