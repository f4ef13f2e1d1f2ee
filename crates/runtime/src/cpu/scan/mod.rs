//! Scans on the CPU. Rows are cut into blocks along the pairwise tree, so results do not depend on the number of
//! threads.

mod across;
mod elements;
mod rows;
mod run;

pub use run::scan;
