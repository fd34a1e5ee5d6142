// A task kind with a body for cores and one for GPUs.
#pragma once

#include <convoy/runtime.hpp>

struct Scale {
  static constexpr const char* name = "scale";
  static void cpu(convoy::ReadWrite<float> x, float a) {
    for (float& element : x) element *= a;
  }
  CONVOY_DEVICE static void cuda(convoy::Block block, convoy::ReadWrite<float> x, float a) {
    for (const int i : block.split(x.size())) x[i] *= a;
  }
};
