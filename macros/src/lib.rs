//! cupric's procedural macros, which it re-exports. They turn Rust syntax into a tree for the
//! library to translate, and write no C themselves.

mod body;
mod function;
mod graph_state;
mod items;
mod ix;
mod launchers;
mod nesting;
mod options;
mod signature;
mod slice;
mod tidy;

use proc_macro::{Literal, Span, TokenStream, TokenTree};

use function::Role;

fn expand(role: Role, options: TokenStream, item: TokenStream) -> TokenStream {
    match items::expand(role, options.into(), item.clone().into()) {
        Ok(tokens) => tokens.into(),
        Err(error) => TokenStream::from_iter([error.into_compile_error().into(), item]),
    }
}

/// Makes a function of scalars into a ufunc. It stays a Rust function, which the host and other
/// device code can call, and gains these:
///
/// | Function | Gives |
/// |---|---|
/// | `f::map(a, b, ..)` | an `Expr`, or a tuple of them, that broadcasts its arguments and fuses |
/// | `f::outer(a, b)` | for two parameters, `f` of every pair, with the axes of `a` first |
/// | `f::reduce(x, axes)`, `f::accumulate(x, axis)` | for `fn(T, T) -> T`, the elements combined from left to right, or each step of that |
///
/// An argument is an array, an expression, a scalar or host data, of a type that casts safely to
/// its parameter's. A type parameter becomes the promotion of its arguments.
///
/// | A parameter or a result that is | Stands for |
/// |---|---|
/// | an element, such as a number, a struct or an enum | one element of an array |
/// | a fixed array, such as `[f32; 3]` | an array's last axes |
/// | `&[T]` or `&Nd<T, N>`, as a parameter | a whole array, which does not broadcast |
///
/// | Option | Effect |
/// |---|---|
/// | `types(f32, f64)` | a type parameter becomes the one listed, or else the first that can hold it |
/// | `reorderable` | promises that order and grouping do not matter, so `reduce` and `accumulate` run in parallel |
/// | `fastmath` | approximate `f32` division and functions, here and in what it calls |
/// | `lineinfo`, `debug`, `unchecked` | as for [`macro@kernel`] |
///
/// `cupric::manual::language` describes the Rust that a body may use.
///
/// ```
/// #[cupric::vectorize]
/// fn collatz_steps(start: u64) -> u32 {
///     let (mut n, mut steps) = (start, 0);
///     while n > 1 {
///         n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
///         steps += 1;
///     }
///     steps
/// }
///
/// assert_eq!(collatz_steps(27), 111);
/// let steps = collatz_steps::map(cupric::arange(0u64, 100, 1));
/// assert_eq!(steps.argmax(..).item()?, 97);
/// # Ok::<(), cupric::Error>(())
/// ```
#[proc_macro_attribute]
pub fn vectorize(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Role::Vectorize, options, item)
}

