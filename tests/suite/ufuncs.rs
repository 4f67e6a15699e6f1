//! Every row of the op table, on every type that it takes, against NumPy and through NVRTC.

use cupric::{self as cp, Number, prelude::*};

use crate::support::numpy::{self, edges};
use crate::support::on_gpu;

/// Adds to `failures` if the result is not that of a NumPy call.
fn compare<T: Number>(ours: Expr<T>, call: String, failures: &mut String) {
    let objection = numpy::objection(&ours, &format!("ufunc_differences(ours, {call})"));
    if !objection.is_empty() {
        *failures += &format!("{call}: {objection}\n");
    }
    if !on_gpu() {
        assert!(ours.explain().unwrap().kernels()[0].ptx().unwrap().contains(".entry"));
    }
}

macro_rules! unary {
    ($type:ty, ($name:ident $numpy:literal $failures:ident)) => {
        let x = edges::<$type>();
        let call = format!("'{}', {}, {x}", stringify!($name), $numpy);
        compare(numpy::array::<$type>(&x).$name(), call, &mut $failures);
    };
}

macro_rules! binary {
    ($type:ty, ($name:ident $numpy:literal $failures:ident)) => {
        let x = edges::<$type>();
        let (a, call) = (
            numpy::array::<$type>(&x),
            format!("'{}', {}, {x}[:, None], {x}", stringify!($name), $numpy),
        );
        compare(cp::$name(a.slice(s![.., NewAxis]), &a), call, &mut $failures);
    };
}

macro_rules! tests {
    ($($arity:ident {$(
        $(#[$doc:meta])* $variant:ident $name:ident ($family:ident: $working:ident -> $result:ident)
        $cost:literal $numpy:literal $spellings:tt
    )*})*) => {$($(
        #[test]
        fn $name() {
            let mut failures = String::new();
            for_types!($family, $arity, ($name $numpy failures));
            assert!(failures.is_empty(), "{failures}");
        }
    )*)*};
}
cp::__op_table!(tests);

#[test]
fn operators_are_the_named_functions() -> cp::Result<()> {
    let (a, b) = (cp::asarray(&[-9, 9, -9, 125i8])?, cp::asarray(&[4, -4, -4, -30i8])?);
    assert_eq!(a.floor_divide(&b).to_vec()?, [-3, -3, 2, -5]);
    assert_eq!((&a % &b).to_vec()?, [3, -3, -1, -25]);
    assert_eq!((&a % 0).to_vec()?, [0; 4]);
    let python = |code| {
        format!("(lambda a, b: {code})(np.int8([-9, 9, -9, 125]), np.int8([4, -4, -4, -30]))")
    };
    numpy::assert_equal(-&a + &b * 3 - 1, &python("-a + b * 3 - 1"));
    numpy::assert_equal(100 / &a / &b, &python("100 / a / b"));
    numpy::assert_equal((!&a & &b | 5) ^ &a, &python("(~a & b | 5) ^ a"));
    numpy::assert_equal((&a << 2) + (64 >> &b), &python("(a << 2) + (64 >> b)"));
    Ok(())
}

#[test]
fn extreme_values_stay_exact() -> cp::Result<()> {
    assert_eq!(cp::asarray(&[3i64])?.pow(39).item()?, 4052555153018976267);
    assert!(cp::asarray(&[f32::NAN])?.sign().item()?.is_nan());
    let size = cp::asarray(&[Complex::new(3e30f32, 4e30)])?.abs().item()?;
    assert!((size / 5e30 - 1.0).abs() <= f32::EPSILON, "{size}");
    assert_eq!(cp::asarray(&[Complex::new(1.0, f64::MAX)])?.abs().item()?, f64::MAX);
    Ok(())
}

#[test]
fn complex_functions_scale_huge_and_tiny_parts() {
    let z = "np.complex64([3e38+3e38j, -3e38+1j, 1e-44+1e-44j, -1e-40-1e-30j, 89+1.5j, 1-89j])";
    let (x, mut failures) = (numpy::array::<Complex<f32>>(z), String::new());
    for (name, ours) in [("sqrt", x.sqrt()), ("log", x.log()), ("exp", x.exp()), ("sin", x.sin())] {
        compare(ours, format!("'{name}', np.{name}, {z}"), &mut failures);
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn scalar_exponents_take_numpys_shortcuts() {
    let x = numpy::array::<f32>(&edges::<f32>());
    for exponent in [2.0, 0.5, -1.0] {
        numpy::assert_equal(x.pow(exponent), &format!("edges('float32') ** {exponent}"));
    }
}

#[test]
fn where_broadcasts_all_three() -> cp::Result<()> {
    let mask = Array::from_slice(&[true, false, true, false, false, true], [2, 3])?;
    let (column, row) = (Array::from_slice(&[1, 2], [2, 1])?, cp::asarray(&[0.5f32, 1.5, 2.5])?);
    assert_eq!(cp::where_(&mask, &column, &row).to_vec()?, [1.0f64, 1.5, 1.0, 0.5, 1.5, 2.0]);
    assert_eq!(mask.where_(1u8, 7u8).to_vec()?, [1, 7, 1, 7, 7, 1]);
    Ok(())
}
