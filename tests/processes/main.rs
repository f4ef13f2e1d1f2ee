//! Ranks in separate processes. On one GPU, `REDOP_MACHINE` makes them stand for machines, over loopback.

#[path = "../collectives/checks/mod.rs"]
mod checks;
mod faults;
#[path = "../soundness/hold.rs"]
mod hold;
mod job;
mod joining;
mod on_cpu;
mod queued;
mod results;
mod stand_in;
