//! The device API, from a kernel of a user's own.

use redop::prelude::*;
use redop_runtime::kernel::KernelBuilder;
use redop_runtime::{Device, Error};
use redop_tests::probes::{Compose, Tally, TreeHash, random};
use redop_tests::values::assert_same;
use redop_tests::{device, require_gpu};

fn builder<Op: Reduction<u32>>(op: &Op, entry: &str, [x, y, z]: [u32; 3]) -> KernelBuilder {
    let source = format!("using Shape = redop::Block<{x}, {y}, {z}>;\n{}", include_str!("own_kernels.cu"));
    KernelBuilder::new(entry, &source).operator::<u32, _>("Op", op)
}

fn run<Op: Reduction<u32>>(
    device: &Device,
    op: &Op,
    entry: &str,
    block: [u32; 3],
    values: &[u32],
    valid: usize,
) -> Vec<Op::Acc> {
    let kernel = builder(op, entry, block).build(device).unwrap();
    let (input, mut output) = (device.upload(values).unwrap(), device.zeros::<Op::Acc>(4096).unwrap());
    // SAFETY: the arguments match each kernel's, and none writes more than four values for each of 1024 threads.
    unsafe { kernel.launch([1, 1, 1], block).input(&input).output(&mut output).value(&(valid as u32)).run() }
        .unwrap();
    output.to_vec().unwrap()
}

/// The pairwise tree, before `finish`.
fn tree<Op: Reduction<u32>>(op: &Op, values: impl Iterator<Item = u32>) -> Op::Acc {
    let mut level: Vec<_> = values.zip(0..).map(|(x, index)| op.lift(x, index)).collect();
    while level.len() > 1 {
        level = level
            .chunks(2)
            .map(|pair| pair.iter().copied().reduce(|a, b| op.combine(a, b)).unwrap())
            .collect();
    }
    level.pop().unwrap_or(op.identity())
}

fn check_blocks<Op: Reduction<u32>>(op: &Op, blocks: &[[u32; 3]]) {
    let (device, values) = (require_gpu(), random::<u32>(26, 1024));
    for &block in blocks {
        let threads = block.iter().product::<u32>() as usize;
        for valid in [0, 1, 3, 32, 33, threads - 1, threads].map(|valid| valid.min(threads)) {
            let (found, context) =
                (run(&device, op, "blocks", block, &values, valid), format!("{valid} of {block:?}"));
            let used = || values[..valid].iter().copied();
            let expected = [tree(op, used()), tree(op, used().map(|x| !x))];
            found.chunks(4).take(threads).for_each(|own| assert_same(&own[..2], &expected, &context));
            assert_same(&found[2..3], &expected[..1], &context);
            for lane in 0..threads.min(4) {
                assert_same(&[found[4 * lane + 3]], &[tree(op, used().skip(lane).step_by(4))], &context);
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn blocks_of_any_size_follow_the_tree() {
    check_blocks(&TreeHash, &[[1, 1, 1], [20, 1, 1], [8, 4, 1], [33, 1, 1], [5, 7, 3], [1024, 1, 1]]);
}

#[test]
#[ignore = "needs a GPU"]
fn blocks_with_a_hardware_combine() {
    check_blocks(&Tally::<true>, &[[20, 1, 1], [10, 10, 1], [256, 1, 1]]);
}

#[test]
#[ignore = "needs a GPU"]
fn blocks_and_teams_scan_along_the_tree() {
    let (device, values) = (require_gpu(), random::<u32>(27, 1024));
    for block in [[20, 1, 1], [5, 7, 7], [1024, 1, 1]] {
        let found = run(&device, &TreeHash, "scans", block, &values, 0);
        for (rank, own) in found.chunks(4).take(block.iter().product::<u32>() as usize).enumerate() {
            let of_block = |end| tree(&TreeHash, values[..end].iter().copied());
            let of_team =
                |end| tree(&TreeHash, (rank / 16 * 16 + rank % 2..end).step_by(2).map(|at| values[at]));
            let expected = [of_block(rank + 1), of_block(rank), of_team(rank + 1), of_team(rank)];
            assert_same(own, &expected, &format!("thread {rank} of {block:?}"));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn parts_of_a_warp_and_interleaved_lanes() {
    let (device, values) = (require_gpu(), random::<u32>(27, 32));
    for valid in [0, 1, 3, 7, 32] {
        let expected = [(32, 1), (8, 1), (8, 4), (4, 2)].into_iter().flat_map(|(lanes, stride)| {
            let first = move |lane: usize| lane - lane / stride % lanes * stride;
            let values = &values;
            (0..32).map(move |lane| {
                tree(&TreeHash, values[first(lane)..].iter().copied().step_by(stride).take(valid.min(lanes)))
            })
        });
        assert_same(
            &run(&device, &TreeHash, "warps", [32, 1, 1], &values, valid)[..128],
            &expected.collect::<Vec<_>>(),
            &valid,
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn either_axis_of_a_tile_with_a_tuple_accumulator() {
    let (device, values) = (require_gpu(), random::<u32>(28, 256));
    let op = (TreeHash, Compose);
    let row = |at: usize| tree(&op, values[16 * at..][..16].iter().copied());
    let column = |at: usize| tree(&op, values[at..].iter().copied().step_by(16));
    let expected = (0..32).flat_map(|lane| {
        (0..6).map(move |i| if i < 2 { row(lane / 4 * 2 + i) } else { column(lane % 4 * 4 + i - 2) })
    });
    assert_same(
        &run(&device, &op, "tiles", [32, 1, 1], &values, 0)[..192],
        &expected.collect::<Vec<_>>(),
        &"a tile",
    );
}

#[test]
fn real_nvrtc_gives_one_warp_no_shared_memory_and_uses_redux_where_it_fits() {
    // The source has other kernels too.
    let ptx = |builder: KernelBuilder, architecture| {
        let all = builder.source().unwrap().compile(architecture).unwrap().ptx;
        all.split(".entry ").find(|kernel| kernel.starts_with("blocks(")).unwrap().to_owned()
    };
    let (one_warp, two_warps) = (
        ptx(builder(&Tally::<true>, "blocks", [8, 4, 1]), 90),
        ptx(builder(&TreeHash, "blocks", [33, 1, 1]), 90),
    );
    assert!(!one_warp.contains(".shared") && two_warps.contains(".shared"));
    assert!(one_warp.contains("redux.sync.add") && !two_warps.contains("redux"));
    assert!(!ptx(builder(&Tally::<true>, "blocks", [8, 4, 1]), 75).contains("redux"));
}

#[test]
fn mistakes_in_a_kernel_are_errors() {
    let bound = KernelBuilder::new("kernel", "").operator::<u32, _>("A; B", &Compose).source();
    assert!(matches!(bound, Err(Error::BadName { .. })));
    let broken =
        KernelBuilder::new("kernel", "\u{feff}// one\r\nnonsense here;\r\n").source().unwrap().compile(90);
    assert!(
        matches!(broken, Err(Error::Compile { log, .. }) if ["kernel.cu(2)", "kernel.cu:2:"].iter().any(|place| log.contains(place)))
    );
    match KernelBuilder::new("absent", "").build(&device()).unwrap_err() {
        Error::NeedsGpu { .. } => assert!(!device().is_gpu()),
        error => assert!(matches!(error, Error::BadName { name, .. } if name == "absent")),
    }
}