/// Applies a closure to each element of some arrays, as a [`macro@vectorize`] function would be.
///
/// The arguments follow the closure. A parameter without a type has that of its argument's elements. The
/// closure can name the host's variables, if they hold up to 512 bytes each and nothing on the heap. Their
/// values are copied now, and a new value compiles no new kernel.
///
/// ```
/// use cupric as cp;
///
/// let (x, gain) = (cp::asarray(&[1.0f32, -2.0])?, 3.0);
/// assert_eq!(cp::map!(|x| if x > 0.0 { gain * x } else { 0.0 }, &x).to_vec()?, [3.0, 0.0]);
///
/// let (codes, table) = (cp::asarray(&[1u8, 0])?, cp::asarray(&[0.5f32, 8.0])?);
/// let decoded = cp::map!(|code, table: &[f32]| table[code as usize], &codes, &table);
/// assert_eq!(decoded.to_vec()?, [8.0, 0.5]);
/// # Ok::<(), cp::Error>(())
/// ```
#[proc_macro]
pub fn map(input: TokenStream) -> TokenStream {
    launchers::closure::map(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a function of slices into a generalised ufunc, with NumPy's signature for it.
///
/// An operand's *core* is its last axes, which the signature names and the function sees whole. The other
/// axes broadcast, and one thread makes each call. The function gains `f::map(..)`, which takes the inputs
/// and then the length of each axis that only an output has. It gives an `Expr`, or a tuple of them.
///
/// | Core | Input | Output |
/// |---|---|---|
/// | `()` | `T` | `&mut T`, or a value that is returned, after the other outputs |
/// | `(n)` | `&[T]` | `&mut [T]` |
/// | `(m,n)` | `&Nd<T, 2>` | `&mut Nd<T, 2>` |
///
/// Each output starts as zeros. The options after the signature are those of [`macro@vectorize`], but for
/// `reorderable`. For a core along another axis, pass a transposed view, which is not copied.
///
/// ```
/// use cupric as cp;
///
/// #[cp::guvectorize("(n),()->(n)")]
/// fn smooth(x: &[f32], keep: f32, out: &mut [f32]) {
///     let mut level = 0.0;
///     for (out, x) in out.iter_mut().zip(x) {
///         level = keep * level + x;
///         *out = level;
///     }
/// }
///
/// let x = cp::asarray(&[[4.0f32, 0.0], [0.0, 8.0]])?;
/// assert_eq!(smooth::map(&x, 0.5).to_vec()?, [4.0, 2.0, 0.0, 8.0]);
/// assert_eq!(smooth::map(x.t(), 0.5).t().to_vec()?, [4.0, 0.0, 2.0, 8.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[proc_macro_attribute]
pub fn guvectorize(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Role::Guvectorize, options, item)
}

/// Makes a function into a kernel, which every thread of a grid runs.
///
/// It takes arrays as `&[T]`, `&mut [T]`, `&Nd<T, N>` or `&mut Nd<T, N>`, and anything else by value.
/// That can be a struct of arrays, for which see `cupric::traits::StructArgument`.
/// A parameter marked `#[constant]` is compiled in, once for each value that it is given.
///
/// | Function | Does |
/// |---|---|
/// | `k::launch(grid, arguments..)` | queues it |
/// | `k::source()` | gives its CUDA C |
/// | `k::ptx()`, `k::ptx_for(90)` | gives its PTX, with no need for a GPU |
/// | `k::resources()` | gives its registers, shared and local bytes on the current GPU |
///
/// The last four also take the values of its `#[constant]` parameters.
///
/// | Option | Effect |
/// |---|---|
/// | `lineinfo` | profilers and sanitizers name Rust's lines |
/// | `debug` | full debug information, `debug_assert!`, and faults on integer overflow |
/// | `fastmath` | contraction, approximate functions and flush to zero |
/// | `unchecked` | no checks of indices or divisors; it must be an `unsafe fn` |
/// | `launch_bounds(256)`, `launch_bounds(256, 2)` | the most threads in a block, and the fewest blocks on a multiprocessor |
/// | `max_registers = 32` | a limit for each thread |
///
/// `cupric::manual::language` describes the Rust that a body may use, and `cupric::gpu` has thread
/// indices, shared memory and atomics.
///
/// ```
/// use cupric::{self as cp, gpu::*, prelude::*};
///
/// #[cp::kernel]
/// fn count_above(image: &Nd<f32, 2>, level: f32, counts: &mut [u32]) {
///     let Dim3 { x: column, y: row, .. } = global_idx();
///     if let Some(&pixel) = image.get([row, column]) && pixel > level {
///         atomic_add(&mut counts[row], 1);
///     }
/// }
///
/// let image = cp::asarray(&[[0.1f32, 0.9, 0.7], [0.6, 0.2, 0.3]])?;
/// let mut counts = cp::zeros::<u32>([2]).eval()?;
/// count_above::launch(Grid::over([3, 2]), &image, 0.5, &mut counts)?;
/// assert_eq!(counts.to_vec()?, [2, 1]);
/// # Ok::<(), cp::Error>(())
/// ```
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Role::Kernel, options, item)
}

