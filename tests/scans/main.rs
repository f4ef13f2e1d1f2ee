//! Scans, on the device that `REDOP_DEVICE` chooses.

mod bad_input;
mod carries;
mod forms;
mod huge;
mod numerics;
mod reference;
mod rows;
mod segments;
mod side_by_side;
