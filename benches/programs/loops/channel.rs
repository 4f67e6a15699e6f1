//! Flow that a steady force drives between two walls, in a channel whose ends are joined.

use std::ops::Range;

use cupric::{self as cp, SliceItem, ix, prelude::*};

use super::noise;
use crate::run::{Results, Run};

const VISCOSITY: f64 = 0.1;
const FORCE: f64 = 1.0;

/// Some columns between the walls, with the columns to either side. A formula takes three
/// statements: one for the middle, and one for each end, whose neighbours wrap around.
struct Part {
    west: Range<usize>,
    own: Range<usize>,
    east: Range<usize>,
    /// The grid's spacing.
    h: f64,
}

impl Part {
    fn all(n: usize, h: f64) -> [Self; 3] {
        [
            Self { west: 0..n - 2, own: 1..n - 1, east: 2..n, h },
            Self { west: n - 1..n, own: 0..1, east: 1..2, h },
            Self { west: n - 2..n - 1, own: n - 1..n, east: 0..1, h },
        ]
    }

    fn points(&self) -> [SliceItem; 2] {
        s![1..-1, self.own.clone()]
    }

    fn west(&self, f: &Array<f64>) -> Expr<f64> {
        ix!(f[1..-1, self.west])
    }

    fn east(&self, f: &Array<f64>) -> Expr<f64> {
        ix!(f[1..-1, self.east])
    }

    fn south(&self, f: &Array<f64>) -> Expr<f64> {
        ix!(f[..-2, self.own])
    }

    fn north(&self, f: &Array<f64>) -> Expr<f64> {
        ix!(f[2.., self.own])
    }

    fn neighbours(&self, f: &Array<f64>) -> Expr<f64> {
        self.west(f) + self.east(f) + self.south(f) + self.north(f)
    }

    fn d_dx(&self, f: &Array<f64>) -> Expr<f64> {
        (self.east(f) - self.west(f)) / (2.0 * self.h)
    }

    fn d_dy(&self, f: &Array<f64>) -> Expr<f64> {
        (self.north(f) - self.south(f)) / (2.0 * self.h)
    }

    /// The right side of Poisson's equation for the pressure.
    fn source(&self, u: &Array<f64>, v: &Array<f64>, dt: f64) -> Expr<f64> {
        let (du_dx, dv_dy) = (self.d_dx(u), self.d_dy(v));
        (&du_dx + &dv_dy) / dt - du_dx.square() - 2.0 * self.d_dy(u) * self.d_dx(v) - dv_dy.square()
    }

    /// How fast `f` changes as it diffuses and is carried along by the flow `(u, v)`.
    fn transport(&self, f: &Array<f64>, u: &Array<f64>, v: &Array<f64>) -> Expr<f64> {
        let (own, h) = (f.slice(self.points()), self.h);
        ix!(VISCOSITY / (h * h) * (self.neighbours(f) - 4 * own)
            - u[self.points()] * (own - self.west(f)) / h
            - v[self.points()] * (own - self.south(f)) / h)
    }
}

/// Steps until the total flow grows by less than a certain share, which the host must read.
pub fn channel_flow(run: &mut Run) -> Results {
    let (n, sweeps, tolerance) = run.size((201, 20, 0.0123), (21, 4, 0.15));
    let h = 2.0 / (n - 1) as f64;
    let dt = 0.1 * h * h / VISCOSITY;
    let mut u = cp::zeros::<f64>([n, n]).eval()?;
    let mut v = (0.01 * (noise(&[n, n], 1) - 0.5)).eval()?;
    let mut p = cp::zeros::<f64>([n, n]).eval()?;

    run.once(|| {
        let parts = Part::all(n, h);
        let mut growth = 1.0;
        while growth > tolerance {
            let old_u = u.copy().eval()?;
            let old_v = v.copy().eval()?;
            let mut source = cp::zeros::<f64>([n, n]).eval()?;
            for part in &parts {
                source.assign(part.points(), part.source(&u, &v, dt))?;
            }
            for _ in 0..sweeps {
                let old_p = p.copy().eval()?;
                for part in &parts {
                    let here = part.points();
                    ix!(p[here] = 0.25 * (part.neighbours(old_p) - h * h * source[here]))?;
                }
                ix!(p[0] = p[1]; p[-1] = p[-2])?;
            }
            for part in &parts {
                let here = part.points();
                let du_dt = part.transport(&old_u, &old_u, &old_v) - part.d_dx(&p) + FORCE;
                ix!(u[here] = old_u[here] + dt * du_dt)?;
                let dv_dt = part.transport(&old_v, &old_u, &old_v) - part.d_dy(&p);
                ix!(v[here] = old_v[here] + dt * dv_dt)?;
            }
            for wall in [0, -1] {
                ix!(u[wall] = 0.0; v[wall] = 0.0)?;
            }
            growth = ((u.sum(..) - old_u.sum(..)) / u.sum(..)).item()?;
        }
        Ok(vec![u, v, p])
    })
}
