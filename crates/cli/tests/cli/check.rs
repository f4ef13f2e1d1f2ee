//! `redop check`.

use crate::redop;

#[test]
fn checking_collectives_on_the_cpu_is_refused() {
    let (succeeded, _, message) = redop(&["check"], &[("REDOP_DEVICE", "cpu")]);
    assert!(!succeeded && message.contains("checking the collectives needs a GPU"), "{message}");
}

#[test]
#[ignore = "needs the stand-in GPU"]
fn stand_in_links_and_algorithms_are_checked() {
    let check = |link_works| {
        let machine = [("REDOP_STAND_IN_GPUS", "90,90"), ("REDOP_STAND_IN_LINK_WORKS", link_works)];
        redop(&["check", "--kib", "1,9", "--calls", "1"], &machine)
    };
    let (succeeded, out, message) = check("true");
    assert!(succeeded && out.contains("from GPU 1: NVLink, itself"), "{out}{message}");
    let timed = |name| out.lines().filter(|line| line.contains(name) && line.ends_with(')')).count();
    assert_eq!(["peer-loads", "multicast", "ring-Simple", "tree-Simple"].map(timed), [4, 2, 3, 1], "{out}");

    let (succeeded, out, message) = check("false");
    assert!(!succeeded && out.contains("from GPU 0") && message.contains("IOMMU"), "{out}{message}");
}
