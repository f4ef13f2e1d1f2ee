//! How processes find each other, and swap what they need to set a communicator up.

mod alarm;
mod directory;
mod interface;
mod placement;
mod rounds;

pub use alarm::Alarm;
pub use directory::Directory;
pub use interface::Bootstrap;
pub use placement::Placement;
pub use rounds::Rounds;
