// Sorting a few thousand words in shared memory.
#pragma once

#include "redop/warp.cuh"

namespace redop {

// Sorts each `width` of `count` words, greatest first. The width is a power of two. The whole block makes the
// call, which starts and ends with a barrier.
template <class Word>
void sort_descending(Word* words, u32 count, u32 width) {
  platform::sync_block();
#pragma unroll 1
  for (u32 size = 2; size <= width; size *= 2) {
#pragma unroll 1
    for (u32 distance = size / 2; distance > 0; distance /= 2) {
      for (u32 pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
        // Two sorted halves first meet with one of them mirrored.
        const u32 low = 2 * pair - (pair & distance - 1);
        const u32 high = 2 * distance == size ? low ^ size - 1 : low + distance;
        const Word first = words[low], second = words[high];
        if (first < second) words[low] = second, words[high] = first;
      }
      // While distances are short, each warp keeps to its own words.
      const u32 next_distance = distance > 1 ? distance / 2 : size;
      if (rs::max(distance, next_distance) <= warp_size) {
        platform::sync_warp();
      } else {
        platform::sync_block();
      }
    }
  }
  platform::sync_block();
}

}  // namespace redop
