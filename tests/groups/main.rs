//! Groups, ragged rows and order statistics, on the device that `REDOP_DEVICE` chooses.

mod bad_input;
mod by_key;
mod distinct;
mod forms;
mod huge;
mod ragged;
mod reference;
mod select;
