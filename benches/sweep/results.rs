//! Evaluates what a row's call gives, and keeps the arrays when they are to be examined.

use std::path::Path;

use cupric::linalg::{LeastSquares, Solvable};
use cupric::sparse::{Format, Matrix, Solution};
use cupric::{self as cp, Element, FloatOrComplex, Result, prelude::*};
use serde_json::{Value, json};

/// An array of any type.
pub trait Stored {
    fn json(&self) -> Value;
    fn bytes(&self) -> usize;
    fn save(&self, path: &Path) -> Result<()>;
}

impl<T: Element> Stored for Array<T> {
    fn json(&self) -> Value {
        json!({ "shape": self.shape(), "dtype": T::DTYPE.to_string() })
    }

    fn bytes(&self) -> usize {
        self.len() * size_of::<T>()
    }

    fn save(&self, path: &Path) -> Result<()> {
        cp::save(path, self)
    }
}

/// The arrays that one call gave.
pub struct Results {
    /// `None` while a call is being timed.
    arrays: Option<Vec<Box<dyn Stored>>>,
    is_input: bool,
}

impl Results {
    pub fn kept() -> Self {
        Self { arrays: Some(Vec::new()), is_input: false }
    }

    pub fn dropped() -> Self {
        Self { arrays: None, is_input: false }
    }

    /// Takes an input as the result, if there is none yet.
    #[inline(never)]
    pub fn or_input(&mut self, input: &impl AsResult) {
        if let Some(arrays) = self.arrays.as_mut().filter(|arrays| arrays.is_empty()) {
            arrays.extend(input.as_result());
            self.is_input = true;
        }
    }

    pub fn json(&self) -> Value {
        self.arrays.iter().flatten().map(|array| array.json()).collect()
    }

    /// The size of the results that are not inputs.
    pub fn new_bytes(&self) -> usize {
        self.arrays.iter().flatten().filter(|_| !self.is_input).map(|array| array.bytes()).sum()
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let mut numbered = self.arrays.iter().flatten().enumerate();
        numbered.try_for_each(|(k, array)| array.save(&folder.join(format!("result{k}.npy"))))
    }
}

/// An input, which is a call's result if it is an array that the call wrote.
pub trait AsResult {
    fn as_result(&self) -> Option<Box<dyn Stored>> {
        None
    }
}

impl<T: Element> AsResult for Array<T> {
    fn as_result(&self) -> Option<Box<dyn Stored>> {
        Some(Box::new(self.clone()))
    }
}

impl<T> AsResult for Vec<T> {}

/// What a row's call may give.
pub trait Finish {
    /// Evaluates it, with all its expressions in one plan.
    fn finish(self, results: &mut Results) -> Result<()>;
}

impl<T: Element> Finish for Array<T> {
    fn finish(self, results: &mut Results) -> Result<()> {
        if let Some(arrays) = &mut results.arrays {
            arrays.push(Box::new(self));
        }
        Ok(())
    }
}

/// None of these is inlined, since hundreds of rows share them.
macro_rules! finish {
    ($([$($generics:tt)*] $type:ty, |$this:ident, $results:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Finish for $type {
            #[inline(never)]
            fn finish(self, $results: &mut Results) -> Result<()> {
                let $this = self;
                $body
            }
        }
    )*};
}

finish! {
    [] (), |_unit, _results| Ok(());
    [F: Finish] Result<F>, |result, results| result?.finish(results);
    [T: Element] Expr<T>, |x, results| x.eval().finish(results);
    [T: Element] [Expr<T>; 2], |pair, results| Vec::from(pair).finish(results);
    [T: Element] Vec<Expr<T>>, |list, results| cp::eval(list).finish(results);
    [T: Element, U: Element] (Expr<T>, Expr<U>), |pair, results| cp::eval(pair).finish(results);
    [T: Element] Vec<Array<T>>, |list, results| list.into_iter().try_for_each(|x| x.finish(results));
    [T: Element, U: Element] (Array<T>, Array<U>), |pair, results| {
        pair.0.finish(results).and_then(|()| pair.1.finish(results))
    };
    [T: Element, U: Element] (Array<T>, Array<U>, Array<T>), |svd, results| {
        (svd.0, svd.1).finish(results).and_then(|()| svd.2.finish(results))
    };
    [T: Solvable] LeastSquares<T>, |fit, results| fit.x.finish(results);
    [T: FloatOrComplex, F: Format] Matrix<T, F>, |a, results| a.data().clone().finish(results);
    [T: FloatOrComplex] Solution<T>, |found, results| found.x.finish(results);
}
