// Each thread lifts one element and stores what each reducer leaves it. The host defines `Shape`.

using namespace redop;

extern "C" __global__ void blocks(const u32* input, Op::Acc* output, u32 valid) {
  const Op op{};
  const u32 rank = Shape::rank();
  const auto own = op.lift(input[rank], rank);
  const auto first = block_reduce<Shape>(op, own, valid);
  output[4 * rank] = block_all_reduce<Shape>(op, own, valid);
  const auto both = block_all_reduce<Shape>(each<2>(op), {{own, op.lift(~input[rank], rank)}}, valid);
  output[4 * rank + 1] = both[1];
  const auto interleaved = block_reduce_to_lanes<Shape, 4>(op, op.lift(input[rank], rank / 4), valid);
  if (rank == 0) output[2] = first;
  if (rank < 4) output[4 * rank + 3] = interleaved;
}

template <u32 lanes, u32 stride>
Op::Acc in_teams(const u32* input, u32 valid) {
  const Op op{};
  return warp_all_reduce<lanes, stride>(op, op.lift(input[lane_id()], lane_id() / stride % lanes), valid);
}

extern "C" __global__ void warps(const u32* input, Op::Acc* output, u32 valid) {
  output[lane_id()] = in_teams<32, 1>(input, valid);
  output[32 + lane_id()] = in_teams<8, 1>(input, valid);
  output[64 + lane_id()] = in_teams<8, 4>(input, valid);
  output[96 + lane_id()] = in_teams<4, 2>(input, valid);
}

// A tile of 16 by 16, in patches of 2 by 4.
extern "C" __global__ void tiles(const u32* input, Op::Acc* output, u32) {
  const Op op{};
  const u32 top = lane_id() / 4 * 2, left = lane_id() % 4 * 4;
  Array<Array<u32, 4>, 2> patch;
  for (u32 i = 0; i < 8; ++i) patch[i / 4][i % 4] = input[(top + i / 4) * 16 + left + i % 4];
  const auto rows = tile_reduce_rows<4>(op, patch);
  const auto columns = tile_reduce_columns<4>(op, patch);
  for (u32 i = 0; i < 6; ++i) output[6 * lane_id() + i] = i < 2 ? rows[i] : columns[i - 2];
}

extern "C" __global__ void scans(const u32* input, Op::Acc* output, u32) {
  const Op op{};
  const u32 rank = Shape::rank();
  const auto own = op.lift(input[rank], rank);
  output[4 * rank] = block_scan<Shape>(op, own);
  output[4 * rank + 1] = block_exclusive_scan<Shape>(op, own);
  const auto in_team = op.lift(input[rank], rank / 2 % 8);
  output[4 * rank + 2] = warp_scan<8, 2>(op, in_team, Shape::mask());
  output[4 * rank + 3] = warp_exclusive_scan<8, 2>(op, in_team, Shape::mask());
}
