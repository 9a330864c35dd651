// What the stand-in's own files share.
#pragma once

namespace stand_in {

[[noreturn]] void fail(const char* reason);

/// Tells the managed memory whose turn it is, so that it can count the pages that the host touches.
void hand_memory_to_card();
void hand_memory_to_host();

}  // namespace stand_in
