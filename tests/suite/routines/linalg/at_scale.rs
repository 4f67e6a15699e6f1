//! Sizes at which a GPU's work is split among several calls, or goes to another library routine.

use super::*;

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn many_small_matrices() {
    let shape = [100_000, 3, 3];
    for check in [lu::<f32>, cholesky::<f32>, eigh::<f32>, svd::<f32>] {
        check(&shape);
    }
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn many_right_hand_sides() {
    solves::<f32>(&[3, 3], &[600_000, 3, 1]);
    solves::<f32>(&[2, 3, 3], &[3, 100_000]);
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn large_singular_value_problems_of_any_rank() {
    for shape in [&[130, 97][..], &[2, 100, 300], &[700, 700]] {
        for check in [svd::<f32>, svd::<f64>, svd::<C32>, svd::<C64>, pinv::<f64>] {
            check(shape);
        }
        svd_of(deficient::<f32>(shape, 40));
        let (a, code) = deficient::<f64>(shape, 96);
        assert!(linalg::matrix_rank(&a).unwrap().to_vec().unwrap().iter().all(|&rank| rank == 96));
        svd_of((a, code));
    }
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn stacks_of_large_matrices() {
    for check in [lu::<C32>, cholesky::<f64>, qr::<f32>, eigh::<f64>, svd::<f64>] {
        check(&[2, 257, 257]);
    }
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn stacks_of_middling_eigenproblems() {
    for shape in [[32, 64, 64], [5, 33, 33], [5, 128, 128], [4, 128, 128]] {
        println!("shape {shape:?}");
        [eigh::<f32>, eigh::<f64>, eigh::<C32>].iter().for_each(|check| check(&shape));
    }
}

#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn long_stacks_of_every_small_side() {
    for side in [2, 4, 6, 8, 9, 16, 17, 32] {
        println!("side {side}");
        for check in [lu::<f32>, cholesky::<f32>, qr::<f32>, eigh::<f32>, svd::<f32>] {
            check(&[259, side, side]);
        }
    }
    lstsq::<f32>(&[200_000, 16]);
}

// The batched routines see only a list of addresses, and these matrices' addresses are not
// multiples of 16.
#[test]
#[ignore = "slow on the CPU device; scripts/test runs it where there is a GPU"]
fn stacks_of_odd_sides() {
    for side in [129, 255] {
        println!("side {side}");
        solves::<f32>(&[3, side, side], &[3, side, 131]);
        cholesky::<f32>(&[3, side, side]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn vectors_beyond_32_bits_are_refused_before_they_are_allocated() {
    let factors = linalg::svd(cp::ones::<f64>([1_000_000, 2]));
    assert_fails(factors, ErrorKind::Shape, &["1000000 by 1000000", "2147483647"]);
}
