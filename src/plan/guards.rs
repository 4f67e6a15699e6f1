//! How a cached plan depends on the values of its leaves: the conditions under which it may be
//! used, and the scalars that it derives from them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Leaves;
use crate::dtype::Scalar;
use crate::graph::Constant;
use crate::primitive::Application;
use crate::rewrite::{Constants, Derivation, Predicate, equality_pattern};

/// What planning saw of a graph that its key does not hold. Most plans have no guards.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Guards {
    /// The place of a scalar, what a pass asked of it, and the answer.
    answers: Vec<(usize, Predicate, bool)>,
    /// Which scalars were equal, if a pass compared them.
    equalities: Option<Vec<usize>>,
    primitives: Vec<Arc<Application>>,
}

impl Guards {
    pub(super) fn new(constants: &Constants, leaves: &Leaves) -> Self {
        // A constant that is not a leaf was made by a pass, and is the same for the same key.
        let answers = constants.answers.iter().filter_map(|&(id, predicate, answer)| {
            leaves.place_of_constant(id).map(|place| (place, predicate, answer))
        });
        Self {
            answers: answers.collect(),
            equalities: constants
                .were_compared
                .then(|| equality_pattern(&leaves.scalars).collect()),
            primitives: leaves.primitives.clone(),
        }
    }

    /// The leaves are those of a graph with the same key.
    #[inline]
    pub fn hold_for(&self, leaves: &Leaves) -> bool {
        let is_same = |&(place, predicate, answer): &(usize, Predicate, bool)| {
            predicate.holds_for(&leaves.scalars[place]) == answer
        };
        let are_same =
            |places: &Vec<usize>| equality_pattern(&leaves.scalars).eq(places.iter().copied());
        self.answers.iter().all(is_same)
            && self.equalities.as_ref().is_none_or(are_same)
            && (self.primitives.is_empty() || self.primitives == leaves.primitives)
    }
}

/// The scalars that a plan's kernels read: first the leaves', and then some of its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Scalars {
    of_leaves: usize,
    own: Vec<OwnScalar>,
}

#[derive(Clone, Copy, Debug)]
enum OwnScalar {
    /// The same in every run, such as the stride of a gather.
    Fixed(Scalar),
    /// Computed from the leaf at this place.
    Derived(usize, Derivation),
}

impl PartialEq for OwnScalar {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fixed(a), Self::Fixed(b)) => a.dtype() == b.dtype() && a.bytes() == b.bytes(),
            (Self::Derived(a, how), Self::Derived(b, also)) => (a, how) == (b, also),
            _ => false,
        }
    }
}

impl Scalars {
    pub(super) fn new(leaves: &Leaves) -> Self {
        Self { of_leaves: leaves.scalars.len(), own: Vec::new() }
    }

    /// Adds a constant that a rewrite pass made, and gives its place.
    pub(super) fn add_constant(
        &mut self,
        constant: &Constant,
        leaves: &Leaves,
        constants: &Constants,
    ) -> usize {
        let original = constants.derived.get(&constant.id);
        match original.and_then(|&(id, how)| Some((leaves.place_of_constant(id)?, how))) {
            Some((place, how)) => self.add(OwnScalar::Derived(place, how)),
            None => self.add_fixed(constant.value),
        }
    }

    /// Adds a scalar that is the same in every run, and gives its place.
    pub(super) fn add_fixed(&mut self, value: Scalar) -> usize {
        self.add(OwnScalar::Fixed(value))
    }

    /// Equal values get separate places, so that no kernel depends on whether two strides agree.
    fn add(&mut self, scalar: OwnScalar) -> usize {
        self.own.push(scalar);
        self.of_leaves + self.own.len() - 1
    }

    /// Appends the plan's own scalars to those of some leaves.
    #[inline]
    pub fn append_to(&self, scalars: &mut SmallVec<[Scalar; 6]>) {
        debug_assert_eq!(scalars.len(), self.of_leaves, "leaves serve one run");
        for scalar in &self.own {
            scalars.push(match *scalar {
                OwnScalar::Fixed(value) => value,
                OwnScalar::Derived(place, how) => how.of(&scalars[place]),
            });
        }
    }
}
