//! Groups by key, histograms, ragged rows and order statistics. Most take several calls, of the kinds in
//! `call/groups.rs`, with buffers of their own between them.

mod by_key;
mod distinct;
mod labels;
mod ragged;
mod ranking;
mod select;
mod sort;
mod sort_key;

pub use distinct::Groups;
pub use sort_key::Key;
