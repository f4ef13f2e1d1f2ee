//! The collectives' kernels, and what one GPU would hide about them.

use half::{bf16, f16};
use rayon::prelude::*;
use redop::ops::*;
use redop::prelude::*;
use redop_collectives::__private::{Kind, Testing, for_testing, network_sources, source, with_headers};
use redop_collectives::Algorithm::{self, *};
use redop_collectives::{Config, Protocol};
use redop_runtime::inspect::KernelSource;
use redop_tests::probes::Compose;

use crate::{Gcd, compile_for_all};

fn config() -> Config {
    Config::default().with_varying_sums(true)
}

fn kernel<T: DeviceValue>(
    op: impl Reduction<T>,
    kind: Kind,
    ranks: usize,
    algorithm: Algorithm,
) -> [KernelSource; 1] {
    [source::<T, _>(&op, kind, ranks, Some(algorithm), &config()).unwrap()]
}

snapshots! {
    reduce_scatter_by_peer_loads: kernel::<bf16>(Sum, Kind::ReduceScatter, 8, PeerLoads);
    reduce_scatter_by_pushing: kernel::<f32>(Sum, Kind::ReduceScatter, 8, LowLatency);
    reduce_scatter_by_multicast: kernel::<bf16>(Sum.cast::<bf16>(), Kind::ReduceScatter, 8, Multicast);
    reduce_scatter_by_ring: kernel::<f32>(Max, Kind::ReduceScatter, 4, Ring(Protocol::LL128));
    all_reduce_by_tree: kernel::<u32>(Gcd, Kind::AllReduce, 6, Tree(Protocol::Simple));
    all_gather_by_ring: kernel::<u8>(BitOr, Kind::AllGather, 3, Ring(Protocol::LL));
    all_to_all_by_peer_loads: kernel::<u16>(BitOr, Kind::AllToAll, 4, PeerLoads);
    steps_between_machines: network_sources::<u8, _>(&Sum).unwrap();
    merge_of_subtrees: [source::<PartialResult<f32, Sum>, _>(&Merge(Sum), Kind::AllGather, 2, None, &config()).unwrap()];
}

#[test]
fn every_access_has_system_scope_and_is_coherent() {
    let cases = Algorithm::ALL.iter().flat_map(|&algorithm| {
        [Kind::ReduceScatter, Kind::AllGather, Kind::AllReduce, Kind::AllToAll].map(|kind| (kind, algorithm))
    });
    let kernels: Vec<_> = cases
        .filter_map(|(kind, algorithm)| source::<f32, _>(&Sum, kind, 8, Some(algorithm), &config()).ok())
        .collect();
    assert_eq!(kernels.len(), 22);
    kernels.par_iter().for_each(|kernel| {
        let (name, compiled) = (kernel.name(), kernel.compile(90).unwrap());
        let instructions =
            compiled.ptx.split_whitespace().filter(|word| word.contains('.') && !word.starts_with('.'));
        let orders = |instruction: &&str| {
            ["atom.", "red.", "fence.acq", "fence.sc", "membar"]
                .iter()
                .any(|start| instruction.starts_with(start))
                || [".relaxed", ".acquire", ".release", ".volatile"]
                    .iter()
                    .any(|word| instruction.contains(word))
        };
        let ordering: Vec<_> =
            instructions.filter(orders).filter(|instruction| !instruction.starts_with("bar")).collect();
        assert!(
            ordering.len() > 5 && ordering.iter().all(|instruction| instruction.contains(".sys")),
            "{name}: {ordering:?}"
        );
        assert!(!compiled.ptx.contains("ld.global.nc") && !compiled.ptx.contains("ldu."), "{name}");
        assert!(!compiled.ptx.contains("%clock"), "{name} has counters that are off");
    });
}

#[test]
fn a_rank_can_poll_only_its_own_memory() {
    let poll = |address: &str| {
        let text = format!(
            "#include \"redop/ranks/window.cuh\"\nusing namespace redop;\n\
             extern \"C\" __global__ void poll(Window own, u8* peer, u64* found) {{ *found = acquire({address}); }}"
        );
        with_headers("poll", &text).compile(90).map_err(|error| error.to_string())
    };
    assert!(poll("own.at(8)").is_ok());
    assert!(poll("peer").is_err_and(|log| log.contains("redop::Own")));
    assert!(poll("Own(peer)").is_err_and(|log| log.contains("inaccessible")));
}

#[test]
fn the_switch_gets_the_instruction_that_the_operator_is() {
    let real = |[kernel]: [KernelSource; 1]| kernel;
    let cases = [
        (real(kernel::<f32>(Mean, Kind::ReduceScatter, 2, Multicast)), "add.v4.f32"),
        (real(kernel::<f64>(Sum, Kind::ReduceScatter, 2, Multicast)), "add.f64"),
        (real(kernel::<f16>(Sum.cast::<f16>(), Kind::ReduceScatter, 2, Multicast)), "add.acc::f32.v4.f16x2"),
        (real(kernel::<u64>(Sum, Kind::ReduceScatter, 2, Multicast)), "add.u64"),
        (real(kernel::<i32>(Max, Kind::ReduceScatter, 2, Multicast)), "max.s32"),
        (real(kernel::<u64>(Min, Kind::ReduceScatter, 2, Multicast)), "min.u64"),
        (real(kernel::<u32>(BitXor, Kind::ReduceScatter, 2, Multicast)), "xor.b32"),
    ];
    cases.par_iter().for_each(|(kernel, operation)| {
        assert!(
            kernel
                .compile(90)
                .unwrap()
                .ptx
                .contains(&format!("multimem.ld_reduce.relaxed.sys.global.{operation} ")),
            "{operation}"
        );
    });
    fn is_refused<T: DeviceValue>(op: impl Reduction<T>) -> bool {
        source::<T, _>(&op, Kind::ReduceScatter, 2, Some(Multicast), &config()).is_err()
    }
    assert!(
        is_refused::<bf16>(Sum)
            && is_refused::<f32>(Max)
            && is_refused::<u32>(Sum)
            && is_refused::<u16>(BitOr)
    );
    assert!(
        is_refused::<f32>(ScaledSum { by: 2.0 })
            && is_refused::<bf16>(Sum.cast::<f16>())
            && is_refused::<u32>(Gcd)
    );
}

#[test]
fn counters_and_the_imitated_switch_compile() {
    let config =
        for_testing(config().with_counters(true), Testing { imitates_switch: true, ..Testing::default() });
    let kernels = [
        source::<u64, _>(&Sum, Kind::AllReduce, 3, Some(Multicast), &config),
        source::<[u8; 3], _>(&Compose, Kind::AllReduce, 16, Some(Tree(Protocol::LL)), &config),
    ];
    compile_for_all(&kernels.map(Result::unwrap));
}

#[test]
fn the_kernels_between_machines_compile_for_a_struct() {
    compile_for_all(&network_sources::<[u8; 3], _>(&Compose).unwrap());
}
