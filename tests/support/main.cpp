#include <gtest/gtest.h>

#include "mirrorflow/session.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const mirrorflow::Session session;
  return RUN_ALL_TESTS();
}
