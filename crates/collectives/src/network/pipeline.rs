//! The order of the steps of a collective over the network.
//!
//! A message crosses a *stretch* at a time: the same range of elements within every rank's part. A reduction
//! reduces a stretch within the team, sends each part's partial result to its owner, and merges what comes. The
//! next stretch is queued on the wire before one has left it, so the wire never waits for a kernel or for the host.

use super::routes::Routes;
use super::steps::{Steps, Stretch};
use super::wire::Ticket;
use crate::error::Error;

/// A stretch whose partial results are on the wire.
struct InFlight {
    stretch: Stretch,
    ticket: Ticket,
    /// The length of the share that comes from each team.
    received: u64,
}

pub fn run(steps: &mut Steps, routes: Option<Routes>) -> Result<(), Error> {
    match routes {
        Some(routes) => steps.stretches().try_for_each(|stretch| steps.route(&routes, stretch)),
        None if steps.job.kind.reduces() => reduce(steps),
        None => gather(steps),
    }
}

fn gather(steps: &mut Steps) -> Result<(), Error> {
    for stretch in steps.stretches() {
        steps.stage_own_elements(stretch)?;
        steps.checkpoint()?;
        steps.gather_results(stretch)?;
    }
    Ok(())
}

/// Two stretches are under way at once, in the two halves of the stages. One is completed before the next but one
/// takes its half.
fn reduce(steps: &mut Steps) -> Result<(), Error> {
    let mut on_wire = None;
    for stretch in steps.stretches() {
        let sent = send(steps, stretch)?;
        if let Some(earlier) = on_wire.replace(sent) {
            complete(steps, earlier)?;
        }
    }
    if let Some(last) = on_wire {
        complete(steps, last)?;
    }
    // An all-reduce has checked its last merge before gathering it.
    if steps.job.kind.gathers() { Ok(()) } else { steps.checkpoint() }
}

fn send(steps: &mut Steps, stretch: Stretch) -> Result<InFlight, Error> {
    let turn = steps.turn(stretch);
    if steps.stages.direct_input.is_none() {
        steps.pack(&turn)?;
        steps.reduce_in_team(stretch, &turn)?;
    }
    steps.checkpoint()?;
    // SAFETY: the checkpoint has waited for the kernels that write or read this half. Nothing else uses it until
    // `complete`, and after an error the wire is cut.
    let ticket = unsafe { steps.start_swap(stretch, &turn) }?;
    Ok(InFlight { stretch, ticket, received: turn.received })
}

fn complete(steps: &mut Steps, InFlight { stretch, ticket, received }: InFlight) -> Result<(), Error> {
    steps.peers.wire.finish(ticket)?;
    steps.merge(stretch, received)?;
    if steps.job.kind.gathers() {
        steps.checkpoint()?;
        steps.gather_results(stretch)?;
    }
    Ok(())
}
