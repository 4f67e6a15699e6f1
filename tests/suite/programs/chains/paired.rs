//! Operations that are applied both to an expression and to its model.

use cupric::{self as cp, prelude::*};

use super::exact::Exact;
use super::host::{Host, indexed_positions, len_of};
use super::splitting::whole;
use super::windows::Window;
use crate::support::mock::is_mock;

/// Whether an operation's results stay within a limit. `bound` computes their largest magnitude
/// from that of each operand.
pub fn stays_within<T: Exact, const N: usize>(
    limit: Option<u64>,
    operands: [&Host; N],
    bound: impl Fn([u128; N]) -> u128,
) -> bool {
    let size = |(real, imaginary): (i64, i64)| real.unsigned_abs() + imaginary.unsigned_abs();
    let magnitude =
        |host: &Host| host.values.iter().fold(0, |most, &x| size(T::parts(x)).max(most));
    limit.is_none_or(|limit| bound(operands.map(|host| magnitude(host).into())) <= limit.into())
}

pub fn stays_exact<T: Exact, const N: usize>(
    operands: [&Host; N],
    bound: impl Fn([u128; N]) -> u128,
) -> bool {
    stays_within::<T, N>(T::LIMIT, operands, bound)
}

/// An expression, its model, and the text that describes it when a test fails.
#[derive(Clone)]
pub struct Paired<T: Exact> {
    pub device: Expr<T>,
    pub host: Host,
    pub text: String,
}

pub fn upload<T: Exact>(host: &Host) -> Array<T> {
    let values: Vec<_> = host.values.iter().map(|&value| T::of(value)).collect();
    cp::asarray(&values[..]).unwrap().reshape(&host.shape[..]).eval().unwrap()
}

#[track_caller]
pub fn check<T: Exact>(array: &Array<T>, host: &Host, what: &str) {
    assert_eq!(array.shape(), host.shape, "the shape of {what}");
    // The mock computes no values. With no download, its launches also form longer bursts.
    if is_mock() {
        return;
    }
    let (ours, model) = (whole(array.into()).to_vec().unwrap(), &host.values[..]);
    let wrong: Vec<_> = (0..model.len()).filter(|&k| ours[k] != T::of(model[k])).collect();
    if let Some(&k) = wrong.first() {
        let (count, len) = (wrong.len(), model.len());
        panic!(
            "{count} of {len} are wrong in {what}: element {k} is {:?}, not {}",
            ours[k], model[k]
        );
    }
}

impl<T: Exact> Paired<T> {
    /// The outcome of a `call` on this value, given its expression and its model.
    pub fn then<U: Exact>(&self, call: &str, device: Expr<U>, host: Host) -> Paired<U> {
        Paired { device, host, text: format!("{}.{call}", self.text) }
    }

    pub fn expr(&self) -> Expr<T> {
        self.device.clone()
    }

    pub fn slice(&self, window: &Window) -> Self {
        let host = self.host.pick(&window.shape, &window.positions);
        self.then(&format!("slice({})", window.text), self.expr().slice(&window.items), host)
    }

    pub fn permute(&self, axes: &[usize]) -> Self {
        self.then(&format!("permute({axes:?})"), self.expr().permute(axes), self.host.permute(axes))
    }

