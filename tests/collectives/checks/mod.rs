//! One rank's side of checks on three ranks, for threads here and for processes in `tests/processes`.

mod arrays;
pub mod closures;
pub mod expect;
pub mod moves;

use redop_collectives::{Communicator, Error};
use redop_runtime::Order;

/// Of input, output and operator.
pub fn every_kind(comm: &mut Communicator) -> Result<(), Error> {
    arrays::a_zip_of_twelve(comm)?;
    arrays::a_counting_view(comm)?;
    arrays::discarded_and_narrowed_results(comm)?;
    closures::tables(comm, Order::Fastest)?;
    closures::options(comm)
}
