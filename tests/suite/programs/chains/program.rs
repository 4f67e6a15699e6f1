//! A program's live arrays, and the steps that read, write, share and drop them.

use cupric::{self as cp, prelude::*};
use fastrand::Rng;

use super::exact::Exact;
use super::host::{Host, indexed_positions, len_of};
use super::paired::{Paired, check, stays_exact, stays_within, upload};
use super::splitting::{split, whole};

pub const ARRAYS: usize = 3;
const MAX_WITNESSES: usize = 3;

/// The state of a generated program. A step's *form* is the set of choices that decide its kernels.
/// Each form is repeated with other details: values, targets and sharing.
pub struct Program<T: Exact> {
    /// Seeds each step's form. It is the same in every run of a program.
    forms: Rng,
    /// Makes the choices of this step's form. It starts again for each repeat of the step.
    pub form: Rng,
    /// Chooses values, arrays and owners.
    pub detail: Rng,
    /// Whether this repeat departs from its form's offsets and aliasing.
    pub strays: bool,
    /// The shape of `arrays`, `lazy` and `bytes`.
    pub shape: Vec<usize>,
    arrays: Vec<(Array<T>, Host)>,
    /// The array that this step writes.
    pub target: usize,
    pub lazy: Paired<T>,
    /// An operand of another width.
    pub bytes: Paired<u8>,
    /// Clones, views and expressions from earlier steps, which no write may change.
    witnesses: Vec<Paired<T>>,
    pub nodes: usize,
    log: Vec<String>,
}

impl<T: Exact> Drop for Program<T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log.join("\n"));
        }
    }
}

fn random<T: Exact>(detail: &mut Rng, shape: &[usize], name: &str) -> Paired<T> {
    let values = (0..len_of(shape))
        .map(|_| T::from_parts(detail.i8(..).into(), detail.i64(-3..4)))
        .collect();
    let host = Host::new(shape, values);
    Paired { device: split(upload(&host)).into(), host, text: name.into() }
}

fn stored<T: Exact>(x: Paired<T>) -> (Array<T>, Host) {
    (split(x.device.eval().unwrap()), x.host)
}

impl<T: Exact> Program<T> {
    pub fn new(seed: u64, run: u64, shape: &[usize]) -> Self {
        let mut detail = Rng::with_seed(seed + ((run + 1) << 32));
        Self {
            forms: Rng::with_seed(seed),
            form: detail.fork(),
            strays: false,
            shape: shape.into(),
            arrays: (0..ARRAYS).map(|_| stored(random(&mut detail, shape, ""))).collect(),
            target: 0,
            lazy: random(&mut detail, shape, "lazy"),
            bytes: random(&mut detail, shape, "bytes"),
            witnesses: Vec::new(),
            nodes: 0,
            log: vec![format!(
                "CUPRIC_TEST_SEED={seed} has {} arrays of {shape:?} in run {run}:",
                T::DTYPE
            )],
            detail,
        }
    }

    /// Takes a step of one form several times. Most repeats find their kernels compiled, and from
    /// the third on they can hit the plan cache.
    pub fn repeat_a_step(&mut self, times: usize) {
        let form = self.forms.fork();
        for _ in 0..times {
            self.change_owners();
            self.form = form.clone();
            self.strays = self.detail.u8(..4) == 0;
            self.target = self.detail.usize(..ARRAYS);
            self.step();
            for (number, (array, host)) in self.arrays.iter().enumerate() {
                check(array, host, &format!("a{number}"));
            }
            for Paired { device, host, text } in &self.witnesses {
                check(&device.eval().unwrap(), host, &format!("the earlier {text}"));
            }
        }
        check(&self.lazy.device.eval().unwrap(), &self.lazy.host, "lazy");
    }

    pub fn read(&self, number: usize) -> Paired<T> {
        let (array, host) = &self.arrays[number];
        Paired { device: array.into(), host: host.clone(), text: format!("a{number}") }
    }