    pub fn reshape(&self, shape: &[usize]) -> Self {
        let host = self.host.reshape(shape);
        self.then(&format!("reshape({shape:?})"), self.expr().reshape(shape), host)
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Self {
        let host = self.host.broadcast_to(shape);
        self.then(&format!("broadcast_to({shape:?})"), self.expr().broadcast_to(shape), host)
    }

    pub fn cast<U: Exact>(&self) -> Paired<U> {
        let host = self.host.map(|x| U::from_real(T::parts(x).0));
        self.then(&format!("cast({})", U::DTYPE), self.expr().cast(), host)
    }

    /// Casts integers, by way of `i16` if they could overflow.
    fn converted<U: Exact>(&self) -> Paired<U> {
        let fits = stays_within::<T, 1>(U::LIMIT, [&self.host], |[x]| x);
        if fits { self.cast() } else { self.cast::<i16>().cast() }
    }

    /// Wraps the values to bytes. The cast goes through `i64`, since a float that is out of range
    /// saturates.
    pub fn narrowed(&self) -> Self {
        self.cast::<i64>().cast::<u8>().cast()
    }

    pub fn unary(&self, choice: usize) -> Self {
        let (x, host) = (self.expr(), &self.host);
        let integers = || self.cast::<i64>();
        match choice % 10 {
            0..3 => self.then("negative()", -x, host.map(|x| T::wrap(x.wrapping_neg()))),
            3 | 4 => self.then("copy()", x.copy(), host.clone()),
            5 => integers().cast::<i16>().cast(),
            6 => integers().cast::<i8>().cast(),
            7 => integers().cast::<u16>().converted(),
            8 => integers().cast::<u32>().converted(),
            _ => self.narrowed(),
        }
    }

    pub fn binary(&self, other: &Self, choice: usize) -> Self {
        let choice = choice % 10;
        if choice == 9 {
            return self.cast::<i64>().divided(&other.cast()).converted();
        }
        let bound = |[a, b]: [u128; 2]| if choice == 2 { a * b } else { a + b };
        if !stays_exact::<T, 2>([&self.host, &other.host], bound) {
            return self.narrowed().binary(&other.narrowed(), choice);
        }
        let (a, b) = (self.expr(), other.expr());
        let (name, device, model): (_, _, fn(i64, i64) -> i64) = match choice {
            1 => ("subtract", a - b, i64::wrapping_sub),
            2 => ("multiply", a * b, T::product),
            3 => ("maximum", a.maximum(b), i64::max),
            4 => ("less", a.lt(b).cast(), |a, b| T::from_real((a < b).into())),
            5 => ("minimum", a.minimum(b), i64::min),
            6 => ("not_equal", a.not_equal(b).cast(), |a, b| T::from_real((a != b).into())),
            7 => ("negated_where_less", cp::where_(a.clone().lt(&b), -a, b), |a, b| {
                if a < b { a.wrapping_neg() } else { b }
            }),
            _ => ("add", a + b, i64::wrapping_add),
        };
        let host = self.host.zip(&other.host, |a, b| T::wrap(model(a, b)));
        self.then(&format!("{name}({})", other.text), device, host)
    }

    /// Pairs the gather `device` with its model, which reads along an axis at `indices`. The
    /// indices have the result's shape.
    pub fn gathered(&self, call: &str, device: Expr<T>, axis: usize, indices: &Host) -> Self {
        let positions = indexed_positions(&self.host.shape, axis, indices);
        self.then(call, device, self.host.pick(&indices.shape, &positions))
    }

    pub fn roll(&self, shift: usize, axis: usize) -> Self {
        let indices = Host::coordinates(&self.host.shape, axis).map(|at| at - shift as i64);
        let device = self.expr().roll(shift as isize, axis);
        self.gathered(&format!("roll({shift}, {axis})"), device, axis, &indices)
    }

    pub fn append(&self, other: &Self, axis: usize) -> Self {
        let device = cp::concatenate([self.expr(), other.expr()], axis);
        self.then(
            &format!("append({}, {axis})", other.text),
            device,
            self.host.append(&other.host, axis),
        )
    }

    /// Applies the reduction that `choice` picks. The axes must ascend, and are kept with length 1.
    pub fn reduce(&self, axes: &[usize], choice: usize) -> Self {
        let (x, host, keep) = (self.expr(), &self.host, Keep(axes));
        let terms = len_of(&Vec::from_iter(axes.iter().map(|&axis| host.shape[axis])));
        let call = |name: &str| format!("{name}(Keep({axes:?}))");
        // Only sums and counts have a value for no terms.
        match choice % if terms == 0 { 3 } else { 6 } {
            0 | 1 if stays_exact::<T, 1>([host], |[x]| x * terms as u128) => {
                let sums = host.fold(axes, 0, i64::wrapping_add, T::wrap);
                self.then(&call("sum"), x.sum(keep).cast(), sums)
            }
            2 => {
                let counts = host.fold(axes, 0, |count, x| count + i64::from(x != 0), |n| n);
                self.then(&call("count_nonzero"), x.count_nonzero(keep), counts).converted()
            }
            3 => {
                let step = |(least, at, seen), x| match x < least {
                    true => (x, seen, seen + 1),
                    false => (least, at, seen + 1),
                };
                let first = host.fold(axes, (i64::MAX, 0, 0), step, |state| state.1);
                self.then(&call("argmin"), x.argmin(keep), first).converted()
            }
            4 => self.then(&call("min"), x.min(keep), host.fold(axes, i64::MAX, i64::min, T::wrap)),
            _ => self.then(&call("max"), x.max(keep), host.fold(axes, i64::MIN, i64::max, T::wrap)),
        }
    }

    pub fn cumsum(&self, axis: usize) -> Self {
        if !stays_exact::<T, 1>([&self.host], |[x]| x * self.host.shape[axis] as u128) {
            return self.cast::<i64>().cumsum(axis).cast::<i16>().cast();
        }
        let host = self.host.cumsum(axis).map(T::wrap);
        self.then(&format!("cumsum({axis})"), self.expr().cumsum(axis).cast(), host)
    }
}

impl Paired<i64> {
    /// The floor of the quotient, which is 0 for a divisor of 0.
    fn divided(&self, divisor: &Self) -> Self {
        let floor = |a: i64, b: i64| match b {
            0 => 0,
            _ => (i128::from(a) * i128::from(b.signum())).div_euclid(i128::from(b).abs()) as i64,
        };
        let (device, host) =
            (self.expr().floor_divide(divisor.expr()), self.host.zip(&divisor.host, floor));
        self.then(&format!("floor_divide({})", divisor.text), device, host)
    }
}
