//! Structs and enums as the arguments of kernels, and as the elements of arrays.

use cupric::gpu::*;
use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::assert_fails;

#[cp::device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cell {
    Empty,
    Fluid { density: f32, is_moving: bool },
    Wall(Side, f64),
}

#[cp::device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    Left = 3,
    Right = 9,
}

#[cp::vectorize]
fn cell(k: i32) -> Cell {
    match k % 3 {
        0 => Cell::Empty,
        1 => Cell::Fluid { density: k as f32, is_moving: k > 2 },
        _ => Cell::Wall(if k > 2 { Side::Right } else { Side::Left }, k.into()),
    }
}

#[cp::vectorize]
fn mass(cell: Cell) -> f64 {
    match cell {
        Cell::Empty => -1.0,
        Cell::Fluid { density, is_moving } => f64::from(density) + f64::from(is_moving),
        Cell::Wall(side, thickness) => thickness * f64::from(side as u8),
    }
}

#[test]
fn an_array_holds_enums() -> cp::Result<()> {
    let host = [0, 1, 2, 3, 4, 5].map(cell);
    let mut cells = cell::map(cp::arange(0, 6, 1)).eval()?;
    assert_eq!(cells.to_vec()?, host);
    assert_eq!(mass::map(&host).to_vec()?, host.map(mass));
    cells.assign(s![..2], cp::asarray(&[host[5]])?)?;
    assert_eq!(cells.slice(s![..;-2]).to_vec()?, [host[5], host[3], host[5]]);
    assert_eq!(cells.slice(s![2..5]).to_string(), "[Wall(Left, 2.0) Empty Fluid(4.0, True)]");
    assert_eq!(cp::zeros::<Side>([1]).item()?, Side::Left);
    Ok(())
}

#[test]
fn enums_are_saved_as_a_tag_and_a_payload() -> cp::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, cells) = (folder.path().join("cells.npy"), cell::map(cp::arange(0, 6, 1)));
    cp::save(&path, &cells)?;
    assert_eq!(cp::load::<Cell>(&path)?.to_vec()?, cells.to_vec()?);
    assert_eq!(cells.field::<u8>("tag").to_vec()?, [0, 1, 2, 0, 1, 2]);
    Ok(())
}

#[test]
fn no_bytes_give_the_host_an_invalid_enum() -> cp::Result<()> {
    let source = "extern \"C\" __global__ void spoil(unsigned char* bytes) { bytes[blockIdx.x * 16 + threadIdx.x] = blockIdx.x; }";
    let mut cells = cp::zeros::<Cell>([256]).eval()?;
    // SAFETY: it writes the 16 bytes of each of 256 cells.
    unsafe {
        cp::RawKernel::new(source, "spoil")?
            .launch(Grid::new(256, size_of::<Cell>()), (&mut cells,))?
    };
    let host = cells.to_vec()?;
    assert!(matches!(
        host[..4],
        [Cell::Empty, Cell::Fluid { is_moving: true, .. }, Cell::Wall(Side::Left, _), Cell::Empty]
    ));
    assert_eq!(mass::map(&cells).to_vec()?, Vec::from_iter(host.iter().map(|&own| mass(own))));
    assert_eq!(cells.slice(s![200]).item()?, Cell::Empty);
    Ok(())
}

#[test]
fn a_race_or_unwritten_memory_gives_some_valid_enum() -> cp::Result<()> {
    #[cp::kernel]
    fn race(cells: &mut [Cell]) {
        let unwritten = shared::<[Cell; 8]>();
        cells[thread_idx().x % 8] = cell(global_idx().x as i32);
        cells[8 + thread_idx().x % 8] = unwritten[thread_idx().x % 8];
    }
    let mut cells = cp::zeros::<Cell>([16]).eval()?;
    race::launch(Grid::new(9, 64), &mut cells)?;
    let bits = |mass: f64| if mass.is_nan() { 0 } else { mass.to_bits() };
    let on_host = cells.to_vec()?.into_iter().map(mass).map(bits);
    assert!(mass::map(&cells).to_vec()?.into_iter().map(bits).eq(on_host));
    Ok(())
}

#[cp::device]
struct Particles<'a> {
    positions: &'a mut Nd<f32, 2>,
    speeds: &'a [f32],
    drag: Option<&'a [f32]>,
    wall: Cell,
}

#[cp::device]
impl Particles<'_> {
    fn advance(&mut self, k: usize, step: f32) {
        let drag = self.drag.map_or(1.0, |all| all[k]);
        self.positions[[k, 0]] += step * self.speeds[k] * drag + mass(self.wall) as f32;
    }
}

#[cp::device]
struct World<'a> {
    particles: Particles<'a>,
    steps: &'a mut [u32],
}

#[cp::kernel]
fn drift(mut world: World, step: Option<f32>) {
    world.particles.advance(global_idx().x, step.unwrap_or(1.0));
    atomic_add(&mut world.steps[0], 1);
}

#[test]
fn a_kernel_takes_a_struct_of_arrays() -> cp::Result<()> {
    let (mut x, mut steps) = (cp::zeros::<f32>([2, 2]).eval()?, cp::zeros::<u32>([1]).eval()?);
    let (speeds, before) = (cp::asarray(&[2f32, 4.0])?, x.clone());
    let particles = Particles::argument(&mut x, &speeds, None::<Array<f32>>, Cell::Empty);
    drift::launch(Grid::new(1, 2), World::argument(particles, &mut steps), None)?;
    let particles =
        Particles::argument(x.slice_mut(s![.., 1..]), &speeds + 1.0, Some(&speeds), cell(1));
    drift::launch(Grid::new(1, 2), World::argument(particles, &mut steps), Some(0.5))?;
    assert_eq!((x.to_vec()?, steps.item()?), (vec![1.0, 4.0, 3.0, 11.0], 4));
    assert_eq!(before.to_vec()?, [0.0; 4]);

    let mut flat = speeds.clone();
    let particles = Particles::argument(&mut flat, &speeds, Some(&speeds), Cell::Empty);
    let launch = drift::launch(Grid::new(1, 2), World::argument(particles, &mut steps), None);
    assert_fails(launch, ErrorKind::Launch, &["`world` needs 2 axes"]);
    Ok(())
}

#[test]
fn a_kernel_takes_a_device_function_or_a_type_with_a_trait() -> cp::Result<()> {
    #[cp::kernel]
    fn apply<F: Fn(Cell) -> f64, E: neighbour::Equation<1>>(f: F, equation: E, out: &mut [f64]) {
        out[0] = equation.integrate([f(Cell::Empty)], 2)[0];
    }
    #[cp::device]
    struct Decay(f64);
    #[cp::device]
    impl neighbour::Equation<1> for Decay {
        fn slope(&self, [y]: [f64; 1]) -> [f64; 1] {
            [-self.0 * y]
        }
    }
    let (mut out, mut expected) = (cp::zeros::<f64>([1]).eval()?, [0.0]);
    apply::launch(Grid::new(1, 1), mass, Decay(0.5), &mut out)?;
    apply(mass, Decay(0.5), &mut expected);
    assert_eq!(out.to_vec()?, expected);
    let of_host = apply::launch(Grid::new(1, 1), |_| 0.0, Decay(0.5), &mut out);
    assert_fails(of_host, ErrorKind::Compile, &["pass a `#[device]` function"]);
    Ok(())
}
