//! Each rule against the positions that it stands for, listed one by one.

use std::collections::HashSet;

use super::*;
use crate::s;

fn positions(layout: &Layout) -> Vec<isize> {
    let axes = layout.shape.iter().zip(&layout.strides);
    axes.fold(vec![layout.offset], |starts, (&extent, &stride)| {
        let row = |start| (0..extent as isize).map(move |i| start + i * stride);
        starts.into_iter().flat_map(row).collect()
    })
}

fn random_shape(rng: &mut fastrand::Rng, len: usize) -> Vec<usize> {
    let mut shape = vec![1; rng.usize(1..4)];
    let mut rest = len;
    for factor in 2..=len {
        while rest.is_multiple_of(factor) {
            let axis = rng.usize(..shape.len());
            shape[axis] *= factor;
            rest /= factor;
        }
    }
    shape
}

/// A non-empty view into `len` elements.
fn random_view(rng: &mut fastrand::Rng, len: usize) -> Layout {
    let whole = Layout::contiguous(&random_shape(rng, len));
    let mut axes: Vec<_> = (0..whole.shape.len()).collect();
    rng.shuffle(&mut axes);
    let whole = whole.permuted(&axes).unwrap();
    let item = |&extent: &usize| match rng.u8(..4) {
        0 => SliceItem::from(..),
        1 => SliceItem::stepped(.., -rng.i32(1..3)),
        2 => SliceItem::from(rng.usize(..extent)),
        _ => {
            let start = rng.usize(..extent);
            SliceItem::stepped(start..=rng.usize(start..extent), rng.i32(1..4))
        }
    };
    whole.sliced(&whole.shape.iter().map(item).collect::<Vec<_>>()).unwrap()
}

#[test]
fn a_view_of_a_view_visits_the_same_positions() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut expressed = 0;
    for _ in 0..5000 {
        let inner = random_view(&mut rng, 360);
        let view = random_view(&mut rng, inner.len());
        if let Some(combined) = inner.through(&view) {
            let all = positions(&inner);
            let expected: Vec<_> = positions(&view).iter().map(|&at| all[at as usize]).collect();
            assert_eq!(positions(&combined), expected, "{inner:?} through {view:?}");
            expressed += 1;
        }
    }
    assert!(expressed > 3000, "{expressed}");
}

#[test]
fn overlap_is_exact_on_small_layouts() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let (a, b) = (random_view(&mut rng, 120), random_view(&mut rng, 120));
        let in_a: HashSet<_> = positions(&a).into_iter().collect();
        let shared = positions(&b).iter().any(|at| in_a.contains(at));
        assert_eq!(a.may_overlap(&b), shared, "{a:?} and {b:?}");
        assert!(!a.may_repeat(), "{a:?}");
    }
}

#[test]
fn interleaved_parts_of_a_large_matrix_are_disjoint() {
    let matrix = Layout::contiguous(&[100_000, 100_000]);
    let part = |items: [SliceItem; 2]| matrix.sliced(&items).unwrap();
    assert!(!part(s![.., ..50_000]).may_overlap(&part(s![.., 50_000..])));
    assert!(!part(s![.., 7]).may_overlap(&part(s![.., 8])));
    assert!(!part(s![..;2, ..;2]).may_overlap(&part(s![1..;2, ..;2])));
    assert!(!part(s![5.., 5..]).may_overlap(&part(s![5.., 4])));
    assert!(part(s![.., 7]).may_overlap(&part(s![9, ..])));
}

#[test]
fn a_loop_nest_pairs_the_same_elements() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..2000 {
        let lead = random_view(&mut rng, 360);
        let layouts = [Layout::contiguous(&lead.shape), lead];
        let nest = LoopNest::new(&layouts[1], layouts.iter());
        let [first, second] = [0, 1].map(|k| {
            let (shape, strides) = (nest.extents.clone(), nest.strides(k).into());
            positions(&Layout { shape, strides, offset: nest.offsets[k] })
        });
        assert!(second.is_sorted());
        let expected = positions(&layouts[1]);
        assert_eq!(first.len(), expected.len());
        assert!(first.iter().zip(&second).all(|(&index, &at)| expected[index as usize] == at));
    }
}
