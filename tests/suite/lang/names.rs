//! A name means on the device what it means on the host. `tests/rejected/names.rs` has the cases
//! that do not compile.

use cupric::{self as cp, Complex, ErrorKind, f16, prelude::*};

use crate::support::assert_fails;

#[track_caller]
fn assert_refused<T: cp::Element + std::fmt::Debug>(call: Expr<T>, phrase: &str) {
    assert_fails(call.to_vec(), ErrorKind::Compile, &["names.rs:", phrase]);
}

/// Checks that a ufunc of one parameter gives what it gives on the host.
macro_rules! assert_as_on_host {
    ($ufunc:ident, $value:expr) => {
        assert_eq!($ufunc::map(cp::asarray(&[$value])?).item()?, $ufunc($value))
    };
}

#[test]
fn a_plain_function_that_hides_a_device_function_is_refused() {
    #[cp::device]
    fn double(x: f32) -> f32 {
        2.0 * x
    }
    #[allow(unused_imports)]
    use cupric::gpu::*;
    {
        fn erf(x: f32) -> f32 {
            x
        }
        fn double(x: f32) -> f32 {
            x
        }
        #[cp::vectorize]
        fn hides_intrinsic(x: f32) -> f32 {
            erf(x)
        }
        #[cp::device]
        fn inner(x: f32) -> f32 {
            double(x)
        }
        #[cp::vectorize]
        fn hides_users(x: f32) -> f32 {
            inner(x)
        }
        assert_refused(hides_intrinsic::map(0.5), "::erf`, which is not a device function");
        assert_refused(hides_users::map(0.5), "::double`, which is not a device function");
    }
}

#[test]
fn a_safe_function_cannot_stand_in_for_an_unsafe_one() -> cp::Result<()> {
    #[cp::device]
    unsafe fn peek(x: &[u32], i: usize) -> u32 {
        // SAFETY: the caller vouches for the index.
        unsafe { *x.get_unchecked(i) }
    }
    {
        fn peek(x: &[u32], i: usize) -> u32 {
            x[i % x.len()]
        }
        #[cp::kernel]
        fn far(x: &mut [u32]) {
            x[0] = peek(x, 1 << 40);
        }
        let launch = far::launch(Grid::new(1, 1), &mut cp::zeros([4]).eval()?);
        assert_fails(launch, ErrorKind::Compile, &["::peek`, which is not a device function"]);
    }
    Ok(())
}

trait Own: Copy {
    fn sqrt(self) -> Self;
    fn from_bits(bits: u32) -> Self;
}

impl Own for f32 {
    fn sqrt(self) -> Self {
        self
    }

    fn from_bits(bits: u32) -> Self {
        bits as f32
    }
}

#[test]
fn a_path_means_what_rustc_resolves_it_to() -> cp::Result<()> {
    #[cp::vectorize]
    fn qualified(x: f32) -> f32 {
        <f32 as Own>::sqrt(x)
    }
    #[cp::device]
    fn make<T: Own>(bits: u32) -> T {
        T::from_bits(bits)
    }
    #[cp::vectorize]
    fn by_parameter(bits: u32) -> f32 {
        make(bits)
    }
    #[allow(non_snake_case)]
    mod Ord {
        pub use std::cmp::max as min;
    }
    #[cp::vectorize]
    fn renamed(x: i32) -> i32 {
        Ord::min(x, 0)
    }
    assert_refused(qualified::map(4.0), "Own>::sqrt`, which is not a device function");
    assert_refused(by_parameter::map(4), "Own>::from_bits");
    assert_as_on_host!(renamed, 4);
    Ok(())
}

#[test]
#[allow(clippy::non_canonical_clone_impl, clippy::clone_on_copy, reason = "they are under test")]
fn a_records_own_clone_and_conversion_are_refused() {
    #[derive(Copy, cp::Record)]
    #[repr(C)]
    struct Counted(i32);
    impl Clone for Counted {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }
    impl From<&Counted> for Counted {
        fn from(other: &Self) -> Self {
            Self(-other.0)
        }
    }
    #[cp::vectorize]
    fn cloned(x: i32) -> i32 {
        (Counted(x), 1).clone().0.0
    }
    #[cp::vectorize]
    fn converted(x: i32) -> i32 {
        let same: Counted = From::from(&Counted(x));
        same.0
    }
    assert_refused(cloned::map(1), "does not give a copy");
    assert_refused(converted::map(1), "no `from(&Counted)`");
}

#[test]
fn a_types_own_method_without_the_attribute_is_not_taken_for_ords() {
    #[cp::device]
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    struct Corner(i32, i32);
    impl Corner {
        fn max(self, other: Self) -> Self {
            Self(self.0.max(other.0), self.1.max(other.1))
        }
    }
    #[cp::vectorize]
    fn upper(x: i32) -> i32 {
        Corner(x, 0).max(Corner(0, x)).1
    }
    assert_refused(upper::map(1), "one of its own needs `#[device]`");
}

