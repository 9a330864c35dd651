#pragma once

#include "core/device_array.hpp"

namespace mirrorflow {

using Buffer = DeviceArray;

}  // namespace mirrorflow
