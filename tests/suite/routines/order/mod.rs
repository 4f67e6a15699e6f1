//! Sorting, searching and finding distinct elements.

mod partial_sorts;
mod searching;
mod serial;
mod sets;
mod sorting;
mod unique;