#[test]
#[allow(non_snake_case, reason = "it is under test")]
fn the_hosts_operators_constructors_and_enums_are_refused() {
    #[cp::device]
    #[derive(Clone, Copy)]
    struct Metres(f32);
    impl std::ops::Neg for Metres {
        type Output = f32;

        fn neg(self) -> f32 {
            self.0
        }
    }
    enum Mode {
        Fast,
    }
    #[cp::vectorize]
    fn case<const K: u8>(x: f32) -> f32 {
        fn Some(_: f32) -> Option<f32> {
            None
        }
        match K {
            0 => -Metres(x),
            1 => Some(x).unwrap_or(0.0),
            _ => Mode::Fast as u8 as f32,
        }
    }
    assert_refused(case::map::<0>(1.0), "the `-` of `Metres` needs `#[device]`");
    assert_refused(case::map::<1>(1.0), "::Some`, which is not a device function");
    assert_refused(case::map::<2>(1.0), "a struct or an enum needs `#[device]`");
}

#[test]
fn an_option_under_another_name_is_refused() {
    use Option::Some as Just;
    #[cp::vectorize]
    fn is_small(x: u8) -> bool {
        matches!(x.checked_add(200), Just(..))
    }
    assert_refused(is_small::map(100), "has no variant `Just`");
}

#[test]
#[allow(non_upper_case_globals, reason = "it is under test")]
fn a_constant_named_none_is_a_constant() -> cp::Result<()> {
    struct Mode;
    impl Mode {
        const None: Option<u8> = Some(3);
    }
    #[cp::vectorize]
    fn is_three(x: u8) -> bool {
        matches!(x.checked_add(0), Mode::None)
    }
    assert_as_on_host!(is_three, 3u8);
    Ok(())
}

#[test]
fn a_trait_that_rustc_passes_over_does_no_harm() -> cp::Result<()> {
    #[allow(dead_code)]
    trait Unused {
        fn abs(&self) -> u8 {
            0
        }
        fn len(&mut self) -> u8 {
            0
        }
    }
    impl Unused for f32 {}
    impl Unused for [f32] {}
    #[cp::vectorize]
    fn mixed(x: f32) -> f32 {
        let matches = [x; 3].len();
        std::assert!(matches!(matches, 3));
        x.sqrt().abs() + matches as f32
    }
    assert_as_on_host!(mixed, 4.0f32);
    Ok(())
}

#[test]
fn the_traits_of_num_stay_usable() -> cp::Result<()> {
    use num_complex::ComplexFloat;
    use num_traits::{Inv, Pow, PrimInt, Signed, ToPrimitive};

    #[cp::device]
    fn bits<T: PrimInt + Signed>(x: T) -> u32 {
        x.abs().count_ones() + x.max(T::zero()).to_u32().unwrap()
    }
    #[cp::device]
    fn spread<T: cp::Float + Signed>(x: T, y: &T) -> T {
        x.abs() + y.abs() * x.signum()
    }
    #[cp::vectorize]
    fn doubly_bounded(x: f64) -> f64 {
        spread(x, &-2.0)
    }
    assert_as_on_host!(doubly_bounded, -0.5);
    #[cp::vectorize]
    fn through_references(x: i32) -> i32 {
        let (borrowed, mut best): (&i32, Option<_>) = (&x, None);
        for k in 0..2 {
            best = if k == 0 { None } else { Some(best.unwrap_or(k)) };
        }
        borrowed.abs() + borrowed.pow(2u32) + x.to_i32().unwrap() + bits(x) as i32 + best.unwrap()
    }
    #[cp::vectorize]
    fn complex(z: Complex<f64>) -> Complex<f64> {
        z.conj().inv().powi(2)
    }
    assert_as_on_host!(through_references, -3);
    assert_as_on_host!(complex, Complex::new(0.0, 2.0));
    Ok(())
}

#[test]
fn a_half_takes_the_methods_of_real_and_not_a_users() -> cp::Result<()> {
    trait Rough: Sized {
        fn ceil(self) -> Self {
            self
        }
        fn trunc(&self) -> f32 {
            0.0
        }
    }
    impl Rough for f16 {}
    #[cp::vectorize]
    fn by_value(x: f16) -> f16 {
        x.ceil()
    }
    #[cp::vectorize]
    fn by_reference(x: f16) -> f32 {
        x.trunc()
    }
    assert_refused(by_value::map(f16::ONE), "this `ceil` of `half::binary16::f16` is not");
    assert_refused(by_reference::map(f16::ONE), "this `trunc`");
    {
        use num_traits::real::Real;
        #[cp::device]
        fn size<T: Real>(x: T) -> T {
            x.abs()
        }
        #[cp::vectorize]
        fn standard(x: f16) -> f16 {
            x.abs().mul_add(x, size(x)).powi(2).max(x)
        }
        assert_as_on_host!(standard, f16::from_f32(-2.0));
    }
    Ok(())
}

#[test]
fn a_receiver_may_be_behind_three_references() -> cp::Result<()> {
    #[cp::vectorize]
    fn deep(x: f32) -> f32 {
        let (number, array) = (&&&x, &&&[x; 2]);
        number.sqrt() + array.len() as f32
    }
    assert_as_on_host!(deep, 4.0f32);
    Ok(())
}

mod with_float {
    use num_traits::Float;

    use super::{cp, f16};

    #[test]
    fn halves_and_untyped_literals_have_its_methods() -> cp::Result<()> {
        #[cp::vectorize]
        fn root(x: f16) -> f64 {
            x.sqrt().to_f64() + 9.0.sqrt()
        }
        assert_as_on_host!(root, f16::from_f32(4.0));
        Ok(())
    }
}
