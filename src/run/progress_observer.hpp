#pragma once

#include <string>

#include "run/observer.hpp"

namespace mirrorflow {

/// As "t = 2  step 40  risk 0.4512345".
std::string state_text(const Model& model, const Record& record);

/// Keeps the console's progress bar up to date.
class ProgressObserver final : public Observer {
 public:
  ProgressObserver(const Case& problem, Console& console, double first_time);
  void observe(Method& method) override;

 private:
  const Case& problem_;
  Console& console_;
};

}  // namespace mirrorflow