    fn keep(&mut self, witness: Paired<T>) {
        self.log.push(format!("keep {}", witness.text));
        if self.witnesses.len() == MAX_WITNESSES {
            self.witnesses.remove(0);
        }
        self.witnesses.push(witness);
    }

    /// Randomly changes which arrays and witnesses share a buffer.
    fn change_owners(&mut self) {
        let [one, other] = [(); 2].map(|()| self.detail.usize(..ARRAYS));
        match self.detail.u8(..12) {
            0 | 1 => self.keep(self.read(one)),
            2 => {
                self.log.push(format!("a{one} = a{other}.clone()"));
                self.arrays[one] = self.arrays[other].clone();
            }
            3 | 4 => {
                self.log.push("drop what was kept".into());
                self.witnesses.clear();
            }
            5..8 => {
                // The new array is the only owner of its buffer, and sometimes starts at an offset.
                let (len, margin) =
                    (len_of(&self.shape), [0, 0, 0, 0, 16, 1][self.detail.usize(..6)]);
                self.log.push(format!("a{one} = new values, {margin} into their buffer"));
                let (array, host) = stored(random::<T>(&mut self.detail, &[margin + len], ""));
                let array = array.slice(s![margin..]).reshape(&self.shape[..]).eval().unwrap();
                self.arrays[one] =
                    (split(array), Host::new(&self.shape, host.values[margin..].into()));
            }
            8 if self.detail.u8(..3) == 0 && !self.shape.is_empty() => {
                // The new array is the only owner of its buffer, but its rows share their memory.
                self.log.push(format!("a{one} = new values, broadcast along the first axis"));
                let row = random::<T>(&mut self.detail, &[&[1], &self.shape[1..]].concat(), "");
                self.arrays[one] = stored(row.broadcast_to(&self.shape));
            }
            _ => {}
        }
    }

    fn step(&mut self) {
        let (size, whole) = ([0, 1, 1, 2, 2, 3][self.form.usize(..6)], self.shape.clone());
        match self.form.u8(..16) {
            0..4 => self.evaluate(size),
            4 => {
                let value = self.expression(&whole, size);
                self.log.push(format!("a{} = {}.eval()", self.target, value.text));
                self.arrays[self.target] = stored(value);
            }
            5 => {
                // The new lazy expression does not build on the last, or every repeat would be a
                // new kernel.
                self.lazy = self.read(self.target);
                self.lazy = self.expression(&whole, size.min(1));
                self.log.push(format!("lazy = {}", self.lazy.text));
                check(&self.lazy.device.eval().unwrap(), &self.lazy.host, "lazy");
            }
            14.. if !whole.is_empty() => self.scatter(size.min(2)),
            _ => self.write(size),
        }
    }

    fn evaluate(&mut self, size: usize) {
        let shape = self.part();
        let x = self.expression(&shape, size);
        let (axes, choice) = (self.axes(shape.len()), self.form.usize(..60));
        let results = match self.form.u8(..5) {
            0 => vec![x],
            1 => vec![x.reduce(&axes, choice), x],
            2 => vec![x.binary(&self.expression(&shape, 0), choice), x],
            _ => vec![x.reduce(&axes, choice)],
        };
        let (texts, roots): (Vec<_>, Vec<_>) = results.iter().map(|x| (&*x.text, x.expr())).unzip();
        self.log.push(format!("eval({})", texts.join(", ")));
        for (array, x) in cp::eval(&roots[..]).unwrap().iter().zip(&results) {
            check(array, &x.host, &x.text);
        }
        if self.detail.u8(..4) == 0 {
            self.keep(results[0].clone());
        }
    }