/// Lets kernels and ufuncs use a function, a struct, an enum, a trait or an impl. Each stays ordinary Rust,
/// which the host can use too.
///
/// On a type it goes above any `derive`, so that the device has the derived comparisons. A type without a
/// `repr` is given one, and if it is `Copy` and its fields are plain data, arrays can hold it.
///
/// A function has its caller's options, and may add `lineinfo`, `debug` and `fastmath`.
///
/// ```
/// use cupric as cp;
///
/// #[cp::device]
/// #[derive(Clone, Copy)]
/// struct Span {
///     low: f32,
///     high: f32,
/// }
///
/// #[cp::device]
/// impl Span {
///     const WATER: Self = Self { low: 32.0, high: 212.0 };
///
///     fn at(self, t: f32) -> f32 {
///         self.low + (self.high - self.low) * t
///     }
/// }
///
/// #[cp::vectorize]
/// fn fahrenheit(celsius: f32) -> f32 {
///     Span::WATER.at(celsius / 100.0)
/// }
///
/// assert_eq!(fahrenheit::map(&[0.0f32, 50.0]).to_vec()?, [32.0, 122.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Role::Device, options, item)
}

/// Makes a `Copy` struct or enum with a `repr` an element type that device code can use too. The trait of
/// this name has an example.
#[proc_macro_derive(Record)]
pub fn derive_record(item: TokenStream) -> TokenStream {
    let derived = syn::parse(item).and_then(|input: syn::DeriveInput| {
        // A `#[device]` below this does the same work.
        let is_left = input.attrs.iter().any(tidy::is_device_attribute);
        if is_left { Ok(Default::default()) } else { items::record::derive(input, &[]) }
    });
    derived.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets a struct be the state of a `Graph`. It must be `Clone`, and each field must be such a state itself:
/// an array, a generator, a list of those, or another such struct.
///
/// ```
/// use cupric::{self as cp, Graph, prelude::*};
///
/// #[derive(Clone, cp::GraphState)]
/// struct Particles {
///     position: Array<f64>,
///     velocity: Array<f64>,
/// }
///
/// let start = Particles { position: cp::zeros([2]).eval()?, velocity: cp::asarray(&[1.0, 2.0])? };
/// let mut graph = Graph::record(&start, |state: &mut Particles| {
///     state.position += &state.velocity * 0.5;
///     Ok(())
/// })?;
/// graph.replay(4)?;
/// assert_eq!(graph.state()?.position.to_vec()?, [2.0, 4.0]);
/// # Ok::<(), cp::Error>(())
/// ```
#[proc_macro_derive(GraphState)]
pub fn derive_graph_state(item: TokenStream) -> TokenStream {
    syn::parse(item)
        .and_then(graph_state::derive)
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Marks a function of `cupric::gpu`. Its body is for the host, and the device uses the built-in of
/// the same name.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn intrinsic(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Role::Intrinsic, options, item)
}

/// Expands to its input, which is the path of a callee's struct. If there is no such struct,
/// rustc's error names this macro, which is the only way to add advice to that error.
#[doc(hidden)]
#[proc_macro]
pub fn a_function_called_here_needs_the_device_attribute(path: TokenStream) -> TokenStream {
    let respanned = path.into_iter().map(|mut token| {
        if matches!(&token, TokenTree::Ident(name) if name.to_string() != "$crate") {
            token.set_span(Span::call_site().located_at(token.span()));
        }
        token
    });
    respanned.collect()
}

/// Expands to the names of the methods that the macros take for standard ones, for the library to test.
#[doc(hidden)]
#[proc_macro]
pub fn built_in_methods(_: TokenStream) -> TokenStream {
    TokenTree::from(Literal::string(body::BUILT_IN_METHODS)).into()
}

/// Expands `ix!`.
#[doc(hidden)]
#[proc_macro]
pub fn expand_ix(input: TokenStream) -> TokenStream {
    ix::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Expands the items of `s![]` to an array.
#[doc(hidden)]
#[proc_macro]
pub fn slice_items(input: TokenStream) -> TokenStream {
    slice::items(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Expands one item of `s![]`. A `macro_rules!` macro cannot look inside a range for minus signs.
#[doc(hidden)]
#[proc_macro]
pub fn slice_item(input: TokenStream) -> TokenStream {
    slice::item(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
