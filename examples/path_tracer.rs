//! Traces light through a scene of spheres: `cargo run --release --example path_tracer [out.png]`.
//!
//! It is ordinary Rust, with structs, operators, an enum and iterators. The host can run it too.

mod picture;

use std::ops::{Add, Mul, Sub};

use cupric::{self as cp, gpu::Rng, prelude::*};

pub(crate) const WIDTH: u32 = 960;
pub(crate) const HEIGHT: u32 = 540;
pub(crate) const MOST_BOUNCES: u32 = 8;

/// A point, a direction or a colour.
#[cp::device]
#[derive(Clone, Copy)]
pub(crate) struct Vec3(pub f32, pub f32, pub f32);

#[cp::device]
impl Vec3 {
    const BLACK: Self = Self(0.0, 0.0, 0.0);
    const WHITE: Self = Self(1.0, 1.0, 1.0);

    fn dot(self, other: Self) -> f32 {
        self.0 * other.0 + self.1 * other.1 + self.2 * other.2
    }

    fn unit(self) -> Self {
        self * self.dot(self).sqrt().recip()
    }

    fn reflected(self, normal: Self) -> Self {
        self - normal * 2.0 * self.dot(normal)
    }

    fn random_unit(rng: &mut Rng) -> Self {
        let height = 2.0 * rng.uniform_f32() - 1.0;
        let (sin, cos) = (std::f32::consts::TAU * rng.uniform_f32()).sin_cos();
        let radius = (1.0 - height * height).sqrt();
        Self(radius * cos, height, radius * sin)
    }
}

macro_rules! part_by_part {
    ($($trait:ident $method:ident $operator:tt),*) => {$(
        #[cp::device]
        impl $trait for Vec3 {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(self.0 $operator other.0, self.1 $operator other.1, self.2 $operator other.2)
            }
        }
    )*};
}
part_by_part!(Add add +, Sub sub -, Mul mul *);

#[cp::device]
impl Mul<f32> for Vec3 {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        self * Self(factor, factor, factor)
    }
}

#[cp::device]
#[derive(Clone, Copy)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

#[cp::device]
#[derive(Clone, Copy)]
pub(crate) enum Material {
    Matte(Vec3),
    Metal { tint: Vec3, roughness: f32 },
    Lamp(Vec3),
}

#[cp::device]
#[derive(Clone, Copy)]
pub(crate) struct Sphere {
    pub centre: Vec3,
    pub radius: f32,
    pub material: Material,
}

#[cp::device]
impl Sphere {
    /// How far a ray goes before it enters the sphere.
    fn distance(&self, ray: Ray) -> Option<f32> {
        let offset = self.centre - ray.origin;
        let closest = offset.dot(ray.direction);
        let squared = closest * closest - offset.dot(offset) + self.radius * self.radius;
        (squared > 0.0).then(|| closest - squared.sqrt()).filter(|&distance| distance > 1e-3)
    }
}

/// The light that comes back along a ray.
#[cp::device]
fn trace(mut ray: Ray, scene: &[Sphere], rng: &mut Rng) -> Vec3 {
    let mut filter = Vec3::WHITE;
    for _ in 0..MOST_BOUNCES {
        let hits = scene.iter().filter_map(|sphere| Some((sphere.distance(ray)?, sphere)));
        let nearest = hits.fold((f32::INFINITY, None), |nearest, (distance, sphere)| {
            if distance < nearest.0 { (distance, Some(sphere)) } else { nearest }
        });
        let (distance, Some(sphere)) = nearest else {
            return filter * Vec3(0.25, 0.35, 0.6) * (0.6 + ray.direction.1);
        };
        let origin = ray.origin + ray.direction * distance;
        let normal = (origin - sphere.centre).unit();
        let (colour, mean, spread) = match sphere.material {
            Material::Matte(colour) => (colour, normal, 0.999),
            Material::Metal { tint, roughness } => {
                (tint, ray.direction.reflected(normal), roughness)
            }
            Material::Lamp(light) => return filter * light,
        };
        filter = filter * colour;
        ray = Ray { origin, direction: (mean + Vec3::random_unit(rng) * spread).unit() };
    }
    Vec3::BLACK
}

/// The mean light at a pixel.
#[cp::vectorize]
pub(crate) fn pixel(row: u32, column: u32, samples: u32, scene: &[Sphere]) -> [f32; 3] {
    let mut rng = Rng::new(1, (row * WIDTH + column).into());
    let lights = (0..samples).map(|_| {
        let x = (column as f32 + rng.uniform_f32() - WIDTH as f32 / 2.0) / HEIGHT as f32;
        let y = 0.4 - (row as f32 + rng.uniform_f32()) / HEIGHT as f32;
        let ray = Ray { origin: Vec3(0.0, 1.8, -7.0), direction: Vec3(x, y, 1.3).unit() };
        trace(ray, scene, &mut rng)
    });
    let Vec3(red, green, blue) = lights.fold(Vec3::BLACK, Add::add) * (samples as f32).recip();
    [red, green, blue]
}

pub(crate) fn scene() -> Vec<Sphere> {
    let resting = |x, z, radius, material| Sphere { centre: Vec3(x, radius, z), radius, material };
    let ground = Material::Matte(Vec3(0.6, 0.6, 0.55));
    let mut spheres = vec![
        Sphere { centre: Vec3(0.0, -100.0, 0.0), radius: 100.0, material: ground },
        resting(-2.2, 0.0, 1.0, Material::Matte(Vec3(0.8, 0.2, 0.15))),
        resting(0.0, 0.5, 1.0, Material::Metal { tint: Vec3(0.9, 0.9, 0.9), roughness: 0.0 }),
        resting(2.2, 0.0, 1.0, Material::Metal { tint: Vec3(0.9, 0.7, 0.3), roughness: 0.3 }),
    ];
    spheres.extend((0..7).map(|k| k as f32).map(|k| {
        resting(k - 3.0, -1.8, 0.2, Material::Lamp(Vec3(6.0 - 0.8 * k, 3.0, 1.0 + 0.8 * k)))
    }));
    spheres
}

/// Each pixel's row and column, in shapes that broadcast.
pub(crate) fn positions() -> (Expr<u32>, Expr<u32>) {
    (cp::arange(0, HEIGHT, 1).slice(s![.., NewAxis]), cp::arange(0, WIDTH, 1))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let samples = if cp::Device::current()?.is_gpu() { 1024u32 } else { 32 };
    let (rows, columns) = positions();
    let light = pixel::map(rows, columns, samples, &scene());
    // The root stands for the curve of sRGB.
    picture::save_colours(light.sqrt(), "path_tracer.png")
}