    fn write(&mut self, size: usize) {
        let (kind, whole, target) = (self.form.u8(..8), self.shape.clone(), self.target);
        let shape = if kind < 2 { whole.clone() } else { self.part() };
        let window = self.window(&whole, &shape);
        // The expressions are moved into the call, so that nothing else shares the target.
        let Paired { device, host: values, text } = match self.form.u8(..10) {
            0 => self.scalar(&shape),
            1..4 => self.stencil(&shape),
            _ => self.expression(&shape, size),
        };
        let tested = matches!(kind, 1 | 2).then(|| self.expression(&shape, size / 3));
        let (array, host) = &mut self.arrays[target];
        let can_add = stays_exact::<T, 2>([host, &values], |[a, b]| a + b);
        let add = |a: i64, b| T::wrap(a.wrapping_add(b));
        let place = format!("a{target}[{}]", window.text);
        match (kind, tested) {
            (0, _) if can_add => {
                self.log.push(format!("a{target} += {text}"));
                *array += device;
                *host = host.zip(&values, add);
            }
            (_, Some(Paired { device: tested, host: tests, text: test })) => {
                let bar = T::from_real(self.detail.i64(0..60));
                let (mask, mut places) = (tested.lt(T::of(bar)), window.positions);
                if kind == 1 {
                    self.log.push(format!("a{target}.assign_where({test} < {bar}, {text})"));
                    array.assign_where(mask, device).unwrap();
                    places = (0..places.len()).collect();
                } else {
                    self.log.push(format!("{place}.assign_where({test} < {bar}, {text})"));
                    array.slice_mut(&window.items).assign_where(mask, device).unwrap();
                }
                let chosen: Vec<_> = (0..places.len()).filter(|&k| tests.values[k] < bar).collect();
                let places: Vec<_> = chosen.iter().map(|&k| places[k]).collect();
                host.update(&places, &values.pick(&[chosen.len()], &chosen), |_, new| new);
            }
            (3 | 4, _) if can_add => {
                self.log.push(format!("{place} += {text}"));
                array.assign_add(&window.items, device).unwrap();
                host.update(&window.positions, &values, add);
            }
            _ => {
                self.log.push(format!("{place} = {text}"));
                array.assign(&window.items, device).unwrap();
                host.update(&window.positions, &values, |_, new| new);
            }
        }
    }

    fn scatter(&mut self, size: usize) {
        let (mut shape, target) = (self.shape.clone(), self.target);
        let axis = self.form.usize(..shape.len().min(2));
        let extent = shape[axis];
        // Additions that crowd into few elements take a path of their own.
        let crowd = match len_of(&shape) {
            0 => extent,
            len @ ..=32 => 40_000 / len * extent,
            _ => extent + 1,
        };
        shape[axis] = [extent.min(1), extent.div_ceil(2), extent, crowd][self.form.usize(..4)];
        let (indices, named) = self.index_list(&shape, axis, extent);
        let Paired { device, host: values, text } = self.expression(&shape, size);
        let (array, host) = &mut self.arrays[target];
        let (places, count) = (indexed_positions(&host.shape, axis, &named), shape[axis]);
        // Additions come in any order, so none may be rounded.
        let adds = self.form.bool()
            && stays_within::<T, 2>(T::UNROUNDED, [host, &values], |[a, b]| a + b * count as u128);
        let name = if adds { "add_at" } else { "put_at" };
        self.log.push(format!("a{target}.{name}({count} random on axis {axis}, {text})"));
        // Scatters have no rule for split arrays.
        let device = whole(device);
        if cp::ext::is_split(&*array) {
            *array = whole((&*array).into()).eval().unwrap();
        }
        let outcome = match (adds, axis) {
            (true, 0) => array.add_at(&indices, device),
            (true, _) => array.add_at((.., &indices), device),
            (false, 0) => array.put_at(&indices, device),
            (false, _) => array.put_at((.., &indices), device),
        };
        outcome.unwrap();
        *array = split(array.clone());
        host.update(&places, &values, |a, b| if adds { T::wrap(a.wrapping_add(b)) } else { b });
    }
}
