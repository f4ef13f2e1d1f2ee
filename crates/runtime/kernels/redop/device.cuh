// The device API for users' own kernels. `docs/kernels.md` describes it.
#pragma once

#include "redop/block.cuh"
#include "redop/prefixes.cuh"
#include "redop/tile.cuh"
