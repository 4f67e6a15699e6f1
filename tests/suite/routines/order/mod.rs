//! Sorting, searching and finding distinct elements.

mod searching;
mod serial;
mod sorting;
mod unique;
