//! The sum of products of any number of labelled arrays, taken a pair at a time.

use super::Precision;
use super::labelled::Labelled;
use super::pair::contract;
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{self, NodeRef};
use crate::layout::Dims;

/// `einsum`, for one or more operands whose lengths are known to fit. It promotes their types.
pub(super) fn sum_of_products(
    operands: &[(&NodeRef, &[usize])],
    output: &[usize],
    precision: Precision,
) -> Result<NodeRef> {
    let dtype = operands.iter().fold(operands[0].0.dtype, |dtype, x| dtype.promote(x.0.dtype));
    let labelled = |&(node, labels): &(&NodeRef, &[usize])| {
        Labelled::new(&graph::cast(node.clone(), dtype), labels)
    };
    let mut factors: Vec<_> = operands.iter().map(labelled).collect();
    if factors.iter().any(|factor| factor.node.layout.len() == 0) {
        let shape: Dims = output.iter().map(|&label| extent(&factors, label)).collect();
        return graph::zeros(dtype, &shape);
    }
    // A result on the way may be too large for a half, even where the last is not.
    if dtype.is_half() && takes_several_steps(&factors, output) {
        for factor in &mut factors {
            factor.node = graph::cast(factor.node.clone(), DType::Float32);
        }
    }
    while factors.len() > 2 {
        let (first, second, kept) = cheapest_pair(&factors, output);
        let (b, a) = (factors.remove(second), factors.remove(first));
        factors.push(contract(a, b, &kept, precision)?);
    }
    let first = factors.remove(0);
    let result = match factors.pop() {
        Some(second) => contract(first, second, output, precision)?,
        None => first.summed_to(|label| output.contains(&label))?,
    };
    Ok(graph::cast(result.arranged(output)?, dtype))
}

fn takes_several_steps(factors: &[Labelled], output: &[usize]) -> bool {
    match factors {
        [_] => false,
        // An axis that only one of them has is summed first.
        [a, b] => (set_of(&a.labels) ^ set_of(&b.labels)) & !set_of(output) != 0,
        _ => true,
    }
}

fn extent(factors: &[Labelled], label: usize) -> usize {
    factors.iter().find(|factor| factor.has(label)).map_or(1, |factor| factor.extent(label))
}

fn set_of(labels: &[usize]) -> u128 {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

/// The pair whose product frees the most memory, and then takes the least work; and the labels
/// that the product must keep. Outer products come last.
fn cheapest_pair(factors: &[Labelled], output: &[usize]) -> (usize, usize, Dims) {
    let sets: Vec<_> = factors.iter().map(|factor| set_of(&factor.labels)).collect();
    let (mut once, mut twice, mut thrice) = (set_of(output), 0, 0);
    for set in &sets {
        (once, twice, thrice) = (once | set, twice | once & set, thrice | twice & set);
    }
    let used_elsewhere = |i: usize, j: usize| thrice | twice & (sets[i] ^ sets[j]);
    let labels = |i: usize, j: usize| {
        let (a, b) = (&factors[i], &factors[j]);
        let all = a.labels.iter().chain(b.labels.iter().filter(|&&label| !a.has(label)));
        all.map(move |&label| (label, a.extent(label).max(b.extent(label)) as i128))
    };
    let cost = |&(i, j): &(usize, usize)| {
        let len_in = |set: u128| -> i128 {
            labels(i, j).filter(|axis| set >> axis.0 & 1 != 0).map(|axis| axis.1).product()
        };
        let growth = len_in(used_elsewhere(i, j)) - len_in(sets[i]) - len_in(sets[j]);
        (sets[i] & sets[j] == 0, growth, len_in(u128::MAX))
    };
    let pairs = (0..factors.len()).flat_map(|j| (0..j).map(move |i| (i, j)));
    let (i, j) = pairs.min_by_key(cost).expect("there are several factors");
    let all = labels(i, j).map(|axis| axis.0);
    let mut kept: Dims = all.filter(|&label| used_elsewhere(i, j) >> label & 1 != 0).collect();
    // Shared labels stack the matrices, so they go outermost.
    kept.sort_by_key(|&label| (sets[i] & sets[j]) >> label & 1 == 0);
    (i, j, kept)
}
