//! The path tracer and the solver of the examples with no abstractions: only numbers, and loops over
//! indices. They do the same arithmetic in the same order.

use cupric::{self as cp, Record, gpu::Rng};

use crate::path_tracer::{self, HEIGHT, MOST_BOUNCES, Material, Vec3, WIDTH};

const MATTE: u32 = 0;
const METAL: u32 = 1;
const LAMP: u32 = 2;

#[derive(Clone, Copy, Record)]
#[repr(C)]
pub struct Sphere {
    centre: [f32; 3],
    radius: f32,
    kind: u32,
    colour: [f32; 3],
    roughness: f32,
}

pub fn scene() -> Vec<Sphere> {
    let flattened = |path_tracer::Sphere { centre: Vec3(x, y, z), radius, material }| {
        let (kind, Vec3(red, green, blue), roughness) = match material {
            Material::Matte(colour) => (MATTE, colour, 0.0),
            Material::Metal { tint, roughness } => (METAL, tint, roughness),
            Material::Lamp(light) => (LAMP, light, 0.0),
        };
        Sphere { centre: [x, y, z], radius, kind, colour: [red, green, blue], roughness }
    };
    path_tracer::scene().into_iter().map(flattened).collect()
}

#[cp::vectorize]
#[allow(clippy::needless_range_loop, reason = "it is flat on purpose")]
pub fn pixel(row: u32, column: u32, samples: u32, scene: &[Sphere]) -> [f32; 3] {
    let mut rng = Rng::new(1, (row * WIDTH + column) as u64);
    let (mut red, mut green, mut blue) = (0.0, 0.0, 0.0);
    for _ in 0..samples {
        let (mut ox, mut oy, mut oz) = (0.0f32, 1.8f32, -7.0f32);
        let mut dx = (column as f32 + rng.uniform_f32() - WIDTH as f32 / 2.0) / HEIGHT as f32;
        let mut dy = 0.4 - (row as f32 + rng.uniform_f32()) / HEIGHT as f32;
        let mut dz = 1.3f32;
        let scale = 1.0 / (dx * dx + dy * dy + dz * dz).sqrt();
        (dx, dy, dz) = (dx * scale, dy * scale, dz * scale);
        let (mut r, mut g, mut b) = (1.0f32, 1.0f32, 1.0f32);
        for _ in 0..MOST_BOUNCES {
            let (mut nearest, mut hit) = (f32::INFINITY, usize::MAX);
            for k in 0..scene.len() {
                let ([cx, cy, cz], radius) = (scene[k].centre, scene[k].radius);
                let (x, y, z) = (cx - ox, cy - oy, cz - oz);
                let closest = x * dx + y * dy + z * dz;
                let squared = closest * closest - (x * x + y * y + z * z) + radius * radius;
                if squared > 0.0 {
                    let distance = closest - squared.sqrt();
                    if distance > 1e-3 && distance < nearest {
                        (nearest, hit) = (distance, k);
                    }
                }
            }
            if hit == usize::MAX {
                red += r * 0.25 * (0.6 + dy);
                green += g * 0.35 * (0.6 + dy);
                blue += b * 0.6 * (0.6 + dy);
                break;
            }
            let Sphere { centre: [cx, cy, cz], kind, colour, roughness, .. } = scene[hit];
            (r, g, b) = (r * colour[0], g * colour[1], b * colour[2]);
            if kind == LAMP {
                (red, green, blue) = (red + r, green + g, blue + b);
                break;
            }
            (ox, oy, oz) = (ox + dx * nearest, oy + dy * nearest, oz + dz * nearest);
            let (mut x, mut y, mut z) = (ox - cx, oy - cy, oz - cz);
            let scale = 1.0 / (x * x + y * y + z * z).sqrt();
            (x, y, z) = (x * scale, y * scale, z * scale);
            let mut spread = 0.999;
            if kind == METAL {
                let along = dx * x + dy * y + dz * z;
                (x, y, z) = (dx - x * 2.0 * along, dy - y * 2.0 * along, dz - z * 2.0 * along);
                spread = roughness;
            }
            let height = 2.0 * rng.uniform_f32() - 1.0;
            let (sin, cos) = (std::f32::consts::TAU * rng.uniform_f32()).sin_cos();
            let radius = (1.0 - height * height).sqrt();
            (x, y, z) = (x + radius * cos * spread, y + height * spread, z + radius * sin * spread);
            let scale = 1.0 / (x * x + y * y + z * z).sqrt();
            (dx, dy, dz) = (x * scale, y * scale, z * scale);
        }
    }
    let share = 1.0 / samples as f32;
    [red * share, green * share, blue * share]
}

#[cp::vectorize]
pub fn lorenz(sigma: f64, rho: f64, beta: f64, start: [f64; 3], steps: u32) -> [f64; 3] {
    let ([mut x, mut y, mut z], h) = (start, 10.0 / steps as f64);
    for _ in 0..steps {
        let (x1, y1, z1) = (sigma * (y - x), x * (rho - z) - y, x * y - beta * z);
        let (a, b, c) = (x + h / 2.0 * x1, y + h / 2.0 * y1, z + h / 2.0 * z1);
        let (x2, y2, z2) = (sigma * (b - a), a * (rho - c) - b, a * b - beta * c);
        let (a, b, c) = (x + h / 2.0 * x2, y + h / 2.0 * y2, z + h / 2.0 * z2);
        let (x3, y3, z3) = (sigma * (b - a), a * (rho - c) - b, a * b - beta * c);
        let (a, b, c) = (x + h * x3, y + h * y3, z + h * z3);
        let (x4, y4, z4) = (sigma * (b - a), a * (rho - c) - b, a * b - beta * c);
        x += h / 6.0 * (x1 + 2.0 * (x2 + x3) + x4);
        y += h / 6.0 * (y1 + 2.0 * (y2 + y3) + y4);
        z += h / 6.0 * (z1 + 2.0 * (z2 + z3) + z4);
    }
    [x, y, z]
}
