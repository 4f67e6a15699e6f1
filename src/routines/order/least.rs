//! Finds the few least keys of a long vector on a GPU, without sorting all of it.
//!
//! The vector is cut into rows that one block can sort. The least keys of each row go on to the next
//! round, in their order, so ties stay in the order of a stable sort.

use super::radix_sort::{Output, first_sorting_indices, sort_rows};
use super::unique::elements_at;
use crate::error::Result;
use crate::graph::{self, NodeRef, Term};
use crate::ir::Op;
use crate::routines::shape::pad::{Pad, padded};

const ROW_LEN: usize = 2048;
/// A round must shrink the vector at least this many times over to repay its launches.
const MIN_SHRINKAGE: usize = 8;

/// A vector that starts with the first `wanted` of the indices that sort a vector of floats.
pub(crate) fn indices_of_least(keys: NodeRef, wanted: usize) -> Result<NodeRef> {
    let len = keys.layout.len();
    let has_blocks =
        keys.devices.check()?.is_some_and(|device| device.profile().has_cheap_barriers);
    if !has_blocks || len <= 2 * ROW_LEN || !(1..=ROW_LEN / MIN_SHRINKAGE).contains(&wanted) {
        return first_sorting_indices(keys, wanted);
    }
    // The padding sorts after every key, so it is never among those that are wanted in the end.
    let rows = len.div_ceil(ROW_LEN);
    let nan = Term::from(f64::NAN).into_node(keys.dtype)?;
    let keys = padded(keys, &[(0, rows * ROW_LEN - len)], Pad::Constant(nan))?;
    let order = sort_rows(&graph::reshape(&keys, &[rows, ROW_LEN])?, Output::Indices)?;
    let firsts = graph::view(&order, |layout| Ok(layout.narrowed(1, 0, wanted)))?;
    let starts = graph::binary(Op::Multiply, graph::iota(&[rows, 1])?, ROW_LEN as i64)?;
    let survivors = graph::ravel(&graph::binary(Op::Add, firsts, starts)?);
    let order = indices_of_least(elements_at(&keys, survivors.clone())?, wanted)?;
    elements_at(&survivors, graph::view(&order, |layout| Ok(layout.narrowed(0, 0, wanted)))?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::{Array, Expr};

    #[test]
    fn the_least_keys_come_in_a_stable_order() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(8);
        for (len, wanted, distinct) in [(4097, 1, 9), (35_001, 256, 400), (5000, 100, 0)] {
            let mut key = |_| match random.u32(..=distinct) {
                0 => f64::NAN,
                number => number.into(),
            };
            let keys = Vec::from_iter((0..len).map(&mut key));
            let found = indices_of_least(Array::from_slice(&keys, [len])?.node, wanted);
            let mut order = Vec::from_iter(0..len as i64);
            order.sort_by(|&a, &b| keys[a as usize].total_cmp(&keys[b as usize]));
            assert_eq!(Expr::<i64>::new(found).to_vec()?[..wanted], order[..wanted]);
        }
        Ok(())
    }
}
