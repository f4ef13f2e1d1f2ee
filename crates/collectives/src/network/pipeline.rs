//! The order of the steps of a collective over the network.
//!
//! A message crosses a *stretch* at a time: the same range of elements within every rank's part. A reduction
//! reduces a stretch within the team, sends each part's partial result to its owner, and merges what comes.

use super::routes::Routes;
use super::steps::{Steps, Stretch};
use super::teams::Turn;
use super::wire::Ticket;
use crate::error::Error;

/// A stretch whose partial results are on the wire.
struct InFlight {
    stretch: Stretch,
    turn: Turn,
    ticket: Ticket,
}

pub fn queue(steps: &mut Steps, routes: Option<Routes>) -> Result<(), Error> {
    let mut stretches = steps.stretches();
    match routes {
        Some(routes) => stretches.try_for_each(|stretch| steps.route(&routes, stretch)),
        None if steps.stages.reduces_early => reduce_in_teams(steps),
        None if steps.job.kind.reduces() => stretches.try_for_each(|stretch| reduce_elements(steps, stretch)),
        None => stretches.try_for_each(|stretch| gather(steps, stretch)),
    }
}

fn gather(steps: &Steps, stretch: Stretch) -> Result<(), Error> {
    steps.stage_own_elements(stretch)?;
    steps.gather_results(stretch)
}

/// A merge takes little time beside the wire's, so the memory goes to long stretches and not to overlapping them.
fn reduce_elements(steps: &mut Steps, stretch: Stretch) -> Result<(), Error> {
    let turn = steps.turn(stretch);
    if steps.stages.direct_input.is_none() {
        steps.pack(&turn)?;
    }
    // SAFETY: the swap is within the stages and the input, which the stream has been ordered for.
    unsafe { steps.peers.wire.queue(&steps.swap(stretch, &turn)) }?;
    complete(steps, stretch, &turn)
}

/// The team reduces a stretch while the one before is on the wire, in the other half of the stages.
fn reduce_in_teams(steps: &mut Steps) -> Result<(), Error> {
    let mut on_wire = None;
    for stretch in steps.stretches() {
        let turn = steps.turn(stretch);
        steps.pack(&turn)?;
        steps.reduce_in_team(stretch, &turn)?;
        // SAFETY: the swap is within this half, which nothing uses until it has landed. After an error the wire is cut.
        let ticket = unsafe { steps.peers.wire.fork(&steps.swap(stretch, &turn)) }?;
        if let Some(earlier) = on_wire.replace(InFlight { stretch, turn, ticket }) {
            land(steps, earlier)?;
        }
    }
    on_wire.map_or(Ok(()), |last| land(steps, last))
}

fn land(steps: &mut Steps, InFlight { stretch, turn, ticket }: InFlight) -> Result<(), Error> {
    steps.peers.wire.join(ticket)?;
    complete(steps, stretch, &turn)
}

fn complete(steps: &mut Steps, stretch: Stretch, turn: &Turn) -> Result<(), Error> {
    steps.merge(stretch, turn)?;
    if steps.job.kind.gathers() { steps.gather_results(stretch) } else { Ok(()) }
}
