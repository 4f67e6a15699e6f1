//! The paragraphs that many public functions' pages have in common.
//!
//! A page gives, in this order, the function's meaning, the shape and type of its result, whether
//! it waits for the device, an example or a link to one, and its errors.

/// Joins shared paragraphs, as in `#[doc = page!(lazy, see(sum), errors, bad_axes)]`.
macro_rules! page {
    ($($name:ident $(($function:ident))?),+) => {
        // rustdoc drops a first line that is quite empty, so this one has a space.
        concat!(" \n", $($crate::array::paragraph!($name $($function)?), "\n\n"),+)
    };
}

/// The text of each shared paragraph.
macro_rules! paragraph {
    // The result's shape.
    (reduces) => {
        "The result has the array's shape without `axes`, which may be `..` for all, `1` or `-1` \
         for one, or `[0, 2]` for several. Wrap them in [`Keep`](crate::Keep) to keep them, with \
         length 1."
    };
    (keeps_shape) => {
        "The result has the array's shape. If `axis` is `..`, the array is first flattened in \
         row-major order."
    };
    (offset) => {
        "`offset` counts diagonals above the main one, or below it if it is negative."
    };
    (triangle) => {
        "The result has the array's shape, except that a vector is first repeated as each row of a \
         square matrix."
    };
    (triangle_indices) => {
        "The results are two vectors: the elements' rows and their columns, in row-major order."
    };
    (variables) => {
        "Each row of the array holds the observations of one variable, and a vector is one \
         variable. The result has shape `(m, m)` for `m` variables, and no axes for one."
    };

    // The result's element type. Most are named after an associated type of `Number`.
    (Same) => {
        "The result keeps the element type."
    };
    (Bool) => {
        "The result's element type is `bool`."
    };
    (Byte) => {
        "The result's element type is `u8`."
    };
    (Counted) => {
        "The result keeps the element type, except that `bool` gives `i8`."
    };
    (Total) => {
        "A float or complex element type is kept. Unsigned integers give `u64`, and signed \
         integers and `bool` give `i64`."
    };
    (Quotient) => {
        "A float or complex element type is kept. Integers and `bool` give `f64`."
    };
    (Inexact) => {
        "A float or complex element type is kept. `bool` and 8-bit integers give `f16`, 16-bit \
         integers give `f32`, and wider ones give `f64`."
    };
    (Real) => {
        "A real element type is kept, and a complex one gives the type of its parts."
    };
    (Phase) => {
        "A float element type is kept, and a complex one gives the type of its parts. 8-bit \
         integers give `f16`, 16-bit integers give `f32`, and wider ones give `f64`."
    };
    (RealQuotient) => {
        "A float element type is kept, and a complex one gives the type of its parts. Integers and \
         `bool` give `f64`."
    };

    // Whether it waits.
    (lazy) => {
        "It only builds an expression, and does not wait for the device."
    };
    (view) => {
        "It only builds an expression, and does not wait for the device. The result is a view: it \
         fuses with what reads it, and evaluating a view of an array copies nothing."
    };
    (splits) => {
        "It only builds expressions, and does not wait for the device. Each part is a view, so \
         evaluating a part of an array copies nothing."
    };
    (checks_indices) => {
        "It waits for the device to check the indices, and then queues the writes. It may \
         need no wait for an array of indices that has passed before, or for those straight from \
         `argmin` or `argmax` over no longer an axis. With \
         indices in a [`NoWait`](crate::NoWait), it queues the check too, and does not wait."
    };
    (sized_by_data) => {
        "The result's shape depends on the data, so it runs at once and waits for the device."
    };
    (queues) => {
        "It queues the work, and waits for the device only where [`eval`](fn@crate::eval) would."
    };
    (downloads) => {
        "It waits for the device to finish the work on the current stream."
    };

    // The example.
    (see $function:ident) => {
        concat!(
            "See [`",
            stringify!($function),
            "`](fn@crate::",
            stringify!($function),
            ") for an example."
        )
    };

    // The errors.
    (errors) => {
        "# Errors"
    };
    (bad_axis) => {
        "The expression holds an `Index` error if the axis is out of range."
    };
    (bad_axes) => {
        "The expression holds an `Index` error if an axis is out of range or is named twice."
    };
    (empty_axes) => {
        "It holds a `Shape` error if the axes have no elements."
    };
    (too_large) => {
        "The expression holds a `Shape` error if the result would have too many axes or elements."
    };
    (matrix_too_large) => {
        "Both expressions hold a `Shape` error if the matrix would have too many elements."
    };
    (no_triangle) => {
        "The expression holds a `Shape` error if the array has no axes."
    };
    (bad_variables) => {
        "The expression holds a `Shape` error unless the array has one or two axes."
    };
    (bad_join) => {
        "The expression holds a `Value` error if there are no arrays, and a `Shape` error if their \
         shapes differ other than along the axis that they are joined on."
    };
    (index_faults) => {
        "The indices are checked on the device. If one is out of range, the next download or \
         [`synchronize`](crate::synchronize) returns an `Index` error that gives its value."
    };
    (bad_operands) => {
        "The expression holds a `Shape` error if the operands do not broadcast together."
    };
    (bad_scalar) => {
        "It holds a `Value` error if an integer given through [`scalar`](crate::scalar) does not \
         fit the promoted type."
    };
    (evaluates) => {
        "It can fail as [`eval`](fn@crate::eval) can: with the error that an expression holds, or \
         because a kernel does not compile or the device has no room."
    };
    (reports_faults) => {
        "It also reports a fault: an error that one of its own kernels, or an earlier one, has \
         found while it ran, such as an index out of range."
    };
}

pub(crate) use {page, paragraph};
