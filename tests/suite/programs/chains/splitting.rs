//! Runs a generated program on split arrays. On a thread that is no rank, each function here changes nothing.

use cupric::{Element, prelude::*};

#[cfg(feature = "distributed")]
thread_local! {
    /// This thread's communicator, and what chooses how arrays are divided.
    static RANKS: std::cell::RefCell<Option<(cupric::distributed::Comm, fastrand::Rng)>> = const { std::cell::RefCell::new(None) };
}

#[cfg(feature = "distributed")]
pub fn as_rank<R>(comm: &cupric::distributed::Comm, seed: u64, work: impl FnOnce() -> R) -> R {
    RANKS.set(Some((comm.clone(), fastrand::Rng::with_seed(seed))));
    let result = work();
    RANKS.set(None);
    result
}

/// Splits an ordinary array, mostly evenly and along its first axis.
pub fn split<T: Element>(array: Array<T>) -> Array<T> {
    #[cfg(feature = "distributed")]
    return RANKS.with_borrow_mut(|ranks| {
        let Some((comm, random)) =
            ranks.as_mut().filter(|_| array.ndim() != 0 && array.split_axis().is_none())
        else {
            return array;
        };
        let axis = if random.bool() { 0 } else { random.usize(..array.ndim()) };
        if random.u8(..3) != 0 {
            return comm.split(array, axis).unwrap();
        }
        let extent = array.shape()[axis];
        let mut bounds =
            Vec::from_iter((1..comm.size()).map(|_| random.usize(..=extent)).chain([0, extent]));
        bounds.sort_unstable();
        comm.split_with(
            array,
            axis,
            &Vec::from_iter(bounds.windows(2).map(|pair| pair[1] - pair[0])),
        )
        .unwrap()
    });
    #[cfg(not(feature = "distributed"))]
    array
}

/// All of a value, as an ordinary one.
pub fn whole<T: Element>(value: Expr<T>) -> Expr<T> {
    #[cfg(feature = "distributed")]
    if RANKS.with_borrow(Option::is_some) {
        return value.gather().unwrap().into();
    }
    value
}

/// An operation on a value, or on all of it if the operation has no rule for how that is split.
pub fn on_whole_if_refused<T: Element>(
    value: Expr<T>,
    operation: impl Fn(Expr<T>) -> Expr<T>,
) -> Expr<T> {
    #[cfg(feature = "distributed")]
    if RANKS.with_borrow(Option::is_some)
        && let Err(refusal) = operation(value.clone()).explain()
    {
        assert!(refusal.to_string().contains("`gather`"), "{refusal}");
        return operation(whole(value));
    }
    operation(value)
}
